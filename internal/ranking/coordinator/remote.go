package coordinator

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/cluster"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

const leaderAddress = "ranker"

// message asks for a run. Without a request it is a ping.
type message struct {
	Run *Request `json:"run"`
}

// Remote is whichever server of a cluster has the leader's lease.
type Remote struct {
	Env   *env.Env
	Calls cluster.Calls
	Runs  *serving.Store
}

// Ping implements Leader.
func (r *Remote) Ping(ctx context.Context) error {
	_, err := cluster.Call[any](ctx, r.Calls, leaderAddress, cluster.PingTimeout, message{})
	return err
}

// Run implements Leader.
func (r *Remote) Run(ctx context.Context, request Request) (*run.Record, error) {
	if err := r.Ping(ctx); err != nil {
		return nil, err
	}
	// The run may have to wait for one that is being made.
	timeout := 2 * (r.Env.Settings().LagDeadline + time.Minute)
	made, err := cluster.Call[*run.Record](ctx, r.Calls, leaderAddress, timeout, message{Run: &request})
	if err != nil {
		return nil, err
	}
	err = r.Runs.Refresh(ctx)
	r.Runs.LetOthersFollow()
	return made, err
}

// Serve answers the calls of Remote, until the context ends.
func (t *Term) Serve(ctx context.Context, calls cluster.Calls) {
	cluster.Answer(ctx, calls, leaderAddress, func(ctx context.Context, m *message) (*run.Record, error) {
		if m.Run == nil {
			return nil, nil
		}
		return t.Run(ctx, *m.Run)
	})
}
