package sale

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
)

// rereadEvery is how often an unreadable sale is tried again, so that it comes back once it is repaired.
const rereadEvery = 5 * time.Second

// loadSale reads a sale and its rules, and checks that they fit each other.
func loadSale(ctx context.Context, from *ledger.Ledger, id string) (*ledger.Sale, *Rules, error) {
	state, text, err := from.Load(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	rules, err := ParseRules(text)
	if err != nil {
		// Only the text is kept, since a refusal would blame the caller.
		return nil, nil, fmt.Errorf("the record of the sale's rules %w: %s", stored.ErrDamaged, err.Error())
	}
	if !slices.EqualFunc(state.Items, rules.Items, func(a ledger.Item, b SaleItem) bool { return a.SKU == b.SKU }) {
		return nil, nil, fmt.Errorf("the sale's record %w: its items are not those of its rules", stored.ErrDamaged)
	}
	return state, rules, nil
}

// isUnreadable reports whether an error from reading a sale is that sale's own, and not the whole store's.
func isUnreadable(err error) bool {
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
	return !isKnown || hasPassed(rereadEvery, triedAt, now)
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

// setAside stops serving a sale that cannot be read. It needs what it takes to replace the map of sales.
func (s *Service) setAside(id string, cause error) {
	if s.unreadable.add(id, s.now()) {
		s.logger.Error("a sale cannot be read, so it answers 503; restore a backup, or delete it with --force",
			"sale", id, "error", cause)
	}
	s.remove(id)
}

// rereadUnreadable is for a server without peers. With them, each refresh does it.
func (s *Service) rereadUnreadable(ctx context.Context) {
	ids := s.unreadable.ids()
	if s.hasPeers() || len(ids) == 0 || !s.defining.TryLock() {
		return
	}
	defer s.defining.Unlock()
	for _, id := range ids {
		if !s.unreadable.isDue(id, s.now()) {
			continue
		}
		state, rules, err := loadSale(ctx, s.ledger, id)
		switch {
		case err == nil:
			s.add(state, rules)
		case errors.Is(err, ledger.ErrUnknownSale):
			s.unreadable.remove(id)
		default:
			s.setAside(id, err)
		}
	}
}

// isBeyondRepair reports whether a sale cannot be ended in the usual way, since its record or its line is unreadable.
func (s *Service) isBeyondRepair(ctx context.Context, id string) bool {
	state, _, err := loadSale(ctx, s.ledger, id)
	if err != nil {
		return isUnreadable(err)
	}
	r := s.known(id)
	if r == nil || state.IsOver() {
		return false
	}
	_, err = s.book(ctx, r)
	return errors.Is(err, stored.ErrDamaged)
}

// discard deletes a sale that is beyond repair. It needs defining.
func (s *Service) discard(ctx context.Context, id string) error {
	if r := s.known(id); r != nil {
		r.editing.Lock()
		defer r.editing.Unlock()
	}
	err := s.ledger.Discard(ctx, id, func() error {
		keys, err := s.linesToDiscard(ctx, id)
		for i := 0; i < len(keys) && err == nil; i++ {
			err = s.stores.Intake.Delete(ctx, keys[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	s.logger.Warn("an unreadable sale is deleted", "sale", id)
	if !s.hasPeers() {
		s.remove(id)
		s.unreadable.remove(id)
	}
	return nil
}

// linesToDiscard returns the key of a sale's line. If the sale's record no longer tells, it is one that no other
// sale has. While a second record is damaged, that could be either's, so it stays until both sales are deleted.
func (s *Service) linesToDiscard(ctx context.Context, id string) ([]int64, error) {
	keys, err := s.stores.Intake.Journal().QueueKeys(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := s.stores.Ledger.Sales(ctx)
	if err != nil {
		return nil, err
	}
	var own []int64
	isUsed, isCertain := map[int64]bool{}, true
	for _, other := range ids {
		state, err := s.ledger.State(ctx, other)
		switch {
		case isUnreadable(err):
			isCertain = isCertain && other == id
		case err != nil:
			return nil, err
		case other == id:
			own = append(own, state.QueueKey)
		default:
			isUsed[state.QueueKey] = true
		}
	}
	if !isCertain {
		return own, nil
	}
	return slices.DeleteFunc(append(keys, own...), func(key int64) bool { return isUsed[key] }), nil
}
