package ranking

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/stored"
	"github.com/brisk/brisk/internal/supervise"
)

// Cluster is what a service shares with those of other servers. Each shard is counted by one Shard, and one
// service at a time leads: it makes the runs. Any service takes events and catalogs, and serves what the leader has published.
type Cluster struct {
	Placement count.Placement
	Logs      ShardLogs
	Records   SharedRecords
	// Blobs has the catalogs and runs, and Handovers what shards give the leader.
	Blobs, Handovers Blobs
	Calls            Calls
}

// Piece is a shard's share of a batch.
type Piece struct {
	Shard int
	Batch
}

// ShardLogs are a log for each shard.
type ShardLogs interface {
	// Send returns once all the pieces are durable. After an error some may be.
	Send(ctx context.Context, pieces []Piece) error
	Of(shard int) Log
}

// SharedRecords are Records that several servers change. Those that come with a lease fail once it has passed to another.
type SharedRecords interface {
	Records
	// Exclusive runs work as one transaction, while no other server runs any under that name.
	Exclusive(ctx context.Context, name string, work func(Records) error) error
}

// Calls carry requests to whichever server answers at an address, and wait until one does.
type Calls interface {
	// Call gives up after so long, and so does whoever handles it.
	Call(ctx context.Context, address string, longest time.Duration, request []byte) (reply []byte, _ error)
	// Answer handles an address's requests, side by side, until the context ends.
	Answer(ctx context.Context, address string, handle func(ctx context.Context, request []byte) (reply []byte))
}

const leaderAddress = "ranker"

func shardAddress(index int) string { return fmt.Sprint("shard/", index) }

var callFormat = stored.Format{Kind: "call", Version: 2}

type outcome[Reply any] struct {
	Reply   Reply    `json:"reply"`
	Refusal *Refusal `json:"refusal,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

func encodeCall(value any) []byte {
	text, _ := json.Marshal(value) // it has only text and numbers
	return stored.Wrap(callFormat, text)
}

func decodeCall(data []byte, value any) error {
	sections, err := stored.Open(data, callFormat)
	if err != nil {
		return fmt.Errorf("another server's message %w", err)
	}
	return json.Unmarshal(sections.Next(), value)
}

func call[Reply any](ctx context.Context, calls Calls, address string, patience time.Duration, request any) (Reply, error) {
	var result outcome[Reply]
	data, err := calls.Call(ctx, address, patience, encodeCall(request))
	if err == nil {
		err = decodeCall(data, &result)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, stored.ErrUnreachable):
		err = refuse(Recovering, "no server has answered for %s within %v; check that one has that role", address, patience)
	case result.Refusal != nil:
		err = result.Refusal
	case result.Failure != "":
		err = refuse(Recovering, "the server for %s has failed, and its log says why; ask again later", address)
	}
	return result.Reply, err
}

func answer[Request, Reply any](ctx context.Context, calls Calls, address string, handle func(context.Context, *Request) (Reply, error)) {
	calls.Answer(ctx, address, func(ctx context.Context, data []byte) []byte {
		var request Request
		var result outcome[Reply]
		err := decodeCall(data, &request)
		if err == nil {
			err = supervise.Catch(func() (err error) {
				result.Reply, err = handle(ctx, &request)
				return err
			})
		}
		if err != nil && !errors.As(err, &result.Refusal) {
			result.Failure = err.Error()
		}
		return encodeCall(result)
	})
}
