package queue

import (
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/sale/draw"
)

// Book is a sale's shoppers and lines, in arrays without pointers. It is safe for concurrent use.
type Book struct {
	mutex    sync.RWMutex
	accounts intern.Table
	// shoppers go by the numbers of accounts.
	shoppers []shopper
	entries  []entry
	// devices are those of the entries that stand.
	devices map[Device]struct{}
	queues  []queue
	drawn   *Drawn

	isSealed bool
}

type shopper struct {
	// entry is the newest one's index plus 1, or 0.
	entry          uint32
	score, changes uint8
}

type entry struct {
	id                EntryID
	device            Device
	shopper, position uint32
	item, quantity    uint16
	tier              uint8
	hasLeft           bool
}

// Drawn is the outcome of the marker.
type Drawn struct {
	draw.Summary
	List draw.List
}

// Shopper is how an account stands. The zero value is one that the sale does not know.
type Shopper struct {
	IsAdmitted, HasEntered, HasLeft bool
	// Entry is the act that would make the shopper's newest entry as it now is. Its Account and Score are always set.
	Entry Act
	// Position is 0 before the draw.
	Position int
}

// IsInLine reports whether the shopper has an entry that stands.
func (s *Shopper) IsInLine() bool { return s.HasEntered && !s.HasLeft }

// NewBook returns the book of an empty journal.
func NewBook() *Book { return &Book{devices: map[Device]struct{}{}} }

// Find returns how an account stands.
func (b *Book) Find(account string) Shopper {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return b.describe(b.number(account))
}

// number returns -1 for an unknown account.
func (b *Book) number(account string) int {
	if number, found := b.accounts.Find(account, intern.HashOf(account)); found {
		return int(number)
	}
	return -1
}

func (b *Book) describe(number int) Shopper {
	if number < 0 {
		return Shopper{}
	}
	s := b.shoppers[number]
	described := Shopper{IsAdmitted: true, Entry: Act{Kind: Enter, Account: b.accounts.At(uint32(number)), Score: s.score}}
	if s.entry > 0 {
		e, act := &b.entries[s.entry-1], &described.Entry
		described.HasEntered, described.HasLeft, described.Position = true, e.hasLeft, int(e.position)
		act.ID, act.Device, act.Item, act.Quantity, act.Tier = e.id, e.device, e.item, e.quantity, e.tier
	}
	return described
}

// IsUsed reports whether an entry has claimed the device.
func (b *Book) IsUsed(device Device) bool {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	_, isUsed := b.devices[device]
	return isUsed
}

// Drawn returns nil before the marker.
func (b *Book) Drawn() *Drawn {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return b.drawn
}

// IsSealed reports whether the line takes nothing more.
func (b *Book) IsSealed() bool {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return b.isSealed
}

// Counts are a book's sizes.
type Counts struct {
	// Entries are those that stand, and Made all that there have been.
	Passes, Entries, Made int
}

// Counts returns the book's sizes.
func (b *Book) Counts() Counts {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return Counts{len(b.shoppers), len(b.devices), len(b.entries)}
}

func (b *Book) queue(item int) *queue {
	if item >= len(b.queues) {
		return &queue{}
	}
	return &b.queues[item]
}

// Len returns the last position of an item's line.
func (b *Book) Len(item int) int {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return len(b.queue(item).entries)
}

// Wanted returns the units that an item's line asks for, after one position and up to another.
func (b *Book) Wanted(item, after, through int) int {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	return max(b.queue(item).unitsThrough(through)-b.queue(item).unitsThrough(after), 0)
}

// Next returns the first shopper after a position who has not left.
func (b *Book) Next(item, after int) (_ Shopper, found bool) {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	for entries := b.queue(item).entries; after < len(entries); after++ {
		if e := &b.entries[entries[after]]; !e.hasLeft {
			return b.describe(int(e.shopper)), true
		}
	}
	return Shopper{}, false
}
