package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/store/postgres"
	"github.com/brisk/brisk/internal/supervise"
)

type job = func(context.Context)

// together runs jobs side by side, and returns when all have. One that panics is run again.
func (s *server) together(ctx context.Context, jobs ...job) {
	var running sync.WaitGroup
	for _, work := range jobs {
		running.Go(func() { supervise.Restart(ctx, s.logger, "job", work) })
	}
	running.Wait()
}

// work does all that the server's roles call for, until the context ends.
func (s *server) work(ctx context.Context) {
	c := &s.settings.Cluster
	jobs := []job{s.steerPriority, s.watchClock, s.abortAbandonedUploads}
	if c.Has(config.API) || c.Has(config.Allocator) {
		jobs = append(jobs, s.sales.Run)
	}
	if c.Has(config.API) {
		jobs = append(jobs, s.trending.Run)
	}
	if !c.IsShared() {
		jobs = append(jobs, s.refresher.Run, s.mirror, s.readTopic)
	} else if c.SharesRanking() && c.Has(config.API) {
		jobs = append(jobs, s.service.Follow)
	}
	if s.postgres == nil {
		jobs = append(jobs, s.deliver)
	} else {
		jobs = append(jobs, s.workAsMember, s.sales.RetireLeftBehind, s.watchForRestore, func(ctx context.Context) { s.postgres.Watch(ctx, s.logger) })
	}
	s.together(ctx, jobs...)
}

func (s *server) watchClock(ctx context.Context) { s.clock.Watch(ctx, s.dir.Stores.Records, s.logger) }

// deliver works off the outbox, which only one server may.
func (s *server) deliver(ctx context.Context) {
	s.together(ctx, s.webhooks.Run, s.hooks.Run, s.feedRankings)
}

func (s *server) mirror(ctx context.Context) {
	if life := s.settings.Cluster.Valkey.RunsFor; life > 0 {
		s.valkey.Mirror(ctx, life, s.service.Live, func() run.BadgeRules { return s.api.Settings().Badge })
	}
}

func (s *server) workAsMember(ctx context.Context) {
	rejoin := func(ctx context.Context) error {
		if err := s.prepareDatabase(ctx); err != nil {
			return err
		}
		return s.joinMembers(ctx)
	}
	if !s.isMember && !s.untilReached(ctx, rejoin) {
		return
	}
	jobs := []job{func(ctx context.Context) { s.postgres.Stay(ctx, s.member.Load) }}
	if s.settings.Cluster.Has(config.Allocator) {
		jobs = append(jobs, s.holding(config.Allocator, func(ctx context.Context, _ *postgres.Lease) error {
			s.together(ctx, s.sales.Allocate, s.deliver)
			return nil
		}))
	}
	if s.settings.Cluster.SharesRanking() {
		jobs = append(jobs, s.rankAsMember)
	}
	s.together(ctx, jobs...)
}

// holding returns a job that is done whenever this server has its lease.
func (s *server) holding(name string, work func(context.Context, *postgres.Lease) error) job {
	return func(ctx context.Context) { s.postgres.Hold(ctx, name, s.member.Load().Name, s.logger, work) }
}

func (s *server) rankAsMember(ctx context.Context) {
	if s.hasJoinedBefore && !s.untilReached(ctx, s.checkRanking) {
		return
	}
	identity := s.logIdentity
	identity.Restored = s.postgres.Witness().Restored
	s.service.IdentifyLog(identity)
	dropIdleShards := func(shards int) error { return s.shardCopies.dropIdle(shards, s.storage.Forget) }
	jobs := []job{func(ctx context.Context) { s.service.FollowErasures(ctx, dropIdleShards) }}
	if s.kafka != nil {
		jobs = append(jobs, s.watchTopic)
	}
	if s.settings.Cluster.Has(config.Ranker) {
		jobs = append(jobs, s.holding(config.Ranker, s.lead))
	}
	if s.settings.Cluster.Has(config.Counter) {
		jobs = append(jobs, s.countShards, s.readTopic)
	}
	s.together(ctx, jobs...)
}

func (s *server) lead(ctx context.Context, lease *postgres.Lease) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	jobs := []job{s.refresher.Run, s.mirror, func(ctx context.Context) {
		defer stop()
		err = supervise.Catch(func() error { return s.service.Lead(ctx, lease.Records("")) })
	}}
	// The leader too must hear of a run that is published by hand.
	if !s.settings.Cluster.Has(config.API) {
		jobs = append(jobs, s.service.Follow)
	}
	s.together(ctx, jobs...)
	return err
}

func shardName(index int) string { return fmt.Sprint("shards/", index) }

func (s *server) countShards(serving context.Context) {
	count := func(ctx context.Context, index int) {
		name := shardName(index)
		s.holding(name, func(ctx context.Context, lease *postgres.Lease) error {
			release := s.shardCopies.use(index)
			defer release()
			blobs, err := s.storage.Area(name, ranking.ShardFolders)
			tables, failure := s.storage.Area("", ranking.TableFoldersOf(index))
			if err = errors.Join(err, failure); err == nil {
				err = s.service.CountShard(ctx, index, lease.Records(name), blobs, tables)
			}
			// After a restart the server may well get the shard again.
			if serving.Err() == nil && ctx.Err() != nil {
				err = errors.Join(err, s.storage.Forget(name))
			}
			return err
		})(ctx)
	}
	if s.kafka == nil {
		count(serving, 0)
	} else if err := s.kafka.Share(serving, s.logger, count); err != nil {
		s.fail(err)
	}
}

func (s *server) shardCount() int {
	if s.kafka == nil {
		return 1
	}
	return s.settings.Cluster.Kafka.Partitions
}

// measure adds the metrics of the other servers that this one runs on.
func (s *server) measure(add func(name, help string, value float64)) {
	oneIf := map[bool]float64{true: 1}
	if s.settings.Cluster.SharesRanking() {
		add("cluster_shards", "The shards that the cluster has, each of which needs a counter.", float64(s.shardCount()))
		add("boards_digest", "A number that is the same on servers with the same boards and regions.", float64(s.member.Load().Boards))
	}
	if s.postgres != nil {
		status := s.service.Status()
		add("postgres_up", "0 while no PostgreSQL takes writes, so that sales are paused.", oneIf[s.postgres.Fault() == nil])
		add("allocator", "1 on the server that makes holds and sends webhooks.", oneIf[s.sales.IsAllocator()])
		add("leader", "1 on the server that makes a cluster's runs.", oneIf[status.IsLeader])
		add("shards", "The shards that this server counts.", float64(status.Shards))
	}
	if s.valkey != nil {
		add("valkey_up", "0 while Valkey is being done without.", oneIf[s.valkey.IsUp()])
		add("valkey_losses_total", "Times that Valkey was found to have lost a sale's keys.", float64(s.valkey.Losses.Load()))
	}
	if s.source != nil {
		add("topic_messages_total", "Messages of the shop's topic that were read.", float64(s.source.Read.Load()))
		add("topic_dead_letters_total", "Those of them that went to the dead-letter topic.", float64(s.source.Dead.Load()))
		add("topic_lag_messages", "Those that were waiting, as of the last read.", float64(s.source.Lag.Load()))
		add("topic_expired_messages_total", "Those that Kafka deleted before they were read.",
			float64(s.source.Expired.Load()))
		add("topic_failing", "1 while the shop's topic cannot be read or stored.", oneIf[s.source.IsFailing.Load()])
	}
}
