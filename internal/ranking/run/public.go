package run

import (
	"errors"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/ranking/count"
)

// PublicView is View for a caller without a token. It lacks each view of a region that has fewer than
// board.MinRegionBuyers buyers, so a list moves on to a longer window, or to all regions, as if nothing had sold
// there. A region without lists of its own is answered in the same way, so that no reply tells the two apart.
func (r *Run) PublicView(name, region string) (*BoardView, error) {
	boardView, err := r.View(name, region)
	if errors.Is(err, ErrUnrankedRegion) {
		boardView, err = r.View(name, "")
	}
	if err != nil {
		return nil, err
	}
	boardView.Request.Region = region
	boardView.isPublic = true
	return boardView, nil
}

// In returns the same board and region of another run, for the same caller.
func (s *BoardView) In(other *Run) (*BoardView, error) {
	if s.isPublic {
		return other.PublicView(s.Board.Name, s.Request.Region)
	}
	return other.View(s.Board.Name, s.Request.Region)
}

// Regions returns the regions that the board view's caller may know of, sorted.
func (s *BoardView) Regions() []string {
	if !s.isPublic {
		return s.Run.Regions
	}
	regions := map[string]bool{}
	for view := range s.ranked.standings {
		if view.Region != "" && view.Ago == 0 && s.ranked.isPublic(view) {
			regions[view.Region] = true
		}
	}
	return slices.Sorted(maps.Keys(regions))
}

// isPublic reports whether a caller without a token may read a view of a board. The run may be nil.
func (r *Run) isPublic(boardName string, view count.View) bool {
	if r == nil || r.boards[boardName] == nil {
		return false
	}
	return r.boards[boardName].isPublic(view)
}

func (b *rankedBoard) isPublic(view count.View) bool {
	return view.Region == "" || b.standingsIn(view).hasEnoughBuyers()
}
