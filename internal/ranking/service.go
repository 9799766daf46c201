// Package ranking is the best-seller service: it takes events into a log, counts
// them, and publishes runs. The rules are in its subpackages, and it keeps data only through Stores.
package ranking

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Options are what a service is started with.
type Options struct {
	Stores   Stores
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
	Announce func(Notice)
}

// Notice is news of a run.
type Notice struct {
	// Type is run.published, run.held or run.stale.
	Type      string      `json:"-"`
	RunID     string      `json:"run_id"`
	CreatedAt string      `json:"created_at"`
	Failed    []run.Check `json:"failed_checks,omitempty"`
}

func (s *Service) announce(kind string, manifest *run.Manifest, failed []run.Check) {
	if s.onNotice != nil {
		s.onNotice(Notice{"run." + kind, manifest.ID, manifest.Created.String(), failed})
	}
}

// Service is a running best-seller service. Six goroutines work for it: they follow the log, checkpoint, archive,
// make runs, audit them and take hidden products out of them. A Cluster gives those jobs to different services.
type Service struct {
	files      *files
	settings   *atomic.Pointer[config.Ranking]
	eventClock bool
	buyerKey   buyerKey
	now        func() time.Time
	clock      *clock.Clock
	logger     *slog.Logger
	onNotice   func(Notice)

	intake   intakeState
	counter  counter
	archive  *archiveState
	catalogs catalogs
	listings listings
	hidden   hiddenProducts
	runs     runShelf
	maker    runMaker
	rewrites rewriteState
	// importsMutex lets one goroutine at a time change the list of imports.
	importsMutex sync.Mutex
	tally        *statusTally
	// familyCatalogs opens the catalogs that counting needs. For a cluster's shard they are those of its server.
	familyCatalogs *editions

	// member is set in a cluster, and shards then has a *Service for each that this server counts.
	member *membership
	shards sync.Map
	// off, if not nil, is the refusal of everything.
	off error
	// pollEvery is how often the log is read without a sign that it has grown.
	pollEvery time.Duration

	// upkeep guards extending, and the making of checkpoints.
	upkeep    sync.Mutex
	extending extending
	// longJob has a token while an audit or a rebuild is under way, and recounting while one counts on this server.
	longJob, recounting chan struct{}

	// These hold when the work that is under way began, or 0.
	runSince, upkeepSince, archiveSince atomic.Int64

	// These wake the goroutines.
	appended, needsUpkeep, checkpointed, needsRun signal
	ctx                                           context.Context
	stop                                          context.CancelFunc
	workers                                       sync.WaitGroup
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start opens the stored data, and returns once the live run can be read and
// events can be taken. Counting catches up in the background.
func Start(ctx context.Context, options Options) (*Service, error) {
	s := newService(ctx, options)
	if err := s.load(ctx); err != nil {
		s.stop()
		return nil, err
	}
	firstRun := make(chan struct{})
	started := sync.OnceFunc(func() { close(firstRun) })
	s.startCounting()
	s.startWorker("hiding", func(ctx context.Context) { s.followHidden(ctx, time.Second) })
	s.startWorker("audits", s.auditNightly)
	s.startWorker("rewrites", func(ctx context.Context) { s.runRewrites(ctx, s.files.Records) })
	s.startWorker("runs", func(ctx context.Context) { s.schedule(ctx, started) })
	// A small shop then never shows a missing run, or one by its old rules.
	s.pause(3*time.Second, firstRun)
	return s, nil
}

// load opens a single server's stored data.
func (s *Service) load(ctx context.Context) error {
	steps := []func(context.Context) error{
		s.repairRecords, s.loadArchive, s.loadCheckpoint, s.loadIntake, s.loadCatalog, s.loadListings, s.refreshHidden, s.loadRuns,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startCounting starts the workers that a single server has in common with a shard.
func (s *Service) startCounting() {
	s.startWorker("counting", func(context.Context) { s.follow() })
	s.startWorker("checkpoints", func(context.Context) { s.keepUp() })
	s.startWorker("archive", func(context.Context) { s.keepArchive() })
	s.startWorker("labels", s.renumberLabels)
}

func (s *Service) startWorker(name string, worker func(context.Context)) {
	s.workers.Go(func() { supervise.Restart(s.ctx, s.logger, name, worker) })
}

func newService(ctx context.Context, options Options) *Service {
	s := &Service{
		files: &files{Stores: options.Stores, held: map[string]int{}, now: options.Now}, eventClock: options.EventClock,
		now: options.Now, clock: options.Clock, logger: options.Logger, onNotice: options.Announce, settings: new(atomic.Pointer[config.Ranking]), tally: &statusTally{},
		appended: make(signal, 1), needsUpkeep: make(signal, 1), needsRun: make(signal, 1), pollEvery: time.Minute,
		checkpointed: make(signal, 1), longJob: make(chan struct{}, 1), recounting: make(chan struct{}, 1),
	}
	tables := Stores{Records: options.Stores.Records, Blobs: options.Stores.Tables}
	s.archive = &archiveState{files: &files{Stores: tables, inUse: s.tablesInUse, held: map[string]int{}, now: options.Now}, unreadable: map[string]bool{}}
	s.files.inUse = s.ownInUse
	s.rewrites.submitted, s.rewrites.applying = make(signal, 1), make(chan struct{}, 1)
	s.settings.Store(options.Settings)
	s.buyerKey.key, s.buyerKey.save = []byte(options.BuyerKey), options.SaveBuyerKey
	s.counter.labels = count.NewLabels(nil, nil)
	s.catalogs.current.Store(&currentCatalog{})
	s.familyCatalogs = &s.catalogs.editions
	s.runs.history.Store(&run.History{})
	s.hidden.needsRefresh = make(signal, 1)
	s.hidden.refreshed.Store(new(make(chan struct{})))
	s.maker.turn, s.catalogs.blobs, s.runs.opened = make(chan struct{}, 1), options.Stores.Blobs, map[string]func() (*run.Run, error){}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

// Reconfigure makes a run by new settings, and keeps to them.
func (s *Service) Reconfigure(settings *config.Ranking) {
	s.settings.Store(settings)
	s.needsUpkeep.send()
	s.needsRun.send()
}

// RunSoon asks for a run, and does not wait for it.
func (s *Service) RunSoon() { s.needsRun.send() }

// Close stops the service, with a checkpoint if the context allows. The stores stay open.
func (s *Service) Close(ctx context.Context) error {
	s.stop()
	s.workers.Wait()
	if s.longJob <- struct{}{}; s.member != nil || s.off != nil {
		return nil
	}
	// A run on demand may still be stopping.
	s.maker.turn <- struct{}{}
	err := s.checkpoint(ctx, false)
	if err == nil {
		_, err = s.files.sweep(ctx)
	}
	return err
}

func (s *Service) wallTime() order.Time { return order.TimeOf(s.now()) }

// timeOf returns the time to rank at, given that of the newest event.
func (s *Service) timeOf(newest order.Time) order.Time {
	if s.eventClock {
		return newest
	}
	return s.wallTime()
}

// latestAccepted returns the latest time that an event may have. While the clock is in doubt, the later reading holds.
func (s *Service) latestAccepted() order.Time {
	return s.wallTime() + order.Millis(max(s.clock.Jump(), 0)+MaxAhead)
}

// horizonNow returns the time from which events are kept, given all that have been accepted.
func (s *Service) horizonNow() order.Time {
	return s.settings.Load().Horizon(s.timeOf(order.Time(s.intake.newest.Load())))
}

// pause waits for a time or a signal, which may be nil. It returns false if the service is stopping.
func (s *Service) pause(span time.Duration, wake <-chan struct{}) bool {
	return pause(s.ctx, span, wake)
}

func pause(ctx context.Context, span time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(span)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// retryPause spaces the attempts at something that fails, as on a full disk.
const retryPause = 2 * time.Second

// failed logs and counts a task's error, and reports whether there was one.
func (s *Service) failed(task Task, err error) bool {
	if err != nil && !errors.Is(err, context.Canceled) {
		s.logger.Error("task failed", "task", task, "error", err)
		s.tally.update(func(status *Status) { status.Failures[task]++ })
	}
	return err != nil
}

// inBackground notes since when some work has been under way, which bounds how long its parallel parts give way.
func (s *Service) inBackground(since *atomic.Int64, work func()) {
	since.Store(int64(s.wallTime()))
	defer since.Store(0)
	work()
}

// BusyFor returns how long the oldest run or upkeep that is under way has taken so far.
func (s *Service) BusyFor() (longest time.Duration) {
	for _, shard := range s.shards.Range {
		longest = max(longest, shard.(*Service).BusyFor())
	}
	for _, since := range []int64{s.runSince.Load(), s.upkeepSince.Load(), s.archiveSince.Load()} {
		if since > 0 {
			longest = max(longest, time.Duration(int64(s.wallTime())-since)*time.Millisecond)
		}
	}
	return longest
}

// keepUp does all that keeps memory and disk level.
func (s *Service) keepUp() {
	s.counter.await(s.ctx, func() bool { return s.counter.isLoaded })
	for wait := time.Duration(0); s.pause(wait, s.needsUpkeep); {
		wait = min(s.settings.Load().CheckpointEvery, s.settings.Load().ArchiveEvery)
		var isStuck bool
		s.inBackground(&s.upkeepSince, func() {
			s.upkeep.Lock()
			defer s.upkeep.Unlock()
			isStuck = s.failed(RebuildTask, s.extend(s.ctx))
			isStuck = s.failed(CheckpointTask, s.checkpoint(s.ctx, true)) || isStuck
		})
		s.checkpointed.send()
		if s.sweep(); isStuck {
			wait = min(wait, 5*retryPause)
			s.pause(retryPause, nil)
		}
	}
}

func (s *Service) sweep() { s.sweepAll(s.files) }

func (s *Service) sweepAll(f *files) (isDone bool) {
	totals, err := f.sweep(s.ctx)
	if totals != nil {
		f.totals.Store(&totals)
	}
	return !s.failed(SweepTask, err)
}
