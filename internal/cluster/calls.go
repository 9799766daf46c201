// Package cluster has what the servers of one deployment need to work together.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
)

// Calls carry requests to whichever server answers at an address, and wait until one does.
type Calls interface {
	// Call gives up after the timeout, and so does whoever handles it.
	Call(ctx context.Context, address string, timeout time.Duration, request []byte) (reply []byte, _ error)
	// Answer handles an address's requests, side by side, until the context ends.
	Answer(ctx context.Context, address string, handle func(ctx context.Context, request []byte) (reply []byte))
}

// PingTimeout is how long a caller waits to learn whether any server answers at an address.
const PingTimeout = 15 * time.Second

var callFormat = stored.Format{Kind: "call", Version: 2}

// outcome is a reply, or the reason why there is none.
type outcome[Reply any] struct {
	Reply   Reply          `json:"reply"`
	Refusal *refusal.Error `json:"refusal,omitempty"`
	Failure string         `json:"failure,omitempty"`
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // requests and replies have only text and numbers
	return stored.Wrap(callFormat, text)
}

func decode(data []byte, value any) error {
	sections, err := stored.Open(data, callFormat)
	if err != nil {
		return fmt.Errorf("another server's message %w", err)
	}
	return json.Unmarshal(sections.Next(), value)
}

// Call sends a request to an address, and returns the reply. The other server's refusal is returned as it is.
// Any other failure there, and a timeout, become a refusal that says to ask again.
func Call[Reply any](
	ctx context.Context, calls Calls, address string, timeout time.Duration, request any,
) (Reply, error) {
	var none Reply
	data, err := calls.Call(ctx, address, timeout, encode(request))
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, stored.ErrUnreachable) {
		return none, refusal.New(refusal.Recovering,
			"no server has answered for %s within %v; check that one has that role", address, timeout)
	}
	if err != nil {
		return none, err
	}
	var result outcome[Reply]
	if err := decode(data, &result); err != nil {
		return none, err
	}
	switch {
	case result.Refusal != nil:
		return none, result.Refusal
	case result.Failure != "":
		return none, refusal.New(refusal.Recovering,
			"the server for %s has failed, and its log says why; ask again later", address)
	}
	return result.Reply, nil
}

// Answer handles the requests that Call sends to an address, until the context ends.
func Answer[Request, Reply any](
	ctx context.Context, calls Calls, address string, handle func(context.Context, *Request) (Reply, error),
) {
	calls.Answer(ctx, address, func(ctx context.Context, data []byte) []byte {
		var result outcome[Reply]
		err := supervise.Catch(func() (err error) {
			var request Request
			if err := decode(data, &request); err != nil {
				return err
			}
			result.Reply, err = handle(ctx, &request)
			return err
		})
		if refused, isRefusal := errors.AsType[*refusal.Error](err); isRefusal {
			result.Refusal = refused
		} else if err != nil {
			result.Failure = err.Error()
		}
		return encode(result)
	})
}
