package run

import (
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// MaxDifferences is how many a Comparison names.
const MaxDifferences = 10_000

// The lists that a Difference may be in. Fallback is the ranking over a fallback window.
const (
	BestList     = "best"
	FallbackList = "fallback"
	MoversList   = "movers"
	NewList      = "new"
)

// Comparison is how a run differs from a second count.
type Comparison struct {
	// Compared counts the entries of either, and Differing those that the two do not agree on.
	Compared    int          `json:"compared"`
	Differing   int          `json:"differing"`
	Differences []Difference `json:"differences"`
	// Skipped names the boards that could not be compared, and why.
	Skipped map[string]string `json:"skipped"`
	// unequal has the boards with a difference.
	unequal map[string]bool
}

// Difference is one entry as the run has it, and as the second count does. Either is nil where it is not there.
type Difference struct {
	Board, Region, List, CategoryID string
	// Window tells the rankings over several fallback windows apart. It is empty in any other list.
	Window      string
	Run, Second *Entry
}

// Entry is a product in a list.
type Entry struct {
	ProductID string
	Rank      int
	Units     order.Units
	Score     count.Score
	// Buyers counts distinct buyers as far as the board needs them, or is 0.
	Buyers int
	// Move is set in a list of movers.
	Move rank.Move
}

// Entry returns what is at rank i+1.
func (l *List) Entry(i int) Entry {
	item := l.Item(i)
	entry := Entry{
		ProductID: item.ID,
		Rank:      i + 1,
		Units:     item.Units,
		Score:     item.Score,
		Buyers:    l.standings.buyersAt(l.position(i)),
	}
	if l.earlier != nil {
		entry.Move = l.Move(i)
	}
	return entry
}

func (e *Entry) hasFiguresOf(other *Entry) bool {
	return e.Units == other.Units && e.Score == other.Score && e.Buyers == other.Buyers && e.Move.Gain == other.Move.Gain
}

// Add counts a difference.
func (c *Comparison) Add(d Difference) {
	c.Differing++
	if c.unequal == nil {
		c.unequal = map[string]bool{}
	}
	c.unequal[d.Board] = true
	if len(c.Differences) == MaxDifferences {
		return
	}
	for _, entry := range []*Entry{d.Run, d.Second} {
		if entry != nil {
			entry.ProductID = strings.Clone(entry.ProductID)
		}
	}
	d.CategoryID = strings.Clone(d.CategoryID)
	c.Differences = append(c.Differences, d)
}

// IsEqual reports whether a board has been compared, and has no difference so far.
func (c *Comparison) IsEqual(board string) bool { return !c.unequal[board] && c.Skipped[board] == "" }

// Compare compares all that two runs of one manifest and catalog have stored. Every category's list follows from that.
func (c *Comparison) Compare(r, second *Run) {
	c.Skipped = map[string]string{}
	var thin rank.ThinCategories
	for _, name := range r.BoardNames() {
		b := r.boards[name]
		other := second.boards[name]
		if b.manifest.Incomplete {
			c.Skipped[name] = "its window was still being rebuilt"
			continue
		}
		if b.manifest.Withheld != "" {
			c.Skipped[name] = "it has no lists"
			continue
		}
		for _, region := range append([]string{""}, r.Regions...) {
			request := &rank.Request{Board: b.rules, Catalog: r.Edition.Catalog, Region: region}
			c.compareOwnWindow(request, b, other)
			c.compareFallbacks(request, b, other, &thin)
		}
	}
}

func (c *Comparison) compareOwnWindow(request *rank.Request, b, other *rankedBoard) {
	where := Difference{Board: b.manifest.Name, Region: request.Region, List: BestList, CategoryID: catalog.RootID}
	main := request.MainView(request.Region)
	earlier := request.EarlierView(request.Region)
	before := c.Differing
	c.compareLists(where, b.views[main].all(nil), other.views[main].all(nil))
	// A product whose count is wrong is named once, and not again as a mover.
	if c.Differing == before {
		where.List = MoversList
		c.compareLists(where, b.views[main].moversFrom(b.views[earlier]),
			other.views[main].moversFrom(other.views[earlier]))
	}
}

// compareFallbacks compares the products that some list takes from a longer window, since a run need not store others.
func (c *Comparison) compareFallbacks(request *rank.Request, b, other *rankedBoard, thin *rank.ThinCategories) {
	where := Difference{Board: b.manifest.Name, Region: request.Region, List: FallbackList, CategoryID: catalog.RootID}
	steps := request.Steps(request.Region)
	thin.Reset(request)
	for i, view := range steps[1:] {
		if shorter := b.views[steps[i]]; shorter != nil {
			for position := range shorter.keys {
				thin.Add(shorter.rankedProduct(position).Membership, order.Units(shorter.units.At(position)))
			}
		}
		thin.EndStep()
		where.Window = view.Window.String()
		c.compareLists(where, b.views[view].all(thin), other.views[view].all(thin))
	}
}

// all returns the list of all products without deriving anything, or of those that only needs if it is not nil.
func (s *standings) all(only *rank.ThinCategories) List {
	if s == nil {
		return List{}
	}
	list := List{standings: s, positions: make([]uint32, 0, len(s.keys))}
	for position := range s.keys {
		if only == nil || only.Needs(s.rankedProduct(position).Membership) {
			list.positions = append(list.positions, uint32(position))
		}
	}
	return list
}

func (s *standings) moversFrom(earlier *standings) List {
	if earlier == nil {
		return List{}
	}
	return List{standings: s, earlier: earlier, positions: earlier.movers.load().Of(catalog.Root).Positions}
}

// compareLists names the products whose figures differ.
// One of those moves many others, so ranks alone count only where there is none.
func (c *Comparison) compareLists(where Difference, list, second List) {
	start := 0
	before := c.Differing
	for start < min(list.Len(), second.Len()) && list.Entry(start) == second.Entry(start) {
		start++
	}
	places := make(map[string]int, second.Len()-start)
	for i := start; i < second.Len(); i++ {
		places[second.Item(i).ID] = i
	}
	var moved []Difference
	for i := start; i < list.Len(); i++ {
		entry := list.Entry(i)
		where.Run = &entry
		where.Second = nil
		if place, isThere := places[entry.ProductID]; isThere {
			where.Second = new(second.Entry(place))
			delete(places, entry.ProductID)
		}
		if other := where.Second; other == nil || !other.hasFiguresOf(&entry) {
			c.Add(where)
		} else if *other != entry && len(moved) < MaxDifferences {
			moved = append(moved, where)
		}
	}
	for i := start; i < second.Len(); i++ {
		if _, isLeft := places[second.Item(i).ID]; isLeft {
			where.Run = nil
			where.Second = new(second.Entry(i))
			c.Add(where)
		}
	}
	c.Compared += list.Len() + len(places)
	if c.Differing == before {
		for _, difference := range moved {
			c.Add(difference)
		}
	}
}
