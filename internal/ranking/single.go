package ranking

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/rewriter"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

// firstRunTimeout bounds how long Start waits, so that a small shop never shows a missing run, or one by its old rules.
const firstRunTimeout = 3 * time.Second

// Start opens a single server's stored data, and returns once the live run can be read and events can be taken.
// Counting catches up in the background.
func Start(ctx context.Context, options Options) (*Service, error) {
	s, local, err := openSingle(ctx, options)
	if err != nil {
		return nil, err
	}
	term := s.coordinator.Lead(s.stopping, s.records)
	s.connectLeader(term)
	s.closeParts = func(ctx context.Context) error {
		term.End()
		return local.Close(ctx)
	}

	local.Start(ctx)
	s.workers.Go(func() { supervise.Restart(s.stopping, s.env.Logger, "hiding", s.Runs.FollowHidden) })
	worker := rewriter.Worker{Records: s.records}
	worker.Scrubber, _ = options.Stores.Log.(storage.Scrubber)
	firstRun := wait.NewSignal()
	s.workers.Go(func() { s.workAsLeader(s.stopping, term, worker, firstRun.Send) })
	wait.For(s.stopping, firstRun, firstRunTimeout)
	return s, nil
}

// openSingle starts no work.
func openSingle(ctx context.Context, options Options) (_ *Service, _ *shard.Local, err error) {
	stores := options.Stores
	shared := sharedStores{records: storage.Unshared(stores.Records, catalogs.ListingsRecord), blobs: stores.Blobs}
	s := newService(ctx, options, shared, serving.Options{})
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close(ctx))
		}
	}()
	repaired, err := Repair(ctx, stores, false, s.env.Horizon(0))
	for _, fault := range repaired {
		s.env.ReportDamage("check the disk", fault)
	}
	if err != nil {
		return nil, nil, err
	}

	shardOptions := s.shardOptions(stores)
	shardOptions.PollEvery = time.Minute
	shardOptions.Catalog = s.Catalog.Current
	local, err := shard.Open(ctx, shardOptions)
	if err != nil {
		return nil, nil, err
	}
	s.counted.Store(0, local)
	key := ingest.NewBuyerKey(options.BuyerKey, s.shardStatus().Appended > 0, options.SaveBuyerKey)
	s.connectShards(coordinator.Options{Shards: []shard.Shard{local}}, local, key)

	if err := s.Catalog.Load(ctx); err != nil {
		return nil, nil, err
	}
	needsRun, err := s.Runs.Load(ctx)
	if needsRun {
		s.RunSoon()
	}
	return s, local, err
}
