package queue

import (
	"encoding/hex"

	"github.com/brisk/brisk/internal/sale/draw"
)

// ClosedList is the entries that take part in the draw. It does not change.
type ClosedList struct {
	List   draw.List
	SHA256 string
	// listed is the list's own copy of the entries, so that it can be read without the lock.
	listed []listed
	// made is how many entries there had been at the closing.
	made int
}

type listed struct {
	id    EntryID
	index uint32
	item  uint16
	tier  uint8
}

// Drawn is the outcome of the draw.
type Drawn struct {
	draw.Summary
	List draw.List
}

// lottery is what a record of the draw comes to, before that is in the state.
type lottery struct {
	closed *ClosedList
	// drawn is nil if the list is only closed. order has the list's indexes, the first in line first.
	drawn *Drawn
	order []uint32
}

// ClosedList returns nil while entries still take part in the draw.
func (s *State) ClosedList() *ClosedList {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.closed
}

// Drawn returns nil before the draw.
func (s *State) Drawn() *Drawn {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.drawn
}

// awaits reports whether a record of the draw is the next step. A list that was closed for a beacon takes no Draw.
func (s *State) awaits(record *Record) bool {
	if record.Kind == BeaconDraw {
		return s.closed != nil && s.drawn == nil
	}
	return s.closed == nil
}

// prepareDraw returns nil for a record that changes nothing.
func (s *State) prepareDraw(record *Record) *lottery {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if !s.awaits(record) {
		return nil
	}
	made := &lottery{closed: s.closed}
	if made.closed == nil {
		made.closed = s.closeList(record.SKUs)
	}
	if record.Kind == CloseList {
		return made
	}
	list := made.closed.List
	summary := draw.Summary{
		Seed:       hex.EncodeToString(record.Seed),
		SeedSHA256: draw.SeedSHA256(record.Seed),
		ListSHA256: made.closed.SHA256,
	}
	key := record.Seed
	if record.Kind == BeaconDraw {
		summary.Beacon = new(draw.DrandName)
		summary.Drand = record.Drand
		key, _ = hex.DecodeString(record.Drand.Randomness) // the server has encoded it
	}
	made.order = list.Order(key, summary.ListSHA256)
	summary.OrderSHA256 = list.Sorted(made.order).SHA256()
	made.drawn = &Drawn{Summary: summary, List: list}
	return made
}

func (s *State) closeList(skus []string) *ClosedList {
	all := make([]listed, 0, len(s.devices))
	for i := range s.entries {
		if e := &s.entries[i]; !e.hasLeft {
			all = append(all, listed{id: e.id, index: uint32(i), item: e.item, tier: e.tier})
		}
	}
	list := draw.List{Len: len(all), At: func(i int) draw.Entry {
		return draw.Entry{ID: all[i].id.String(), SKU: skus[all[i].item], Tier: int(all[i].tier)}
	}}
	return &ClosedList{List: list, SHA256: list.SHA256(), listed: all, made: len(s.entries)}
}

func (s *State) draw(made *lottery) {
	s.closed = made.closed
	s.drawn = made.drawn
	if made.drawn == nil {
		return
	}
	for _, i := range made.order {
		index := made.closed.listed[i].index
		s.enqueue(index)
		// One who has left since the closing keeps a position, so that all others are as the record has them.
		if e := &s.entries[index]; e.hasLeft {
			s.queues[e.item].withdraw(e.position, e.quantity)
		}
	}
	for index := made.closed.made; index < len(s.entries); index++ {
		if !s.entries[index].hasLeft {
			s.enqueue(uint32(index))
		}
	}
}
