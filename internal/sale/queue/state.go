package queue

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
)

// State is a sale's shoppers and the queues of its items. It is safe for concurrent use.
// Its arrays have no pointers, so that millions of entries cost the garbage collector nothing.
type State struct {
	mutex    sync.RWMutex
	accounts intern.Table
	// shoppers are indexed by the numbers of their accounts.
	shoppers []shopper
	// entries are all that were ever made, in order of arrival.
	entries []entry
	// devices are those of the entries that have not left.
	devices map[Device]struct{}
	// queues are indexed by item. They are empty until the draw.
	queues   []itemQueue
	closed   *ClosedList
	drawn    *Drawn
	isSealed bool
}

// unknown stands for the number of an account that has no record.
const unknown = -1

type shopper struct {
	// entry is the index of the newest entry plus 1, or 0 for none.
	entry   uint32
	score   uint8
	changes uint8
}

type entry struct {
	id       EntryID
	device   Device
	shopper  uint32
	position uint32
	item     uint16
	quantity uint16
	tier     uint8
	hasLeft  bool
	isLate   bool
}

// Shopper is how an account stands. The zero value is an account that the sale does not know.
type Shopper struct {
	IsAdmitted bool
	HasEntered bool
	HasLeft    bool
	// Entry is the record that would make the shopper's newest entry as it now is.
	// Its Account and Score are set even without an entry.
	Entry Record
	// Position is 0 before the draw.
	Position int
	// IsLate is set if the entry came after the list for the draw was closed.
	IsLate bool
	// Changes counts how often the account has entered or changed its entry.
	Changes int
}

// IsQueued reports whether the shopper has entered, and has not left.
func (s *Shopper) IsQueued() bool { return s.HasEntered && !s.HasLeft }

// NewState returns the state of an empty journal.
func NewState() *State { return &State{devices: map[Device]struct{}{}} }

// Find returns how an account stands.
func (s *State) Find(account string) Shopper {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.describe(s.number(account))
}

func (s *State) number(account string) int {
	if number, found := s.accounts.Find(account, intern.HashOf(account)); found {
		return int(number)
	}
	return unknown
}

func (s *State) describe(number int) Shopper {
	if number == unknown {
		return Shopper{}
	}
	kept := s.shoppers[number]
	described := Shopper{
		IsAdmitted: true,
		Entry:      Record{Kind: Enter, Account: s.accounts.At(uint32(number)), Score: kept.score},
	}
	if kept.entry == 0 {
		return described
	}
	e := &s.entries[kept.entry-1]
	described.HasEntered = true
	described.HasLeft = e.hasLeft
	described.Position = int(e.position)
	described.IsLate = e.isLate
	described.Changes = int(kept.changes)
	described.Entry.ID = e.id
	described.Entry.Device = e.device
	described.Entry.Item = e.item
	described.Entry.Quantity = e.quantity
	described.Entry.Tier = e.tier
	return described
}

// IsUsed reports whether an entry has claimed the device.
func (s *State) IsUsed(device Device) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	_, isUsed := s.devices[device]
	return isUsed
}

// IsSealed reports whether the queue takes nothing more.
func (s *State) IsSealed() bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.isSealed
}

// Counts are a queue's sizes.
type Counts struct {
	// Passes counts the accounts that have had one.
	Passes int
	// Entries counts those that have not left.
	Entries int
	// Made counts all the entries that there have been.
	Made int
}

// Counts returns the queue's sizes.
func (s *State) Counts() Counts {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return Counts{Passes: len(s.shoppers), Entries: len(s.devices), Made: len(s.entries)}
}

func (s *State) queueOf(item int) *itemQueue {
	if item >= len(s.queues) {
		return &itemQueue{}
	}
	return &s.queues[item]
}

// Len returns the last position of an item's queue.
func (s *State) Len(item int) int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return len(s.queueOf(item).entries)
}

// Waiting returns, for each item, how many shoppers have not left and not yet had their turn.
// served has the last position of each item's queue that has had it.
func (s *State) Waiting(served []int) []int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	waiting := make([]int, len(served))
	for i := range s.entries {
		e := &s.entries[i]
		if !e.hasLeft && int(e.item) < len(served) && (e.position == 0 || int(e.position) > served[e.item]) {
			waiting[e.item]++
		}
	}
	return waiting
}

// Wanted returns the units that an item's queue asks for, after one position and up to another.
func (s *State) Wanted(item, after, through int) int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	q := s.queueOf(item)
	return max(q.unitsThrough(through)-q.unitsThrough(after), 0)
}

// HasSmaller reports whether an entry after a position asks for at most so many units. It may have left since.
func (s *State) HasSmaller(item, after, units int) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	last := s.queueOf(item).lastWanting
	return slices.ContainsFunc(last[:min(units+1, len(last))], func(position int) bool { return position > after })
}

// Next returns the first shopper after a position who has not left.
func (s *State) Next(item, after int) (_ Shopper, found bool) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	entries := s.queueOf(item).entries
	for ; after < len(entries); after++ {
		if e := &s.entries[entries[after]]; !e.hasLeft {
			return s.describe(int(e.shopper)), true
		}
	}
	return Shopper{}, false
}
