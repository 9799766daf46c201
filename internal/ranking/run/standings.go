package run

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// standings is one view's products in rank order, as stored, and what is derived of them.
type standings struct {
	run                          *Run
	keys                         []key
	units, scoresLow, scoresHigh stored.Column
	// buyers is nil in a run of the format's version 1.
	buyers *stored.Column
	// An earlier view has no units and scores, but the movers from it to the main view.
	moverCount                                             int
	moverPositions, oldPlaces, oldScoresLow, oldScoresHigh stored.Column

	index       lazy[index]
	newReleases lazy[rank.CategoryLists]
	// movers holds numbers of movers, not positions.
	movers lazy[rank.CategoryLists]
}

// index finds a product's position, and a category's products.
type index struct {
	lists rank.CategoryLists
	// slots is open addressing over positions plus one.
	slots []uint32
}

func (r *Run) readStandings(sections *stored.Sections) *standings {
	s := &standings{run: r, keys: stored.Array[key](sections.Next())}
	totals := []*stored.Column{&s.units, &s.scoresLow, &s.scoresHigh}
	if stored.VersionOf(r.file.Bytes) > 1 {
		s.buyers = &stored.Column{}
		totals = append(totals, s.buyers)
	}
	stored.ReadColumns(sections.Next(), totals...)
	s.moverCount, _ = stored.ReadColumns(sections.Next(), &s.moverPositions, &s.oldPlaces, &s.oldScoresLow,
		&s.oldScoresHigh)
	s.index.derive = s.deriveIndex
	s.newReleases.derive = s.deriveNewReleases
	return s
}

func (s *standings) score(position int) count.Score {
	return count.Score{Hi: int64(s.scoresHigh.At(position)), Lo: s.scoresLow.At(position)}
}

// buyersAt returns a product's distinct buyers, as far as the board counts them.
func (s *standings) buyersAt(position int) int {
	if s.buyers == nil {
		return 0
	}
	return int(s.buyers.At(position))
}

// volumeUntilEnough adds up all products, and stops once they are enough to keep their list from falling back.
func (s *standings) volumeUntilEnough(fallback *board.Fallback) (volume rank.Volume) {
	if s == nil {
		return volume
	}
	for position := 0; position < len(s.keys) && !fallback.IsEnough(volume.Units, volume.TopUnits); position++ {
		volume.AddProduct(order.Units(s.units.At(position)))
	}
	return volume
}

func (s *standings) rankedProduct(position int) rank.RankedProduct {
	return rank.RankedProduct{Membership: s.run.Edition.Catalog.Membership(listedAs(s.keys[position]))}
}

func (s *standings) deriveIndex() *index {
	each := parallel.Each[struct{}]
	if s.run.hasNoReaders.Load() {
		each = parallel.EachInBackground
	}
	products := make([]rank.RankedProduct, len(s.keys))
	parallel.EachSpan(each, len(products), func(start, end int) {
		for position := start; position < end; position++ {
			products[position] = s.rankedProduct(position)
			if s.moverCount == 0 {
				products[position].Units = order.Units(s.units.At(position))
			}
		}
	})
	x := &index{}
	each(2, func(_ *struct{}, task int) {
		if task == 0 {
			x.lists = rank.ListAll(s.run.Edition.Catalog, products)
		} else if s.moverCount == 0 {
			x.slots = s.makeSlots()
		}
	})
	return x
}

func slotOf(k key, slots []uint32) int {
	return int(uint64(k) * 0x9e3779b97f4a7c15 >> (65 - bits.Len(uint(len(slots)))))
}

func (s *standings) makeSlots() []uint32 {
	slots := make([]uint32, 1<<bits.Len(uint(len(s.keys)*3/2+1)))
	for position, k := range s.keys {
		at := slotOf(k, slots)
		for slots[at] != 0 {
			at = (at + 1) & (len(slots) - 1)
		}
		slots[at] = uint32(position) + 1
	}
	return slots
}

// place returns a product's position plus one, or 0 if it is not ranked.
func (s *standings) place(k key) uint32 {
	if k == intern.NoRef {
		return 0
	}
	slots := s.index.get().slots
	at := slotOf(k, slots)
	for slots[at] != 0 && s.keys[slots[at]-1] != k {
		at = (at + 1) & (len(slots) - 1)
	}
	return slots[at]
}

// listSelection returns the category lists of some of the products, which hold places in the selection.
func (s *standings) listSelection(selection []uint32) *rank.CategoryLists {
	products := make([]rank.RankedProduct, len(selection))
	for i, position := range selection {
		products[i] = s.rankedProduct(int(position))
	}
	return new(rank.ListAll(s.run.Edition.Catalog, products))
}

func (s *standings) deriveNewReleases() *rank.CategoryLists {
	request := rank.Request{Catalog: s.run.Edition.Catalog, At: s.run.At}
	var recent []uint32
	for position, k := range s.keys {
		if request.IsNew(listedAs(k)) {
			recent = append(recent, uint32(position))
		}
	}
	result := s.listSelection(recent)
	for _, list := range result.Lists {
		for i, place := range list.Positions {
			list.Positions[i] = recent[place]
		}
	}
	return result
}

// linkMovers tells an earlier view of the one that its movers stand in.
func (s *standings) linkMovers(main *standings) {
	s.movers.derive = func() *rank.CategoryLists {
		selection := make([]uint32, s.moverCount)
		for i := range selection {
			selection[i] = uint32(s.moverPositions.At(i))
		}
		return main.listSelection(selection)
	}
}

// categoryList is safe on the nil standings of a view in which nothing is ranked.
func (s *standings) categoryList(category catalog.Category) *rank.CategoryList {
	if s == nil {
		return &rank.CategoryList{}
	}
	return s.index.get().lists.Of(category)
}

// scan is place for a run that is not worth indexing.
func (s *standings) scan(k key) int { return slices.Index(s.keys, k) + 1 }

// lazy is a value that is derived when first needed.
type lazy[T any] struct {
	derive func() *T
	value  atomic.Pointer[T]
	mutex  sync.Mutex
	isUsed atomic.Bool
}

func (l *lazy[T]) get() *T {
	if !l.isUsed.Load() {
		l.isUsed.Store(true)
	}
	return l.load()
}

func (l *lazy[T]) load() *T {
	if value := l.value.Load(); value != nil {
		return value
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	value := l.value.Load()
	if value == nil {
		value = l.derive()
		l.value.Store(value)
	}
	return value
}

func (l *lazy[T]) warmLike(other *lazy[T]) {
	if other.isUsed.Load() && l.derive != nil {
		l.load()
	}
}

func (l *lazy[T]) forget() { l.value.Store(nil) }
