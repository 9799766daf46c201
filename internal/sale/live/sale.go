package live

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

// InvitationScope returns what the sale's invitations are signed for, which no other sale of its id shares.
// A sale without a nonce keeps its plain id, so that the invitations that are out stay good.
func (r *Sale) InvitationScope() string {
	if nonce := r.State().Nonce; nonce != "" {
		return r.ID + "/" + nonce
	}
	return r.ID
}

// CheckOpen refuses if the sale is closed, or a time has not come yet.
func (r *Sale) CheckOpen(from, now time.Time) error {
	if r.State().IsClosed || r.Rules().HasClosed(now) {
		return refusal.New(refusal.NotOpen, "the sale is closed")
	}
	if now.Before(from) {
		return refusal.After(from.Sub(now), refusal.NotOpen, "this is possible from %s", from.Format(time.RFC3339))
	}
	return nil
}

// Sale is one that this server has loaded. Its locks are taken in the order of their fields.
type Sale struct {
	ID string
	// editing is held to change rules that only a sale without entries may, and shared by all that add to its queue.
	editing sync.RWMutex
	// isEditing is set while this server holds editing for a change of its own.
	isEditing atomic.Bool
	// allocating is held to give holds, and shared by those who leave, so that nobody gets a hold for a place that they
	// have left. It guards pace.
	allocating sync.RWMutex
	pace       Pace
	// notingDraw is held to tell the ledger of the draw.
	notingDraw sync.Mutex

	rules atomic.Pointer[rule.Rules]
	state atomic.Pointer[ledger.Sale]
	// current is the status as last asked for, and published is as the streams have it.
	current   atomic.Pointer[frame]
	published atomic.Pointer[frame]
	// usedAt is when the queue was last used, and failedAt when a store last failed. Both are in milliseconds.
	usedAt   atomic.Int64
	failedAt atomic.Int64

	Tally Tally
	// Divergence is by how many units the counters differed from the holds in the last audit.
	Divergence atomic.Int64
	// IsBeingTended is set while a goroutine does the sale's background work. Upkeep belongs to that one.
	IsBeingTended atomic.Bool
	Upkeep        Upkeep
}

// Pace is what one allocation leaves for the next.
type Pace struct {
	// Credit is how many entries the rate allowed at CreditAt.
	Credit   float64
	CreditAt time.Time
	// ExpiredAt is when all the holds that were due had last been expired.
	ExpiredAt time.Time

	// These belong to a draw by a beacon.
	shown shownList
	fetch roundFetch
}

// Upkeep is what one round of background work leaves for the next.
type Upkeep struct {
	AuditedAt time.Time
	// AuditedVersion is one above the version that was last audited.
	AuditedVersion int64
	// LoggedRestore is the restore that the operator has been told of.
	LoggedRestore order.Time
}

// Rules returns the current ones. They must not be changed.
func (r *Sale) Rules() *rule.Rules { return r.rules.Load() }

// SetRules takes on rules that the ledger has stored.
func (r *Sale) SetRules(rules *rule.Rules) { r.rules.Store(rules) }

// State returns the ledger's record, as this server last saw it. It must not be changed.
func (r *Sale) State() *ledger.Sale { return r.state.Load() }

// PinRules keeps the sale's queue and its items as they are, until UnpinRules. Many may do that at once.
func (r *Sale) PinRules() { r.editing.RLock() }

// UnpinRules ends a PinRules.
func (r *Sale) UnpinRules() { r.editing.RUnlock() }

// Edit runs a change while nobody on this server has the rules pinned. It must be called within Sales.Define.
func (r *Sale) Edit(change func() error) error {
	r.editing.Lock()
	defer r.editing.Unlock()
	r.isEditing.Store(true)
	defer r.isEditing.Store(false)
	return change()
}

// Allocate runs work that gives or ends holds, with the rules pinned. It then tells the streams what has changed.
func (r *Sale) Allocate(now func() time.Time, work func(*Pace)) {
	r.PinRules()
	defer r.UnpinRules()
	r.allocating.Lock()
	defer r.allocating.Unlock()
	work(&r.pace)
	r.publish(now())
}

// BetweenAllocations runs work while this server gives no hold. The caller has the rules pinned.
func (r *Sale) BetweenAllocations(work func() error) error {
	r.allocating.RLock()
	defer r.allocating.RUnlock()
	return work()
}

// failingFor is how long a sale shows as paused after a failure.
const failingFor = 3 * time.Second

// IsFailing reports whether a store has failed in the last seconds.
func (r *Sale) IsFailing(now time.Time) bool {
	return !HasPassed(failingFor, time.UnixMilli(r.failedAt.Load()), now)
}

// IsQueueIdle reports whether the queue has gone unused for long enough to free its memory, once the sale is over.
func (r *Sale) IsQueueIdle(now time.Time) bool {
	return now.Sub(time.UnixMilli(r.usedAt.Load())) > time.Hour
}

// IsGoingOn reports whether the sale is neither over nor erased.
func (r *Sale) IsGoingOn() bool {
	state := r.State()
	return !state.IsErased && !state.IsOver()
}

// IsAtRest reports whether the sale is erased, and its streams know.
func (r *Sale) IsAtRest() bool {
	return r.State().QueueKey == 0 && r.published.Load().status.State == Closed
}

// HasPassed reports whether a span lies between two times. It is also true after the clock has jumped back.
func HasPassed(span time.Duration, since, now time.Time) bool { return now.Sub(since).Abs() >= span }
