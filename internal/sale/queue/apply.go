package queue

import (
	"time"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/refusal"
)

// Limits of one sale. A replay applies them too, so a change needs a new format version.
const (
	MaxShoppers = 5_000_000
	maxEntries  = 2 * MaxShoppers
	// MaxChanges bounds how often an account may enter or change its entry.
	MaxChanges = 50
)

// ErrDeviceUsed is the refusal of a second account on one device.
var ErrDeviceUsed = refusal.New(refusal.DeviceUsed,
	"another account has entered from this device; sign in to that account, or use a device of your own")

// ErrRulesChanged is the refusal of what comes for a queue that its sale has replaced.
var ErrRulesChanged = refusal.After(time.Second, refusal.Unavailable, "the sale's rules have just changed; try again")

// Check returns the shopper as they stand, and whether a record would change anything, or else its refusal.
func (s *State) Check(record *Record) (_ Shopper, changes bool, _ error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	number := s.number(record.Account)
	changes, err := s.decide(record, number)
	return s.describe(number), changes, err
}

// Apply carries out a record that is in the journal, and returns the shopper as they then stand.
// Records are applied one at a time.
func (s *State) Apply(record *Record) (Shopper, error) {
	var made *lottery
	if record.IsOfDraw() {
		// Hashing and sorting half a million entries takes too long to keep readers out for.
		made = s.prepareDraw(record)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	number := s.number(record.Account)
	changes, err := s.decide(record, number)
	if !changes {
		return s.describe(number), err
	}
	switch record.Kind {
	case Seal:
		s.isSealed = true
	case Draw, CloseList, BeaconDraw:
		s.draw(made)
	case Leave:
		s.leave(s.activeEntry(number))
	case Admit:
		number = s.admit(record)
	case Enter, Join:
		if number == unknown {
			number = s.admit(record)
		}
		s.enter(record, number)
	}
	return s.describe(number), nil
}

// decide reports whether a record changes anything. number is that of its account.
func (s *State) decide(record *Record, number int) (changes bool, _ error) {
	switch {
	case record.Kind == Seal:
		return !s.isSealed && len(s.entries) == 0, nil
	case s.isSealed:
		return false, ErrRulesChanged
	case record.IsOfDraw():
		return s.awaits(record), nil
	case record.Kind == Join && number != unknown && s.shoppers[number].entry > 0:
		return false, nil
	}
	active := s.activeEntry(number)
	switch {
	case record.Kind == Leave:
		return active != nil, nil
	case record.Kind == Admit && number != unknown:
		return false, nil
	case active != nil && (s.closed != nil || active.item == record.Item && active.quantity == record.Quantity):
		return false, nil
	case number == unknown && len(s.shoppers) >= MaxShoppers, active == nil && len(s.entries) >= maxEntries:
		return false, refusal.New(refusal.OverLimit,
			"the sale is full: it has reached the limit of %d shoppers or %d entries", MaxShoppers, maxEntries)
	case number != unknown && s.shoppers[number].changes >= MaxChanges:
		return false, refusal.New(refusal.TooManyChanges,
			"the account has entered or changed its entry %d times, which is the limit", MaxChanges)
	}
	if _, isUsed := s.devices[record.Device]; isUsed && record.Kind != Admit && active == nil {
		return false, ErrDeviceUsed
	}
	return true, nil
}

// activeEntry returns a shopper's entry, or nil if they have none or have left.
func (s *State) activeEntry(number int) *entry {
	if number == unknown || s.shoppers[number].entry == 0 {
		return nil
	}
	newest := &s.entries[s.shoppers[number].entry-1]
	if newest.hasLeft {
		return nil
	}
	return newest
}

// admit adds an account, and returns its number.
func (s *State) admit(record *Record) int {
	s.accounts.Add(record.Account, intern.HashOf(record.Account))
	s.shoppers = append(s.shoppers, shopper{score: record.Score})
	return len(s.shoppers) - 1
}

func (s *State) enter(record *Record, number int) {
	s.shoppers[number].changes++
	if active := s.activeEntry(number); active != nil {
		active.item = record.Item
		active.quantity = record.Quantity
		return
	}
	s.entries = append(s.entries, entry{
		id:       record.ID,
		device:   record.Device,
		shopper:  uint32(number),
		item:     record.Item,
		quantity: record.Quantity,
		tier:     record.Tier,
		isLate:   s.closed != nil,
	})
	s.shoppers[number].entry = uint32(len(s.entries))
	s.devices[record.Device] = struct{}{}
	if s.drawn != nil {
		s.enqueue(uint32(len(s.entries) - 1))
	}
}

// enqueue gives an entry the next position in its item's queue.
func (s *State) enqueue(index uint32) {
	e := &s.entries[index]
	for len(s.queues) <= int(e.item) {
		s.queues = append(s.queues, itemQueue{})
	}
	e.position = s.queues[e.item].push(index, e.quantity)
}

func (s *State) leave(e *entry) {
	e.hasLeft = true
	delete(s.devices, e.device)
	if e.position > 0 {
		s.queues[e.item].withdraw(e.position, e.quantity)
	}
}
