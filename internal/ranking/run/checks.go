package run

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// The names of the checks.
const (
	CoverageCheck   = "coverage"
	LengthsCheck    = "lengths"
	CurrenciesCheck = "currencies"
	ShiftCheck      = "shift"
	PinCheck        = "pin"
	// DraftCheck always fails, and BatchCheck compares a batch job's lists with those that its totals give.
	DraftCheck = "draft"
	BatchCheck = "batch"
	// OrderCheck keeps a job's result from replacing a later run.
	OrderCheck = "order"
)

// Check is the outcome of one check.
type Check struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail,omitempty"`
	// Board is empty where the outcome is of the whole run.
	Board string `json:"board,omitempty"`
}

// FailedBy returns a check that one board has failed.
func FailedBy(board, name, fault string) Check {
	return Check{Name: name, Board: board, Detail: fmt.Sprintf("board %q: %s", board, fault)}
}

// OrPassed returns the boards' outcomes of a check, or one pass for the whole run if there are none.
func OrPassed(name string, outcomes []Check) []Check {
	if len(outcomes) == 0 {
		return []Check{{Name: name, Passed: true}}
	}
	return outcomes
}

// Check tests what must hold of any board, on the lists as they will be served.
func (r *Run) Check() []Check {
	var checks []Check
	for _, test := range []struct {
		name  string
		fault func(*BoardView) string
	}{{name: CoverageCheck, fault: (*BoardView).coverageFault}, {
		name:  LengthsCheck,
		fault: (*BoardView).lengthsFault,
	}, {name: CurrenciesCheck, fault: (*BoardView).currenciesFault}} {
		var failed []Check
		for _, name := range r.BoardNames() {
			boardView, _ := r.View(name, "")
			if fault := test.fault(boardView); fault != "" {
				failed = append(failed, FailedBy(name, test.name, fault))
			}
		}
		checks = append(checks, OrPassed(test.name, failed)...)
	}
	return checks
}

func (s *BoardView) main() *standings { return s.views[s.OverallView()] }

// coverageFault goes from products to lists, the other way than the lists were derived.
func (s *BoardView) coverageFault() string {
	main := s.main()
	c := s.Run.Edition.Catalog
	if main == nil {
		return ""
	}
	seen := make([]bool, c.Tree.Len())
	var direct []catalog.Category
	for position := range main.keys {
		direct = c.Categories(direct[:0], main.rankedProduct(position).Membership)
		for _, category := range direct {
			for ; !seen[category]; category = c.Tree.Parent(category) {
				if list := main.categoryList(category).Positions; len(list) == 0 || int(list[0]) != position {
					return fmt.Sprintf("the list of %q does not begin with its best product", c.Tree.ID(category))
				}
				seen[category] = true
			}
		}
	}
	return ""
}

func (s *BoardView) lengthsFault() string {
	main := s.main()
	tree := s.Run.Tree()
	if listed := len(main.categoryList(catalog.Root).Positions); listed != s.Board.Products {
		return fmt.Sprintf("%d products are ranked, but %d are listed", s.Board.Products, listed)
	}
	for category := range catalog.Category(tree.Len()) {
		if len(main.categoryList(category).Positions) > len(main.categoryList(tree.Parent(category)).Positions) {
			return fmt.Sprintf("the list of %q is longer than its parent's", tree.ID(category))
		}
	}
	return ""
}

func (s *BoardView) currenciesFault() string { return s.Board.Withheld }

// Gate says which shifts are implausible.
type Gate struct {
	// MaxShift is the share of a top list that may leave it from one run to the next.
	MaxShift float64
	// MinUnits is what a top list must have sold for its shift to mean anything.
	MinUnits order.Units
}

// The shift check watches the first watchedTop ranks of the lists that have at least watchedLeast.
const watchedTop, watchedLeast = 20, 10

// Shift returns what is implausible in a board's step from the run that it is served from to next, or "". That is a
// shift of the list of all products, or of most of the large categories. A board whose rules have changed may shift.
func (g Gate) Shift(name string, served, next *Run) string {
	after, _ := next.View(name, "")
	before, err := served.View(name, "")
	if err != nil || !maps.Equal(before.Board.Rules, after.Board.Rules) || before.Board.Incomplete ||
		after.Board.Withheld != "" {
		return ""
	}
	watched, shifted := 0, 0
	for category := range catalog.Category(served.Tree().Len()) {
		gone, top := g.departures(before, after, category)
		if top == 0 {
			continue
		}
		watched++
		if float64(gone) <= g.MaxShift*float64(top) {
			continue
		}
		if category == catalog.Root {
			return fmt.Sprintf("%d of the top %d of all products have left it", gone, top)
		}
		shifted++
	}
	if shifted > 1 && 2*shifted > watched {
		return fmt.Sprintf("the top lists of %d of %d large categories have shifted", shifted, watched)
	}
	return ""
}

// departures counts the products that have left a category's top. top is 0 if the list is too small to tell.
func (g Gate) departures(before, after *BoardView, category catalog.Category) (gone, top int) {
	best := (*BoardView).Best
	same, exists := after.Run.Tree().Find(before.Run.Tree().ID(category))
	if exists && before.Best(category).View != after.Best(same).View {
		// A step to another window moves many products though no sale is wrong, so like is compared with like.
		best = (*BoardView).BestOverOwnWindow
	}
	old := best(before, category)
	top = min(old.Len(), watchedTop)
	if top < watchedLeast {
		return 0, 0
	}
	var units order.Units
	for i := range top {
		units += order.Units(old.standings.units.At(int(old.positions[i])))
	}
	if units < g.MinUnits {
		return 0, 0
	}
	if !exists {
		// A category may be renamed, but its products do not lose all of theirs.
		for i := range top {
			if len(after.Places(after.Run.Find(old.Item(i).ID), math.MaxInt)) <= 1 {
				gone++
			}
		}
		return gone, top
	}
	current := best(after, same)
	for i := range top {
		// A product that has become a variant is still there if its parent is.
		if current.rankWithin(after.Run.Find(old.Item(i).ID), watchedTop) == 0 {
			gone++
		}
	}
	return gone, top
}

// Failed returns the checks that did not pass.
func Failed(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Passed })
}
