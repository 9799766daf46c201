package run

import (
	"fmt"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/count"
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
	}{
		{name: CoverageCheck, fault: (*BoardView).coverageFault},
		{name: LengthsCheck, fault: (*BoardView).lengthsFault},
		{name: CurrenciesCheck, fault: (*BoardView).currenciesFault},
	} {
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

// eachNewCategory visits each category of the products that the run's own file adds to its list of all products, with
// the first such row in it. The earlier files have been checked in their own runs. It stops at a fault.
func (s *BoardView) eachNewCategory(view count.View, faultIn func(catalog.Category, row) string) string {
	own := s.Run.own().tables[tableName{board: s.Board.Name, view: view}]
	if own == nil {
		return ""
	}
	c := s.Run.Edition.Catalog
	seen := make([]bool, c.Tree.Len())
	var direct []catalog.Category
	for position, k := range own.keys {
		direct = c.Categories(direct[:0], c.Membership(listedAs(k)))
		for _, category := range direct {
			for ; !seen[category]; category = c.Tree.Parent(category) {
				if fault := faultIn(category, row{own, uint32(position)}); fault != "" {
					return fault
				}
				seen[category] = true
			}
		}
	}
	return ""
}

// coverageFault goes from products to lists, the other way than the lists were derived.
func (s *BoardView) coverageFault() string {
	return s.eachNewCategory(s.OverallView(), func(category catalog.Category, best row) string {
		if list := best.table.all.byCategory().Of(category).Positions; len(list) == 0 || list[0] != best.position {
			return fmt.Sprintf("the list of %q does not begin with its best product", s.Run.Tree().ID(category))
		}
		return ""
	})
}

func (s *BoardView) lengthsFault() string {
	view := s.OverallView()
	tree := s.Run.Tree()
	terms := s.listIn(view, catalog.Root).terms
	// This counts the positions that a reader is given, and not the volumes beside them.
	length := func(category catalog.Category) (listed int) {
		for _, t := range terms {
			if positions := len(t.lists.Of(category).Positions); t.role == added {
				listed += positions
			} else {
				listed -= positions
			}
		}
		return listed
	}
	if listed := length(catalog.Root); listed != s.Board.Products {
		return fmt.Sprintf("%d products are ranked, but %d are listed", s.Board.Products, listed)
	}
	return s.eachNewCategory(view, func(category catalog.Category, _ row) string {
		if length(category) > length(tree.Parent(category)) {
			return fmt.Sprintf("the list of %q is longer than its parent's", tree.ID(category))
		}
		return ""
	})
}

func (s *BoardView) currenciesFault() string { return s.Board.Withheld }

// Failed returns the checks that did not pass.
func Failed(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Passed })
}
