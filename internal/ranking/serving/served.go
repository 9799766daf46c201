package serving

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Board says where one board's lists are read from.
type Board struct {
	Name string
	// Source has the lists. It is an earlier run if the board has failed a check, and nil if there is none to serve.
	Source *run.Run
	// Visible is Source without the products that have been hidden since it was made.
	Visible *run.Run
	// Earlier is the run that changes of rank are measured against, or nil.
	Earlier *run.Run
	// IsHeld is set where newer lists have failed a check.
	IsHeld bool
	// Fault says why Source is nil.
	Fault string
}

// Board returns a board, or nil if there is no such board. An empty name is as for run.Run.View.
func (s *Served) Board(name string) *Board {
	if board := s.byName[name]; board != nil || name != "" {
		return board
	}
	return s.byName[s.DefaultBoard()]
}

// without returns a copy whose boards leave out the given products, and no others.
func (s *Served) without(hidden *run.Hidden) *Served {
	next := *s
	next.byName = make(map[string]*Board, len(s.byName))
	for name, old := range s.byName {
		board := *old
		if board.Source != nil {
			board.Visible = board.Source.Without(hidden)
		}
		next.byName[name] = &board
	}
	return &next
}

// markHeld needs a run that nobody reads yet.
func (s *Served) markHeld(boards []string) {
	s.heldBoards = boards
	for _, name := range boards {
		if board := s.byName[name]; board != nil {
			board.IsHeld = true
		}
	}
}

// Warm derives what readers have asked of the previous run, which may be nil.
func (s *Served) Warm(previous *Served) {
	for name, board := range s.byName {
		old := &Board{}
		if previous != nil && previous.byName[name] != nil {
			old = previous.byName[name]
		}
		if board.Visible != nil {
			board.Visible.Warm(old.Visible)
		}
		if board.Earlier != nil {
			board.Earlier.Warm(old.Earlier)
		}
	}
}

// runs returns all that s reads from.
func (s *Served) runs() []*run.Run {
	runs := []*run.Run{s.Run}
	for _, board := range s.byName {
		for _, other := range []*run.Run{board.Source, board.Earlier} {
			if other != nil && !slices.Contains(runs, other) {
				runs = append(runs, other)
			}
		}
	}
	return runs
}

// OldestSource returns the run that the oldest lists come from.
func (s *Served) OldestSource() *run.Run {
	oldest := s.Run
	for _, board := range s.byName {
		if board.Source != nil && board.Source.Created < oldest.Created {
			oldest = board.Source
		}
	}
	return oldest
}

// Served is a run that is ready to be read. The embedded run is as it was made, which is what checks and audits
// look at. Readers get their lists through Board.
//
// The manifest and the boards' fields are ordinary memory. Lists, products and categories lie in mapped files, and may
// be read only while a scope holds the run.
type Served struct {
	*run.Run
	State run.State
	// Generation, in a live run, is higher than in any before it.
	Generation int64
	byName     map[string]*Board
	// heldBoards are those that have failed a check in a newer run, which has not gone live. They are sorted.
	heldBoards []string
	references *refcount.Count
}

// TryRetain keeps the run readable until the scope is released. It reports false if the run has been closed.
func (s *Served) TryRetain(scope *refcount.Scope) bool { return scope.TryRetain(s.references) }

// openServed opens a run, and the others that its boards need.
func (c *runCache) openServed(record *run.Record, scope *refcount.Scope) (_ *Served, err error) {
	var runs refcount.Scope
	defer scope.Adopt(&runs)
	served := &Served{State: record.State, byName: map[string]*Board{}}
	served.Run, err = c.open(record.ID, &runs)
	if err != nil {
		return nil, err
	}
	for _, name := range record.BoardNames() {
		served.byName[name], err = c.openBoard(record, name, &runs)
		if err != nil {
			return nil, err
		}
	}
	served.references = runs.Share()
	return served, nil
}

func (c *runCache) openBoard(record *run.Record, name string, scope *refcount.Scope) (_ *Board, err error) {
	source := record.SourceOf(name)
	board := &Board{Name: name, IsHeld: source.Run != record.ID}
	board.Source, err = c.openIfSound(source.Run, scope)
	if err != nil {
		return nil, err
	}
	if board.Source == nil {
		board.Fault = cmp.Or(record.FaultOf(name), "the file of its lists is damaged")
	} else if withheld := board.Source.Board(name).Withheld; withheld != "" {
		board.Source = nil
		board.Fault = withheld
	}
	board.Earlier, err = c.openIfSound(source.Compare, scope)
	return board, err
}

// Bought returns how many people have bought a product in the past month, rounded down to a step, or 0 if a badge is
// not to say.
func (s *Served) Bought(productID string, rules run.BadgeRules) int {
	if rules.MinBought == 0 {
		return 0
	}
	for name, board := range s.byName {
		if board.Visible == nil {
			continue
		}
		if view, err := board.Visible.View(name, ""); err == nil && view.Board.CountsBought {
			return view.Bought(board.Visible.Find(productID), rules.MinBought)
		}
	}
	return 0
}
