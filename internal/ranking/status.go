package ranking

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Task names a piece of background work.
type Task string

// The tasks.
const (
	CountTask      Task = "count"
	CheckpointTask Task = "checkpoint"
	ArchiveTask    Task = "archive"
	HourlyTask     Task = "hourly"
	AuditTask      Task = "audit"
	RebuildTask    Task = "rebuild"
	SweepTask      Task = "sweep"
	RunTask        Task = "run"
	FollowTask     Task = "follow"
	HideTask       Task = "hide"
)

// Tasks lists them all.
var Tasks = []Task{CountTask, CheckpointTask, ArchiveTask, HourlyTask, AuditTask, RebuildTask, SweepTask, RunTask, FollowTask, HideTask}

// Status is the service's state, for metrics. Its counts start with the process.
type Status struct {
	Accepted, Late int64
	// Uncounted are accepted events that met a limit in counting, and LostBatches those that could not be read back.
	Uncounted, LostBatches int64
	// Ignored is of the lines within the horizon, as of the last run.
	Ignored count.Stats

	Appended, Counted, Checkpointed, Archived int64
	BacklogBytes                              int64
	// Lag is about how long the oldest batch that is not yet counted has waited.
	Lag            time.Duration
	RememberedRows int
	IsRebuilding   bool

	Live, Newest *run.Record
	IsPinned     bool
	StaleAfter   time.Duration
	Runs         map[run.State]int64
	LastRunTime  time.Duration

	// Audit is the last one against the archive, on the server that makes the nightly ones.
	Audit            *Audit
	MaxDrift         float64
	IsAuditedNightly bool

	CatalogProducts int
	Failures        map[Task]int64
	// Damaged counts the files and records that were found so.
	Damaged   int64
	DiskBytes map[string]int64

	// Shards counts those of a cluster that this server counts.
	Shards   int
	IsLeader bool
}

// statusTally holds the parts of a Status that nothing else keeps.
type statusTally struct {
	mutex  sync.Mutex
	status Status
}

func (t *statusTally) update(change func(*Status)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.status.Runs == nil {
		t.status.Runs, t.status.Failures = map[run.State]int64{}, map[Task]int64{}
	}
	change(&t.status)
}

// damaged logs and counts a loss, with what is done about it.
func (s *Service) damaged(remedy string, err error) {
	s.logger.Error("stored data is damaged or missing", "error", err, "remedy", remedy)
	s.tally.update(func(status *Status) { status.Damaged++ })
}

// Status returns the service's state.
func (s *Service) Status() (status Status) {
	s.tally.update(func(kept *Status) {
		status = *kept
		status.Runs, status.Failures = maps.Clone(kept.Runs), maps.Clone(kept.Failures)
	})
	settings, history := s.settings.Load(), s.History()
	status.Live, status.IsPinned, status.StaleAfter = history.Find(history.Live), history.Pinned, settings.StaleAfter
	status.Newest = history.Newest()
	status.MaxDrift, status.IsAuditedNightly = settings.MaxDrift, settings.AuditAt >= 0
	status.BacklogBytes, status.IsLeader, status.DiskBytes = max(s.intake.backlogBytes.Load(), 0), s.maker.term.Load() != nil, map[string]int64{}
	if current := s.catalogs.current.Load(); current.catalog != nil {
		status.CatalogProducts = current.catalog.Len()
	}
	s.addCounting(&status)
	for _, shard := range s.shards.Range {
		shard.(*Service).addCounting(&status)
		status.Shards++
	}
	return status
}

func (s *Service) addCounting(status *Status) {
	for _, f := range []*files{s.files, s.archive.files} {
		for folder, size := range *cmp.Or(f.totals.Load(), new(map[string]int64)) {
			status.DiskBytes[folder] += size
		}
	}
	status.Archived += cmp.Or(s.archive.index.Load(), &archiveIndex{}).Through
	c := &s.counter
	c.mutex.Lock()
	defer c.mutex.Unlock()
	appended := s.intake.last.Load()
	if c.placement.Shards > 0 {
		appended = max(appended, c.position)
	}
	status.Appended, status.Counted, status.Checkpointed = status.Appended+appended, status.Counted+c.position, status.Checkpointed+c.saved.Position
	status.LostBatches, status.RememberedRows = status.LostBatches+c.lostBatches, status.RememberedRows+c.tailEvents+sizeOf(layersOf(c.layers))
	if status.IsRebuilding = status.IsRebuilding || s.isIncomplete(); c.position < appended {
		since := c.behindSince
		if c.position >= s.intake.lastAtStart {
			since = max(since, order.Time(s.intake.backlogSince.Load()))
		}
		status.Lag = max(status.Lag, time.Duration(s.wallTime()-since)*time.Millisecond)
	}
}
