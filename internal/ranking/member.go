package ranking

import (
	"context"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/rewriter"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// followEvery is how often a member looks for a new run.
	followEvery = 100 * time.Millisecond
	// pollLogEvery is how often a shard looks for what other servers have appended.
	pollLogEvery = 200 * time.Millisecond
	// sharedSweepGrace lets other servers name a file that they have written, and finish fetching one that is no longer
	// named.
	sharedSweepGrace = 5 * time.Minute
	// shardSweepGrace allows for a record whose write has timed out, and that may still come to name its files.
	shardSweepGrace = time.Minute
	// lastCheckpointTimeout bounds the checkpoint that spares a shard's next owner counting the rest again.
	lastCheckpointTimeout = 5 * time.Second
	// clearedRecord is in a server's own records. It has the id of the last erasure that its copies are cleared for.
	clearedRecord = "copies-cleared-for"
)

// Cluster is what the servers of a cluster share.
type Cluster struct {
	Placement count.Placement
	Logs      storage.ShardLogs
	Records   storage.SharedRecords
	shard.Transport
}

// Member is a server of a cluster. Any member takes events and catalogs. It counts shards, leads, and follows the
// leader's runs only while its methods for those are called.
type Member struct {
	*Service
	cluster *Cluster
	// own are the server's own records.
	own storage.Records
}

// StartMember returns a member that serves the last run that it has had, even if nothing else can be reached.
func StartMember(ctx context.Context, options Options, cluster *Cluster) (*Member, error) {
	own := options.Stores.Records
	s := newClusterService(ctx, options, cluster, serving.Options{Copies: own, FollowEvery: followEvery})
	return &Member{Service: s, cluster: cluster, own: own}, s.Runs.LoadCopies(ctx)
}

func newClusterService(ctx context.Context, options Options, cluster *Cluster, runs serving.Options) *Service {
	shared := sharedStores{records: cluster.Records, blobs: cluster.Shared, sweepGrace: sharedSweepGrace}
	s := newService(ctx, options, shared, runs)
	shards := make([]shard.Shard, cluster.Placement.Len())
	for i := range shards {
		shards[i] = &shard.Remote{Transport: cluster.Transport, Env: s.env, Index: i}
	}
	router := &ingest.Router{Logs: cluster.Logs, Placement: cluster.Placement, RankedAt: func() order.Time {
		if live := s.Runs.Live(); live != nil {
			return live.At
		}
		return 0
	}}
	key := ingest.NewBuyerKey(options.BuyerKey, true, nil)
	s.connectShards(coordinator.Options{
		Shards:    shards,
		Placement: cluster.Placement,
		Scores:    cluster.Scores,
	}, router, key)
	s.connectLeader(&coordinator.Remote{Env: s.env, Calls: cluster.Calls, Runs: s.Runs})
	return s
}

// Follow serves each run that the leader publishes, without the products that are hidden, until the context ends.
func (m *Member) Follow(ctx context.Context) {
	var hiding sync.WaitGroup
	defer hiding.Wait()
	hiding.Go(func() { supervise.Restart(ctx, m.env.Logger, "hiding", m.Runs.FollowHidden) })
	supervise.Restart(ctx, m.env.Logger, "following", m.Runs.Follow)
}

// Lead makes the cluster's runs until the context ends. The records must come with the leader's lease.
func (m *Member) Lead(ctx context.Context, records storage.SharedRecords) error {
	if err := m.Runs.Refresh(ctx); err != nil {
		return err
	}
	term := m.coordinator.Lead(ctx, records)
	defer term.End()
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() { m.workAsLeader(ctx, term, rewriter.Worker{Records: records}, func() {}) })
	term.Serve(ctx, m.cluster.Calls)
	return nil
}

// CountShard counts one shard and answers the leader, until the context ends. The stores must be the shard's own, with
// records that come with its lease. Their Log is not used.
func (m *Member) CountShard(ctx context.Context, index int, stores storage.Stores, identity archive.LogIdentity) error {
	stores.Log = m.cluster.Logs.Of(index)
	options := m.shardOptions(stores)
	options.Env = m.env.With("shard", index)
	options.Index = index
	options.Placement = m.cluster.Placement
	options.Partition = storage.PartitionOf(index)
	options.SweepGrace = shardSweepGrace
	options.PollEvery = pollLogEvery
	if err := shard.Recover(ctx, options.Env, stores, identity); err != nil {
		return err
	}
	local, err := shard.Open(ctx, options)
	if err != nil {
		return err
	}
	m.counted.Store(index, local)
	defer m.counted.CompareAndDelete(index, local)
	local.Start(ctx)
	shard.Serve(ctx, local, m.cluster.Transport)

	// The lease lasts until this returns.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCheckpointTimeout)
	defer cancel()
	if err := local.Close(ctx); err != nil {
		options.Env.Logger.Warn("there is no last checkpoint, so the next owner counts more of the log", "error", err)
	}
	return nil
}

// FollowErasures drops, after each erasure, this server's copies of the files that were deleted from object storage.
// A server that was down does so when it is back. dropIdleShards is to delete the server's copies of the shards that
// it does not count.
func (m *Member) FollowErasures(ctx context.Context, dropIdleShards func(shards int) error) {
	for pause := time.Duration(0); wait.Sleep(ctx, pause); {
		pause = time.Second
		jobs, err := m.rewrites.Read(ctx)
		if err != nil {
			// Following the runs, or counting, reports the same failure.
			continue
		}
		if err := m.clearCopies(ctx, jobs.LastErasure, dropIdleShards); err != nil {
			m.env.ReportFailure(env.SweepTask, err)
			pause = time.Minute
		}
	}
}

func (m *Member) clearCopies(ctx context.Context, erasure string, dropIdleShards func(shards int) error) error {
	var cleared string
	if err := record.GetIfSound(ctx, m.own, clearedRecord, &cleared); err != nil {
		return err
	}
	if erasure == "" || erasure == cleared {
		return nil
	}
	// A list drops the copies of files that are gone.
	for _, blobs := range []storage.Blobs{m.cluster.Scores, m.cluster.Shared} {
		if _, err := blobs.List(); err != nil {
			return err
		}
	}
	if err := dropIdleShards(m.cluster.Placement.Len()); err != nil {
		return err
	}
	return record.Put(ctx, m.own, clearedRecord, erasure)
}
