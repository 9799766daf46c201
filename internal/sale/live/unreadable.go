package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

// rereadEvery is how often an unreadable sale is tried again, so that it comes back once it is repaired.
const rereadEvery = 5 * time.Second

// LoadSale reads a sale and its rules, and checks that they fit each other.
func LoadSale(ctx context.Context, from *ledger.Ledger, id string) (*ledger.Sale, *rule.Rules, error) {
	state, text, err := from.Load(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	rules, err := rule.Parse(text)
	if err != nil {
		// Only the text is kept, since a refusal would blame the caller.
		return nil, nil, fmt.Errorf("the record of the sale's rules %w: %s", stored.ErrDamaged, err.Error())
	}
	if !slices.EqualFunc(state.Items, rules.Items, func(a ledger.Item, b rule.SaleItem) bool { return a.SKU == b.SKU }) {
		return nil, nil, fmt.Errorf("the sale's record %w: its items are not those of its rules", stored.ErrDamaged)
	}
	return state, rules, nil
}

// IsUnreadable reports whether an error from reading a sale is that sale's own, and not the whole store's.
func IsUnreadable(err error) bool {
	isPassing := errors.Is(err, stored.ErrUnreachable) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	return err != nil && refusal.CodeOf(err) == "" && !isPassing
}

// unreadableSales are those that are stored, but cannot be loaded. The zero value is ready.
type unreadableSales struct {
	mutex   sync.Mutex
	triedAt map[string]time.Time
}

// add reports whether the sale is new to the set.
func (u *unreadableSales) add(id string, now time.Time) bool {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.triedAt == nil {
		u.triedAt = map[string]time.Time{}
	}
	_, isKnown := u.triedAt[id]
	u.triedAt[id] = now
	return !isKnown
}

func (u *unreadableSales) remove(id string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	delete(u.triedAt, id)
}

func (u *unreadableSales) ids() []string {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	return slices.Sorted(maps.Keys(u.triedAt))
}

// isDue reports whether it is time to try to read a sale. It always is for one that is not in the set.
func (u *unreadableSales) isDue(id string, now time.Time) bool {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	triedAt, isKnown := u.triedAt[id]
	return !isKnown || HasPassed(rereadEvery, triedAt, now)
}

// check refuses a sale that is in the set. Its code is Unavailable, so that no payment is taken for refused.
func (u *unreadableSales) check(id string) error {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if _, isKnown := u.triedAt[id]; !isKnown {
		return nil
	}
	return refusal.After(rereadEvery, refusal.Unavailable,
		"the stored data of sale %s cannot be read, and the server's log says why; "+
			"restore a backup, or delete the sale with force", id)
}

// CheckReadable refuses a sale that is stored, but cannot be loaded.
func (s *Sales) CheckReadable(id string) error { return s.unreadable.check(id) }

// UnreadableIDs returns the ids of those sales, sorted.
func (s *Sales) UnreadableIDs() []string { return s.unreadable.ids() }
