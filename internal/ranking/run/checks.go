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
}

// Check tests what must hold of any run, on the lists as they will be served.
func (r *Run) Check() []Check {
	var checks []Check
	for _, test := range []struct {
		name  string
		fault func(*Sheet) string
	}{{CoverageCheck, (*Sheet).coverageFault}, {LengthsCheck, (*Sheet).lengthsFault}, {CurrenciesCheck, (*Sheet).currenciesFault}} {
		check := Check{Name: test.name, Passed: true}
		for _, name := range r.BoardNames() {
			sheet, _ := r.Sheet(name, "")
			if fault := test.fault(sheet); fault != "" && check.Passed {
				check.Passed, check.Detail = false, fmt.Sprintf("board %q: %s", name, fault)
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func (s *Sheet) main() *standings { return s.views[s.OverallView()] }

// coverageFault goes from products to lists, the other way than the lists were derived.
func (s *Sheet) coverageFault() string {
	main, c := s.main(), s.Run.Edition.Catalog
	if main == nil {
		return ""
	}
	seen := make([]bool, c.Tree.Len())
	var direct []catalog.Category
	for position := range main.keys {
		direct = c.Categories(direct[:0], main.placed(position).Membership)
		for _, category := range direct {
			for ; !seen[category]; category = c.Tree.Parent(category) {
				if list := main.shelf(category).Positions; len(list) == 0 || int(list[0]) != position {
					return fmt.Sprintf("the list of %q does not begin with its best product", c.Tree.ID(category))
				}
				seen[category] = true
			}
		}
	}
	return ""
}

func (s *Sheet) lengthsFault() string {
	main, tree := s.main(), s.Run.Tree()
	if listed := len(main.shelf(catalog.Root).Positions); listed != s.Board.Products {
		return fmt.Sprintf("%d products are ranked, but %d are listed", s.Board.Products, listed)
	}
	for category := range catalog.Category(tree.Len()) {
		if len(main.shelf(category).Positions) > len(main.shelf(tree.Parent(category)).Positions) {
			return fmt.Sprintf("the list of %q is longer than its parent's", tree.ID(category))
		}
	}
	return ""
}

// currenciesFault holds the run for the default board alone. Any other is withheld, so that it cannot freeze the rest.
func (s *Sheet) currenciesFault() string {
	if usual, _ := s.Run.Sheet("", ""); usual.Board == s.Board {
		return s.Board.Withheld
	}
	return ""
}

// Gate says which shifts are implausible.
type Gate struct {
	// MaxShift is the share of a top list that may leave it from one run to the next.
	MaxShift float64
	// MinUnits is what a top list must have sold for its shift to mean anything.
	MinUnits order.Units
}

// The shift check watches the first watchedTop ranks of the lists that have at least watchedLeast.
const watchedTop, watchedLeast = 20, 10

// Shift returns what is implausible in the step from the live run to next, or "". That is a shift of
// the list of all products, or of most of the large categories. A board whose rules have changed is left out.
func (g Gate) Shift(live, next *Run) string {
	for _, name := range next.BoardNames() {
		after, _ := next.Sheet(name, "")
		before, err := live.Sheet(name, "")
		if err != nil || !maps.Equal(before.Board.Rules, after.Board.Rules) || before.Board.Incomplete || after.Board.Withheld != "" {
			continue
		}
		watched, shifted := 0, 0
		for category := range catalog.Category(live.Tree().Len()) {
			gone, top := g.departures(before, after, category)
			if top == 0 {
				continue
			}
			if watched++; float64(gone) <= g.MaxShift*float64(top) {
				continue
			}
			if shifted++; category == catalog.Root {
				return fmt.Sprintf("board %q: %d of the top %d of all products have left it", name, gone, top)
			}
		}
		if shifted > 1 && 2*shifted > watched {
			return fmt.Sprintf("board %q: the top lists of %d of %d large categories have shifted", name, shifted, watched)
		}
	}
	return ""
}

// departures counts the products that have left a category's top. top is 0 if the list is too small to tell.
func (g Gate) departures(before, after *Sheet, category catalog.Category) (gone, top int) {
	best := (*Sheet).Best
	same, exists := after.Run.Tree().Find(before.Run.Tree().ID(category))
	if exists && before.Best(category).View != after.Best(same).View {
		// A step to another window moves many products though no sale is wrong, so like is compared with like.
		best = (*Sheet).BestOverOwnWindow
	}
	old := best(before, category)
	if top = min(old.Len(), watchedTop); top < watchedLeast {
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
