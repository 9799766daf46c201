package ranking

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/ranking/run"
)

// Served is a run that is ready to be read. The embedded run is as it was made, which is what checks and audits
// look at. Readers get their lists through Board.
type Served struct {
	*run.Run
	State  run.State
	byName map[string]*ServedBoard
	// heldBoards are those that have failed a check in a newer run, which has not gone live. They are sorted.
	heldBoards []string
}

// ServedBoard says where one board's lists are read from.
type ServedBoard struct {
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

// Board returns a board, or nil if there is no such board. An empty name is as for run.Run.Sheet.
func (s *Served) Board(name string) *ServedBoard {
	if board := s.byName[name]; board != nil || name != "" {
		return board
	}
	return s.byName[s.DefaultBoard()]
}

// serve opens a run, and the others that its boards need.
func (s *Service) serve(record *run.Record) (*Served, error) {
	opened, err := s.openRun(record.ID)
	if err != nil {
		return nil, err
	}
	served := &Served{Run: opened, State: record.State, byName: map[string]*ServedBoard{}}
	for _, name := range record.BoardNames() {
		served.byName[name], err = s.serveBoard(record, name)
		if err != nil {
			return nil, err
		}
	}
	return served.without(s.hidden.products.Load())
}

func (s *Service) serveBoard(record *run.Record, name string) (_ *ServedBoard, err error) {
	source := record.SourceOf(name)
	board := &ServedBoard{Name: name, IsHeld: source.Run != record.ID}
	board.Source, err = s.openIfSound(source.Run)
	if err != nil {
		return nil, err
	}
	if board.Source == nil {
		board.Fault = cmp.Or(record.FaultOf(name), "the file of its lists is damaged")
	} else if withheld := board.Source.Board(name).Withheld; withheld != "" {
		board.Source, board.Fault = nil, withheld
	}
	board.Earlier, err = s.openIfSound(source.Compare)
	return board, err
}

// openIfSound returns nil for an empty id or a damaged run. One board's lists, or its changes of rank, are not worth
// the loss of all the rest.
func (s *Service) openIfSound(id string) (*run.Run, error) {
	if id == "" {
		return nil, nil
	}
	opened, err := s.openRun(id)
	if IsLoss(err) {
		return nil, nil
	}
	return opened, err
}

// without returns a copy whose boards leave out the given products, and no others.
func (s *Served) without(hidden *run.Hidden) (_ *Served, err error) {
	next := *s
	next.byName = make(map[string]*ServedBoard, len(s.byName))
	for name, old := range s.byName {
		board := *old
		if board.Source != nil {
			board.Visible, err = board.Source.Without(hidden)
			if err != nil {
				return nil, err
			}
		}
		next.byName[name] = &board
	}
	return &next, nil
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

// warm derives what readers have asked of the previous run, which may be nil.
func (s *Served) warm(previous *Served) {
	for name, board := range s.byName {
		old := &ServedBoard{}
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

// oldestSource returns the run that the oldest lists come from.
func (s *Served) oldestSource() *run.Run {
	oldest := s.Run
	for _, board := range s.byName {
		if board.Source != nil && board.Source.Created < oldest.Created {
			oldest = board.Source
		}
	}
	return oldest
}
