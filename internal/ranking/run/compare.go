package run

import (
	"slices"
	"strings"
	"time"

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

// entryOf leaves out a mover's ranks.
func (o *ordering) entryOf(r row, place int) Entry {
	found := o.totalsOf(r)
	entry := Entry{ProductID: r.id(), Rank: place, Units: found.units, Score: found.score, Buyers: found.buyers}
	if o.isMovers {
		entry.Move.Gain = rank.GainOf(found.score, found.oldScore)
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
	for _, name := range r.BoardNames() {
		switch described := r.boards[name].manifest; {
		case described.Incomplete:
			c.Skipped[name] = "its window was still being rebuilt"
		case described.Withheld != "":
			c.Skipped[name] = "it has no lists"
		default:
			for _, region := range append([]string{""}, r.Regions...) {
				c.compareRegion(r, second, name, region)
			}
		}
	}
}

func (c *Comparison) compareRegion(r, second *Run, name, region string) {
	compare := func(where Difference, table tableName) {
		c.compareLists(where, listOfAll(r, table), listOfAll(second, table))
	}
	where := Difference{Board: name, Region: region, List: BestList, CategoryID: catalog.RootID}
	request := rank.Request{Board: r.boards[name].rules}
	steps := request.Steps(region)
	before := c.Differing
	compare(where, tableName{board: name, view: steps[0]})
	// A product whose count is wrong is named once, and not again as a mover.
	if c.Differing == before {
		where.List = MoversList
		compare(where, tableName{board: name, view: request.EarlierView(region), isMovers: true})
	}
	// The earlier versions of the format have only some products of the longer windows.
	if r.own().version < format.Version {
		return
	}
	where.List = FallbackList
	for _, view := range steps[1:] {
		where.Window = view.Window.String()
		compare(where, tableName{board: name, view: view})
	}
}

// wholeList is the list of all products of one ordering.
type wholeList struct {
	run      *Run
	name     tableName
	ordering *ordering
	rows     []row
}

func listOfAll(r *Run, name tableName) *wholeList {
	o := r.ordering(name)
	return &wholeList{run: r, name: name, ordering: o, rows: slices.Collect(o.rowsFrom(0))}
}

// entry returns what is at rank i+1.
func (l *wholeList) entry(i int) Entry {
	at := l.rows[i]
	entry := l.ordering.entryOf(at, i+1)
	if !l.name.isMovers {
		return entry
	}
	in := l.run.Edition.Catalog
	product := at.table.segment.productOf(at.key(), in)
	rankIn := func(ago time.Duration) int {
		name := tableName{board: l.name.board, view: l.name.view}
		name.view.Ago = ago
		o := l.run.ordering(name)
		if r, found := o.find(product, in, (*table).find); found {
			return o.overallRank(r)
		}
		return 0
	}
	entry.Move.OldRank = rankIn(l.name.view.Ago)
	entry.Move.NewRank = rankIn(0)
	return entry
}

// compareLists names the products whose figures differ.
// One of those moves many others, so ranks alone count only where there is none.
func (c *Comparison) compareLists(where Difference, list, second *wholeList) {
	start := 0
	before := c.Differing
	for start < min(len(list.rows), len(second.rows)) && list.entry(start) == second.entry(start) {
		start++
	}
	places := make(map[string]int, len(second.rows)-start)
	for i := start; i < len(second.rows); i++ {
		places[second.rows[i].id()] = i
	}
	var moved []Difference
	for i := start; i < len(list.rows); i++ {
		entry := list.entry(i)
		where.Run = &entry
		where.Second = nil
		if place, isThere := places[entry.ProductID]; isThere {
			where.Second = new(second.entry(place))
			delete(places, entry.ProductID)
		}
		if other := where.Second; other == nil || !other.hasFiguresOf(&entry) {
			c.Add(where)
		} else if *other != entry && len(moved) < MaxDifferences {
			moved = append(moved, where)
		}
	}
	for i := start; i < len(second.rows); i++ {
		if _, isLeft := places[second.rows[i].id()]; isLeft {
			where.Run = nil
			where.Second = new(second.entry(i))
			c.Add(where)
		}
	}
	c.Compared += len(list.rows) + len(places)
	if c.Differing == before {
		for _, difference := range moved {
			c.Add(difference)
		}
	}
}
