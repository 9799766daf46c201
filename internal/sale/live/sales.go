package live

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
)

// HasRestored reports whether any sale waits to be reconciled.
func (s *Sales) HasRestored() bool {
	for _, r := range *s.byID.Load() {
		if r.State().IsRestored() {
			return true
		}
	}
	return false
}

// Stores are where sales are kept. Package storetest has a conformance suite for each.
type Stores struct {
	Intake  queue.Intake
	Ledger  ledger.Store
	Limiter guard.Limiter
	// Peers is nil for a server that has the stores to itself.
	Peers ledger.Peers
	// LeftBehind, unless it is nil, has the sales from before a move to other stores. They are only ever erased.
	LeftBehind *Stores
}

// StepEvery is how often a sale that is going on is moved along, and RestEvery how often any other is looked at.
const (
	StepEvery = 50 * time.Millisecond
	RestEvery = time.Second
)

// Sales are those that this server has loaded, with the stores that they are in.
type Sales struct {
	Stores Stores
	Ledger *ledger.Ledger
	Now    func() time.Time
	// Clock knows of the jumps behind Now. If it is nil, Now is taken to be right.
	Clock  *clock.Clock
	Logger *slog.Logger

	policy    atomic.Pointer[Policy]
	directory directory
	// defining lets this server make, change or delete one sale at a time.
	defining sync.Mutex
	// byID is replaced whole, and only by the directory.
	byID       atomic.Pointer[map[string]*Sale]
	unreadable unreadableSales
	// fetches are the tries for a beacon's round that are under way.
	fetches sync.WaitGroup
}

// directory keeps the loaded sales equal to the stored ones. A server that has the stores to itself only reads back
// its own changes, and one with peers must look for theirs.
type directory interface {
	// load reads the sales at the start.
	load(ctx context.Context) error
	// refresh takes on all that other servers have changed before the call.
	refresh() error
	// define runs a change to one sale while no other server makes any, and then takes the change on.
	define(ctx context.Context, id string, change func() error) error
	// follow does the directory's background work, until the context ends.
	follow(ctx context.Context)
	// retryUnreadable loads the unreadable sales that have been repaired, unless refresh does that.
	retryUnreadable(ctx context.Context)
}

// Load returns the sales in some stores. It fails only if the store as a whole does.
func Load(
	ctx context.Context, stores Stores, now func() time.Time, wall *clock.Clock, logger *slog.Logger,
) (*Sales, error) {
	s := &Sales{Stores: stores, Now: now, Clock: wall, Logger: logger}
	s.Ledger = &ledger.Ledger{Store: stores.Ledger, OnChange: s.NoteChange}
	s.byID.Store(&map[string]*Sale{})
	s.directory = ownDirectory{s}
	if stores.Peers != nil {
		s.directory = &sharedDirectory{sales: s, loaded: map[string]ledger.Mark{}}
	}
	return s, s.directory.load(ctx)
}

// Follow keeps the sales current, until the context ends.
func (s *Sales) Follow(ctx context.Context) { s.directory.follow(ctx) }

// RetryUnreadable does at once what Follow does for the sales that could not be read.
func (s *Sales) RetryUnreadable(ctx context.Context) { s.directory.retryUnreadable(ctx) }

// Refresh takes on all that other servers have changed before the call.
func (s *Sales) Refresh() error { return s.directory.refresh() }

// Define runs a change that makes, alters or deletes a sale, while no server runs another.
func (s *Sales) Define(ctx context.Context, id string, change func() error) error {
	s.defining.Lock()
	defer s.defining.Unlock()
	return s.directory.define(ctx, id, change)
}

// TryDefine is Define for background work. It does nothing while this server runs another change, or if the sale has
// been deleted meanwhile.
func (s *Sales) TryDefine(ctx context.Context, r *Sale, change func() error) error {
	if !s.defining.TryLock() {
		return nil
	}
	defer s.defining.Unlock()
	return s.directory.define(ctx, r.ID, func() error {
		if s.Known(r.ID) != r {
			return nil
		}
		return change()
	})
}

// Known returns nil for a sale that this server has not loaded.
func (s *Sales) Known(id string) *Sale { return (*s.byID.Load())[id] }

// Len returns how many sales are loaded.
func (s *Sales) Len() int { return len(*s.byID.Load()) }

// Find returns a sale. It asks the store only for an id that this server does not know.
func (s *Sales) Find(id string) (*Sale, error) {
	if r := s.Known(id); r != nil {
		return r, nil
	}
	if err := s.CheckReadable(id); err != nil {
		return nil, err
	}
	return s.FindFresh(id)
}

// FindFresh is Find for a caller who may just have changed the sale through another server.
func (s *Sales) FindFresh(id string) (*Sale, error) {
	err := s.Refresh()
	if r := s.Known(id); r != nil {
		return r, nil
	}
	return nil, cmp.Or(err, s.CheckReadable(id), ledger.ErrUnknownSale)
}

// All returns the sales in the order of their ids.
func (s *Sales) All() []*Sale {
	return slices.SortedFunc(maps.Values(*s.byID.Load()), func(a, b *Sale) int { return cmp.Compare(a.ID, b.ID) })
}

// GoingOn returns the sales that are neither over nor erased.
func (s *Sales) GoingOn() (sales []*Sale) {
	for _, r := range *s.byID.Load() {
		if r.IsGoingOn() {
			sales = append(sales, r)
		}
	}
	return sales
}

// NoteChange takes on a sale's state, unless the server has a later one.
func (s *Sales) NoteChange(state *ledger.Sale) {
	for r := s.Known(state.ID); r != nil; {
		old := r.State()
		// Another queue has other items, so it comes only together with its rules.
		if old.Version >= state.Version || old.QueueKey != state.QueueKey && !r.isEditing.Load() {
			return
		}
		if old.QueueVersion != state.QueueVersion {
			s.Stores.Intake.Reload(state.QueueKey)
		}
		if r.state.CompareAndSwap(old, state) {
			return
		}
	}
}

// Failed notes an error that is no refusal, for which the sale shows as paused. It reports whether it was one.
func (s *Sales) Failed(r *Sale, err error) bool {
	if err == nil || refusal.CodeOf(err) != "" || errors.Is(err, context.Canceled) {
		return false
	}
	now := s.Now()
	if !r.IsFailing(now) {
		s.Logger.Error("a sale's store has failed, so it shows as paused", "sale", r.ID, "error", err)
	}
	r.failedAt.Store(now.UnixMilli())
	return true
}

// The functions from here on are the directory's.

func (s *Sales) newSale(state *ledger.Sale, rules *rule.Rules) *Sale {
	r := &Sale{ID: state.ID}
	r.state.Store(state)
	r.rules.Store(rules)
	r.publish(s.Now())
	return r
}

// read takes a sale and its rules from the ledger.
func (s *Sales) read(ctx context.Context, id string) error {
	state, rules, err := LoadSale(ctx, s.Ledger, id)
	if err != nil {
		return err
	}
	r := s.Known(id)
	switch {
	case r == nil:
		sales := maps.Clone(*s.byID.Load())
		sales[id] = s.newSale(state, rules)
		s.byID.Store(&sales)
		s.unreadable.remove(id)
	case r.State().QueueKey == state.QueueKey:
		r.SetRules(rules)
		s.NoteChange(state)
	default:
		s.replaceQueue(r, state, rules)
	}
	return nil
}

// replaceQueue lets no request see half of the change.
func (s *Sales) replaceQueue(r *Sale, state *ledger.Sale, rules *rule.Rules) {
	r.editing.Lock()
	old := r.State()
	// This server may have changed the sale itself since the state was read.
	isOutdated := old.Nonce == state.Nonce && old.Version > state.Version
	if !isOutdated {
		r.rules.Store(rules)
		r.state.Store(state)
	}
	r.editing.Unlock()
	if !isOutdated && old.QueueKey != state.QueueKey {
		s.Stores.Intake.Unload(old.QueueKey)
	}
}

func (s *Sales) remove(id string) {
	r := s.Known(id)
	if r == nil {
		return
	}
	sales := maps.Clone(*s.byID.Load())
	delete(sales, id)
	s.byID.Store(&sales)
	r.published.Load().replace()
	s.Stores.Intake.Unload(r.State().QueueKey)
}

// forget is for a sale that has been deleted.
func (s *Sales) forget(id string) {
	s.remove(id)
	s.unreadable.remove(id)
}

// setAside stops serving a sale that cannot be read.
func (s *Sales) setAside(id string, cause error) {
	if s.unreadable.add(id, s.Now()) {
		s.Logger.Error("a sale cannot be read, so it answers 503; restore a backup, or delete it with --force",
			"sale", id, "error", cause)
	}
	s.remove(id)
}
