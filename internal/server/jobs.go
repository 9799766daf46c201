package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage/postgres"
)

type job = func(context.Context)

// roles does a server's background work. Some of it must be done by one server at a time. In a cluster that work waits
// for a lease, and a server by itself simply does it.
type roles struct {
	*server
	shardCopies shardCopies
}

// together runs jobs side by side, and returns when all have. One that panics is run again.
func (r *roles) together(ctx context.Context, jobs ...job) {
	var running sync.WaitGroup
	for _, work := range jobs {
		running.Go(func() { supervise.Restart(ctx, r.logger, "job", work) })
	}
	running.Wait()
}

// work does all that the server's roles call for, until the context ends.
func (r *roles) work(ctx context.Context) {
	cluster := &r.settings.Cluster
	node := r.node
	jobs := []job{r.steerPriority, func(ctx context.Context) { r.clock.Watch(ctx, node.Dir.Stores.Records, r.logger) }}
	if node.Storage != nil {
		jobs = append(jobs, func(ctx context.Context) { node.Storage.AbortAbandoned(ctx, r.logger) })
	}
	if cluster.Has(config.RoleAPI) || cluster.Has(config.RoleAllocator) {
		jobs = append(jobs, r.sales.Run)
	}
	if cluster.Has(config.RoleAPI) {
		jobs = append(jobs, r.trending.Run)
	}
	jobs = append(jobs, r.actions.Run)
	if !cluster.IsShared() {
		jobs = append(jobs, r.refresher.Run, r.connector.Run, r.mirror, r.readTopic)
	}
	if !r.ranking.IsOff() {
		jobs = append(jobs, r.connector.Follow)
	}
	if r.member != nil && cluster.Has(config.RoleAPI) {
		jobs = append(jobs, r.member.Follow)
	}
	if node.Postgres == nil {
		jobs = append(jobs, r.sales.Allocate, r.deliver)
	} else {
		watchDatabase := func(ctx context.Context) { node.Postgres.Watch(ctx, r.logger) }
		jobs = append(jobs, r.workAsMember, r.sales.Retention.RetireLeftBehind, node.WatchForRestore, watchDatabase)
	}
	r.together(ctx, jobs...)
}

// deliver works off the outbox, which only one server may.
func (r *roles) deliver(ctx context.Context) {
	feed := &purchaseFeed{ranking: r.ranking, logger: r.logger}
	r.together(ctx, r.webhooks.Run, r.hooks.Run, r.sales.Mail.Run, feed.relay(r.webhooks.Store, r.clock.Now).Run)
}

func (r *roles) mirror(ctx context.Context) {
	if life := r.settings.Cluster.Valkey.RunsFor; life > 0 {
		r.node.Valkey.Mirror(ctx, life, r.ranking.Runs, func() run.BadgeRules { return r.api.Settings().Badge })
	}
}

func (r *roles) workAsMember(ctx context.Context) {
	if !r.node.Rejoin(ctx) {
		return
	}
	jobs := []job{r.node.Stay}
	if r.settings.Cluster.Has(config.RoleAllocator) {
		jobs = append(jobs, func(ctx context.Context) { r.node.Hold(ctx, config.RoleAllocator, r.allocate) })
	}
	if r.member != nil {
		jobs = append(jobs, r.rankAsMember)
	}
	r.together(ctx, jobs...)
}

func (r *roles) allocate(ctx context.Context, _ *postgres.Lease) error {
	r.together(ctx, r.sales.Allocate, r.deliver)
	return nil
}

func (r *roles) rankAsMember(ctx context.Context) {
	identity, isOurs := r.node.AwaitLog(ctx)
	if !isOurs {
		return
	}
	dropIdleShards := func(shards int) error { return r.shardCopies.dropIdle(shards, r.node.Storage.Forget) }
	jobs := []job{func(ctx context.Context) { r.member.FollowErasures(ctx, dropIdleShards) }}
	if r.node.Kafka != nil {
		jobs = append(jobs, r.node.WatchTopic)
	}
	if r.settings.Cluster.Has(config.RoleRanker) {
		jobs = append(jobs, func(ctx context.Context) { r.node.Hold(ctx, config.RoleRanker, r.lead) })
	}
	if r.settings.Cluster.Has(config.RoleCounter) {
		jobs = append(jobs, func(ctx context.Context) { r.countShards(ctx, identity) }, r.readTopic)
	}
	r.together(ctx, jobs...)
}

func (r *roles) lead(ctx context.Context, lease *postgres.Lease) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	makeRuns := func(ctx context.Context) {
		defer stop()
		err = supervise.Catch(func() error { return r.member.Lead(ctx, lease.Records("")) })
	}
	jobs := []job{r.refresher.Run, r.connector.Run, r.mirror, makeRuns}
	// The leader too must hear of a run that is published by hand.
	if !r.settings.Cluster.Has(config.RoleAPI) {
		jobs = append(jobs, r.member.Follow)
	}
	r.together(ctx, jobs...)
	return err
}

// countShards counts those that Kafka gives this server.
// Without Kafka there is one shard, which every counter asks for.
func (r *roles) countShards(serving context.Context, identity archive.LogIdentity) {
	count := func(ctx context.Context, index int) {
		name := membership.ShardName(index)
		r.node.Hold(ctx, name, func(ctx context.Context, lease *postgres.Lease) error {
			release := r.shardCopies.use(index)
			defer release()
			stores, err := r.node.ShardStores(index, lease.Records(name))
			if err == nil {
				err = r.member.CountShard(ctx, index, stores, identity)
			}
			// After a restart the server may well get the shard again, so only a shard that has moved loses its copies.
			if serving.Err() == nil && ctx.Err() != nil {
				err = errors.Join(err, r.node.Storage.Forget(name))
			}
			return err
		})
	}
	if r.node.Kafka == nil {
		count(serving, 0)
		return
	}
	if err := r.node.Kafka.Share(serving, r.logger, count); err != nil {
		r.node.Fail(err)
	}
}

// readTopic takes events from the shop's own topic, if there is one.
func (r *roles) readTopic(ctx context.Context) {
	if r.topic == nil {
		return
	}
	var first time.Time
	askStart := func(ctx context.Context) (err error) {
		first, err = r.node.FirstReading(ctx, r.settings.Cluster.Kafka.Topic, r.startedAt)
		return err
	}
	if !r.node.UntilReached(ctx, askStart) {
		return
	}
	// Kafka keeps a group's commits for days, and a new deployment's other servers may not have made theirs yet.
	r.topic.HasReadBefore = r.startedAt.Sub(first) > 24*time.Hour
	if err := r.topic.Run(ctx, first); err != nil {
		r.node.Fail(err)
	}
}
