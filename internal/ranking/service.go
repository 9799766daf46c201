// Package ranking puts the best-seller service together from the packages below it.
//
// An order goes through them in this order. Package ingest appends it to a log. Package shard counts it, and package
// archive keeps it. Package coordinator makes a run of all shards' scores and the catalog from package catalogs.
// Package serving then holds that run for readers. The rules themselves are pure, in board, count, rank and run.
//
// A single server is a cluster of one local shard, and is its own leader. Start and StartMember build the same parts,
// and differ only in how those reach each other.
package ranking

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/audit"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/explain"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/period"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/ranking/rewriter"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

// Options are what a service is started with.
type Options struct {
	// Stores are a single server's. A member of a cluster takes only the Records, which are then its own.
	Stores   storage.Stores
	Settings *config.Ranking
	// EventClock takes the time of a ranking from the newest event.
	EventClock bool
	// BuyerKey keys the hashes that stand for e-mail addresses and names.
	BuyerKey string
	// SaveBuyerKey, if not nil, stores another BuyerKey for the next start.
	SaveBuyerKey func(ctx context.Context, key string) error
	Now          func() time.Time
	// Clock knows of the jumps behind Now. Without it, Now is taken to be right.
	Clock  *clock.Clock
	Logger *slog.Logger
	// Announce, if not nil, is told of each run that goes live, is held, or grows stale.
	Announce func(serving.Notice)
}

// Service is one server's share of the best-seller service.
type Service struct {
	Ingest    *ingest.Service
	Imports   *ingest.Imports
	Catalog   *catalogs.Store
	Runs      *serving.Store
	Leader    coordinator.Leader
	Explainer *explain.Explainer
	Auditor   *audit.Auditor
	Reporter  *period.Reporter
	Rewriter  *rewriter.Rewriter

	env     *env.Env
	records storage.SharedRecords
	// files are the catalogs and the runs.
	files       *files.Set
	rewrites    *rewrite.Queue
	coordinator *coordinator.Coordinator
	longJobs    *audit.LongJobs
	needsRun    wait.Signal
	recounting  wait.Turn
	// counted has a *shard.Local for the index of each shard that this server counts.
	counted sync.Map
	isOff   bool

	stopping context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	// closeParts ends what only a single server has.
	closeParts func(context.Context) error
}

// sharedStores are those that all servers of a deployment use.
type sharedStores struct {
	records storage.SharedRecords
	blobs   storage.Blobs
	// sweepGrace is as in files.Options.
	sweepGrace time.Duration
}

// newService builds the parts that need no shard. It fills in those of the options for runs that all servers share.
func newService(ctx context.Context, options Options, shared sharedStores, runs serving.Options) *Service {
	s := &Service{
		env:        env.New(options.Settings, options.Now, options.Logger),
		records:    shared.records,
		needsRun:   wait.NewSignal(),
		recounting: wait.NewTurn(),
		closeParts: func(context.Context) error { return nil },
	}
	s.env.Clock = options.Clock
	s.env.IsEventClock = options.EventClock
	s.stopping, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.longJobs = &audit.LongJobs{Turn: wait.NewTurn(), Stopping: s.stopping}
	s.rewrites = rewrite.NewQueue(s.env, shared.records)
	s.files = files.NewSet(files.Options{
		Blobs:   shared.blobs,
		Folders: storage.SharedFolders,
		InUse:   s.sharedFilesInUse,
		Grace:   shared.sweepGrace,
		Now:     options.Now,
	})
	s.Catalog = catalogs.New(catalogs.Options{
		Env:         s.env,
		Records:     shared.records,
		Files:       s.files,
		AwaitHidden: func() { s.Runs.AwaitHidden() },
		Sweep:       func() { s.coordinator.Sweep(s.stopping) },
	})
	runs.Env = s.env
	runs.Records = shared.records
	runs.Blobs = shared.blobs
	runs.Catalog = s.Catalog
	runs.Stopping = s.stopping
	runs.Announce = options.Announce
	s.Runs = serving.New(runs)
	return s
}

// sharedFilesInUse leaves out the catalog that this server has in memory, which pins its own files.
func (s *Service) sharedFilesInUse(ctx context.Context) ([]string, error) {
	ofCatalog, catalogErr := catalogs.FilesInUse(ctx, s.records)
	ofRuns, runsErr := serving.FilesInUse(ctx, s.records)
	return slices.Concat(ofCatalog, ofRuns, s.Runs.History().Files()), errors.Join(catalogErr, runsErr)
}

// shardOptions returns those that every local shard has.
func (s *Service) shardOptions(stores storage.Stores) shard.Options {
	return shard.Options{
		Env:        s.env,
		Stores:     stores,
		Editions:   s.Catalog.Editions,
		Rewrites:   s.rewrites,
		Recounting: s.recounting,
		RunSoon:    s.needsRun.Send,
	}
}

// connectShards builds the parts that use the shards. It fills in those of the options that all servers share.
func (s *Service) connectShards(options coordinator.Options, log ingest.Log, key *ingest.BuyerKey) {
	options.Env = s.env
	options.Catalog = s.Catalog
	options.Runs = s.Runs
	options.Records = s.records
	options.Files = s.files
	options.NeedsRun = s.needsRun
	s.coordinator = coordinator.New(options)
	s.Ingest = &ingest.Service{Env: s.env, Log: log, BuyerKey: key}
	s.Imports = &ingest.Imports{Ingest: s.Ingest, Records: s.records, Rewrites: s.rewrites}
	s.Explainer = &explain.Explainer{Shards: options.Shards, Runs: s.Runs}
	s.Reporter = &period.Reporter{
		Env: s.env, Shards: options.Shards, Runs: s.Runs, Catalog: s.Catalog, Files: s.files, Turn: wait.NewTurn(),
	}
	s.Auditor = &audit.Auditor{
		Env:         s.env,
		Shards:      options.Shards,
		Runs:        s.Runs,
		Coordinator: s.coordinator,
		Records:     s.records,
		Files:       s.files,
		Jobs:        s.longJobs,
	}
}

// connectLeader builds the parts that ask for runs.
func (s *Service) connectLeader(leader coordinator.Leader) {
	s.Leader = leader
	s.Rewriter = &rewriter.Rewriter{
		Env:      s.env,
		Queue:    s.rewrites,
		Leader:   leader,
		Runs:     s.Runs,
		Catalog:  s.Catalog,
		Imports:  s.Imports,
		BuyerKey: s.Ingest.BuyerKey,
		Stopping: s.stopping,
	}
}

// workAsLeader makes runs, audits them and carries out rewrites, until the context ends.
func (s *Service) workAsLeader(ctx context.Context, term *coordinator.Term, worker rewriter.Worker, onStarted func()) {
	worker.Env = s.env
	worker.Queue = s.rewrites
	worker.Term = term
	worker.Imports = s.Imports
	worker.LongJob = s.longJobs.Turn
	var running sync.WaitGroup
	for name, work := range map[string]func(context.Context){
		"runs":     func(ctx context.Context) { term.Schedule(ctx, s.Imports.IsUnderWay, onStarted) },
		"audits":   s.Auditor.RunNightly,
		"rewrites": worker.Run,
	} {
		running.Go(func() { supervise.Restart(ctx, s.env.Logger, name, work) })
	}
	running.Wait()
}

// Reconfigure makes a run by new settings, and keeps to them.
func (s *Service) Reconfigure(settings *config.Ranking) {
	s.env.SetSettings(settings)
	for _, local := range s.counted.Range {
		local.(*shard.Local).Reconfigure()
	}
	s.RunSoon()
}

// Records returns those that all servers of the deployment share.
func (s *Service) Records() storage.SharedRecords { return s.records }

// RunSoon asks for a run if this server leads, and does not wait for it.
func (s *Service) RunSoon() { s.needsRun.Send() }

// BusyFor returns how long the oldest run, checkpoint or archiving that is under way has taken so far.
func (s *Service) BusyFor() time.Duration { return s.env.BusyFor() }

// Archive returns once all that has been accepted is in the archive and the hourly table.
func (s *Service) Archive() (sum archive.Summary, err error) {
	err = s.longJobs.Run(func(ctx context.Context) error {
		summaries, err := shard.All(ctx, s.coordinator.Shards, func(_ int, one shard.Shard) (archive.Summary, error) {
			return one.Archive(ctx, shard.ArchiveRequest{})
		})
		for _, summary := range summaries {
			sum.Position += summary.Position
			sum.Rows += summary.Rows
			sum.Files += summary.Files
		}
		return err
	})
	return sum, err
}

// KnownOrders returns those of some orders that are stored. One may come several times.
func (s *Service) KnownOrders(ctx context.Context, request *shard.OrdersRequest) ([]uint64, error) {
	known, err := shard.All(ctx, s.coordinator.Shards, func(_ int, one shard.Shard) ([]uint64, error) {
		return one.KnownOrders(ctx, request)
	})
	return slices.Concat(known...), err
}

// Rebuild replaces what is counted with a new count of the stored events, and makes a run of it. Reads, events and
// other runs go on meanwhile. With allowsLoss it goes ahead even if some stored events cannot be read.
func (s *Service) Rebuild(ctx context.Context, allowsLoss bool) (*run.Record, error) {
	err := s.longJobs.Run(func(ctx context.Context) error {
		_, err := shard.All(ctx, s.coordinator.Shards, func(_ int, one shard.Shard) (any, error) {
			return nil, one.Rebuild(ctx, allowsLoss)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.Leader.Run(ctx, coordinator.Request{})
}

// Close stops the service, with a checkpoint if the context allows. The stores stay open.
func (s *Service) Close(ctx context.Context) error {
	s.stop()
	s.workers.Wait()
	// The turn is never given back, so no long job begins after this.
	_ = s.longJobs.Turn.Take(context.Background()) // it fails only with its context
	defer s.Catalog.Close()
	defer s.Runs.Close()
	return s.closeParts(ctx)
}
