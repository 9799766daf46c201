package shard

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/cluster"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// replyTimeout is what a shard gets to answer, beyond the time that it may wait for its log.
	replyTimeout = 5 * time.Second
	// explainTimeout is what it gets for a question about one product.
	explainTimeout = 20 * time.Second
	// archiveTimeout is what it gets for work on its whole archive.
	archiveTimeout = 12 * time.Hour
)

// Remote is a shard that whichever server has its lease answers for.
type Remote struct {
	Transport
	Env   *env.Env
	Index int
}

func call[Reply any](ctx context.Context, r *Remote, timeout time.Duration, message request) (Reply, error) {
	return cluster.Call[Reply](ctx, r.Calls, address(r.Index), timeout, message)
}

// Ping implements Shard.
func (r *Remote) Ping(ctx context.Context) error {
	_, err := call[any](ctx, r, cluster.PingTimeout, request{})
	return err
}

// CatchUp implements Shard.
func (r *Remote) CatchUp(ctx context.Context, deadline time.Duration) (*Progress, error) {
	return call[*Progress](ctx, r, deadline+replyTimeout, request{CatchUp: &deadline})
}

// Count implements Shard.
func (r *Remote) Count(ctx context.Context, wanted *CountRequest, scope *refcount.Scope) (*Scores, error) {
	timeout := max(r.Env.Settings().LagDeadline, countTimeout)
	reply, err := call[*scoresReply](ctx, r, timeout, request{Count: wanted})
	if err != nil {
		return nil, err
	}
	return reply.fetch(r.Scores, scope)
}

// Recount implements Shard.
func (r *Remote) Recount(ctx context.Context, wanted *CountRequest, scope *refcount.Scope) (*Scores, error) {
	reply, err := call[*scoresReply](ctx, r, archiveTimeout, request{Recount: wanted})
	if err != nil {
		return nil, err
	}
	return reply.fetch(r.Shared, scope)
}

// fetch must follow the reply at once, since no record names its files.
func (r *scoresReply) fetch(blobs storage.Blobs, scope *refcount.Scope) (_ *Scores, err error) {
	scores := &r.Scores
	scores.IsCopy = true
	switch {
	case r.PartialsFile != "":
		scores.Partials, err = storage.OpenAs(blobs, r.PartialsFile, scope, count.OpenPartialScores)
	case r.ChangesFile != "":
		scores.Changes, err = storage.OpenAs(blobs, r.ChangesFile, scope, count.OpenChanges)
	}
	if err != nil {
		return nil, err
	}
	if r.DescriptionsFile == "" {
		return scores, nil
	}
	var file refcount.Scope
	defer scope.Adopt(&file)
	opened, err := blobs.Open(r.DescriptionsFile, &file)
	if err != nil {
		return nil, err
	}
	scores.Descriptions = opened.Bytes
	scores.DescriptionsMapping = file.Share()
	return scores, nil
}

// KnownOrders implements Shard.
func (r *Remote) KnownOrders(ctx context.Context, wanted *OrdersRequest) ([]uint64, error) {
	return call[[]uint64](ctx, r, explainTimeout, request{KnownOrders: wanted})
}

// LineKeys implements Shard.
func (r *Remote) LineKeys(ctx context.Context, asOf AsOf) ([]string, error) {
	return call[[]string](ctx, r, explainTimeout, request{LineKeys: &asOf})
}

// Explain implements Shard.
func (r *Remote) Explain(ctx context.Context, wanted *ExplainRequest) (*Evidence, error) {
	reply, err := call[*evidenceReply](ctx, r, explainTimeout, request{Explain: wanted})
	if err != nil {
		return nil, err
	}
	partials, err := count.OpenPartialScores(&stored.File{Bytes: reply.Lines})
	if err != nil {
		return nil, err
	}
	return &Evidence{Evidence: count.Evidence{Buckets: reply.Buckets, Lines: partials[0]}, Position: reply.Position}, nil
}

// Archive implements Shard.
func (r *Remote) Archive(ctx context.Context, wanted ArchiveRequest) (archive.Summary, error) {
	return call[archive.Summary](ctx, r, archiveTimeout, request{Archive: &wanted})
}

// Rebuild implements Shard.
func (r *Remote) Rebuild(ctx context.Context, allowsLoss bool) error {
	_, err := call[any](ctx, r, archiveTimeout, request{Rebuild: &allowsLoss})
	return err
}

// Rewrite implements Shard. The request has only the id, since it can outlive the job in the table of calls.
func (r *Remote) Rewrite(ctx context.Context, jobID string) (rewrite.Counts, error) {
	return call[rewrite.Counts](ctx, r, archiveTimeout, request{Rewrite: jobID})
}

// ResetClock implements Shard.
func (r *Remote) ResetClock(ctx context.Context) error {
	_, err := call[any](ctx, r, archiveTimeout, request{ResetClock: true})
	return err
}
