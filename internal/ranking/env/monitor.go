package env

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/order"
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
var Tasks = []Task{
	CountTask, CheckpointTask, ArchiveTask, HourlyTask, AuditTask, RebuildTask, SweepTask, RunTask, FollowTask, HideTask,
}

// Faults counts what has gone wrong since the process started.
type Faults struct {
	Failures map[Task]int64
	// Damaged counts the files and records that were found damaged or missing.
	Damaged int64
	// Uncounted counts the accepted events that met a limit in counting.
	Uncounted int64
}

// monitor keeps the faults, and the start of each piece of heavy work that is under way.
type monitor struct {
	mutex  sync.Mutex
	faults Faults
	busy   map[*order.Time]bool
}

func newMonitor() *monitor {
	return &monitor{faults: Faults{Failures: map[Task]int64{}}, busy: map[*order.Time]bool{}}
}

func (m *monitor) locked(work func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	work()
}

// ReportFailure logs and counts a task's error. It does nothing for nil, or for work that was cancelled.
func (e *Env) ReportFailure(task Task, err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	e.Logger.Error("task failed", "task", task, "error", err)
	e.monitor.locked(func() { e.monitor.faults.Failures[task]++ })
}

// ReportDamage logs and counts a loss of stored data, with what is done about it.
func (e *Env) ReportDamage(remedy string, err error) {
	e.Logger.Error("stored data is damaged or missing", "error", err, "remedy", remedy)
	e.monitor.locked(func() { e.monitor.faults.Damaged++ })
}

// ReportUncounted logs and counts the events of a batch that counting had no room for.
func (e *Env) ReportUncounted(position, events int64) {
	e.Logger.Error("events are stored but not counted, since there are more products or lines than the limit",
		"position", position, "events", events)
	e.monitor.locked(func() { e.monitor.faults.Uncounted += events })
}

// Faults returns a copy of the counts.
func (e *Env) Faults() (faults Faults) {
	e.monitor.locked(func() {
		faults = e.monitor.faults
		faults.Failures = maps.Clone(faults.Failures)
	})
	return faults
}

// BeginHeavyWork notes that a run, a checkpoint or the like is under way, until done is called.
// The server lowers the priority of such work while it has many reads, but only for a limited time.
func (e *Env) BeginHeavyWork() (done func()) {
	began := new(e.WallTime())
	e.monitor.locked(func() { e.monitor.busy[began] = true })
	return func() {
		e.monitor.locked(func() { delete(e.monitor.busy, began) })
	}
}

// BusyFor returns how long the oldest heavy work that is under way has taken so far.
func (e *Env) BusyFor() (longest time.Duration) {
	now := e.WallTime()
	e.monitor.locked(func() {
		for began := range e.monitor.busy {
			longest = max(longest, time.Duration(now-*began)*time.Millisecond)
		}
	})
	return longest
}
