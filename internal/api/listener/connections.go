package listener

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/config"
)

// Connections keeps the number of open connections within a limit. To make room it closes those that have been idle
// longest. So clients who open connections and then stall lose their own, and cannot keep others out.
type Connections struct {
	// settings returns the current ones.
	settings func() *config.API
	// limit, if not 0, takes the place of max_connections.
	limit int
	// clock counts the connections that have been accepted. It serves as the time, since only the order matters.
	clock  atomic.Int64
	budget memoryBudget

	mutex sync.Mutex
	open  map[*connection]struct{}
	// evicted counts the connections that were closed or turned away to keep within the limit.
	evicted int64
}

// New returns an empty set of connections. settings returns the current ones.
func New(settings func() *config.API) *Connections {
	return &Connections{settings: settings, open: map[*connection]struct{}{}}
}

// NewLimited is New with a limit of its own on the number of connections.
func NewLimited(settings func() *config.API, limit int) *Connections {
	all := New(settings)
	all.limit = limit
	return all
}

// Stats are the numbers for the metrics.
type Stats struct {
	Open int
	// Evicted counts the connections that were closed to keep within max_connections.
	Evicted int64
	// OverBudget counts those that were closed because unfinished requests held too much memory.
	OverBudget int64
}

// Stats returns the current numbers.
func (all *Connections) Stats() Stats {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	return Stats{Open: len(all.open), Evicted: all.evicted, OverBudget: all.budget.closed.Load()}
}

// add reports whether there is room for a new connection.
func (all *Connections) add(c *connection, limit int) bool {
	c.activeAt.Store(all.clock.Add(1))
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if len(all.open) >= limit {
		all.evict(len(all.open) - limit + 1)
	}
	if len(all.open) >= limit {
		all.evicted++
		return false
	}
	all.open[c] = struct{}{}
	return true
}

// evict closes the needed number of idle connections and a sixteenth more, since finding them takes a sort.
func (all *Connections) evict(needed int) {
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(all.open)), (*connection).isProtected)
	slices.SortFunc(idle, func(a, b *connection) int { return cmp.Compare(a.activeAt.Load(), b.activeAt.Load()) })
	for _, c := range idle[:min(len(idle), needed+len(idle)/16)] {
		delete(all.open, c)
		all.evicted++
		c.abort()
	}
}

func (all *Connections) remove(c *connection) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	delete(all.open, c)
}
