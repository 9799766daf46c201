package ranking

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/cluster"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// Cluster is what a service shares with those of other servers. Each shard is counted by one Shard, and one
// service at a time leads: it makes the runs. Any service takes events and catalogs, and serves what the leader has published.
type Cluster struct {
	Placement count.Placement
	Logs      storage.ShardLogs
	Records   storage.SharedRecords
	// Blobs has the catalogs and runs, and Handovers what shards give the leader.
	Blobs, Handovers storage.Blobs
	Calls            cluster.Calls
}

const leaderAddress = "ranker"

func shardAddress(index int) string { return fmt.Sprint("shard/", index) }

var callFormat = stored.Format{Kind: "call", Version: 2}

type outcome[Reply any] struct {
	Reply   Reply          `json:"reply"`
	Refusal *refusal.Error `json:"refusal,omitempty"`
	Failure string         `json:"failure,omitempty"`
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

func call[Reply any](ctx context.Context, calls cluster.Calls, address string, patience time.Duration, request any) (Reply, error) {
	var result outcome[Reply]
	data, err := calls.Call(ctx, address, patience, encodeCall(request))
	if err == nil {
		err = decodeCall(data, &result)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, stored.ErrUnreachable):
		err = refusal.New(refusal.Recovering, "no server has answered for %s within %v; check that one has that role", address, patience)
	case result.Refusal != nil:
		err = result.Refusal
	case result.Failure != "":
		err = refusal.New(refusal.Recovering, "the server for %s has failed, and its log says why; ask again later", address)
	}
	return result.Reply, err
}

func answer[Request, Reply any](ctx context.Context, calls cluster.Calls, address string, handle func(context.Context, *Request) (Reply, error)) {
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
