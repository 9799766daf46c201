package run

import (
	"fmt"
	"maps"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// Gate says which shifts are implausible.
type Gate struct {
	// MaxShift is the share of a top list that may leave it from one run to another.
	MaxShift float64
	// MinUnits is what a top list must have sold for its shift to mean anything.
	MinUnits order.Units
}

const (
	// The shift check watches the first watchedTop ranks of the lists that have at least watchedLeast.
	watchedTop, watchedLeast = 20, 10
	// maxWatched bounds the categories that it watches, so that a large tree does not slow every run.
	maxWatched = 250
)

// Shift returns what is implausible in a board's step from an earlier run to next, or "". That is a shift of the list of
// all products, or of most of the large categories. A board whose rules have changed may shift.
func (g Gate) Shift(name string, earlier, next *Run) string {
	after, _ := next.View(name, "")
	before, err := earlier.View(name, "")
	if err != nil || !maps.Equal(before.Board.Rules, after.Board.Rules) || before.Board.Incomplete ||
		after.Board.Withheld != "" {
		return ""
	}
	watched, shifted := 0, 0
	categories := uint64(earlier.Tree().Len())
	for i := uint64(0); i < categories && watched < maxWatched; i++ {
		// Steps of a prime that is larger than any tree begin at the root, and scatter over all the categories.
		category := catalog.Category(i * 2_147_483_647 % categories)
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
	old := before.Best(category)
	// No list over a shorter window is any larger.
	if old.Len() < watchedLeast || old.volume.Units < g.MinUnits {
		return 0, 0
	}
	var current List
	same, exists := after.Run.Tree().Find(before.Run.Tree().ID(category))
	if exists {
		current = after.Best(same)
	}
	if exists && old.View != current.View {
		// A step to another window moves many products though no sale is wrong, so like is compared with like.
		old = before.BestOverOwnWindow(category)
		current = after.BestOverOwnWindow(same)
	}
	var units order.Units
	for _, r := range old.rows(0, watchedTop) {
		units += r.table.totalsAt(r.position).units
	}
	if old.Len() < watchedLeast || units < g.MinUnits {
		return 0, 0
	}
	isStillTop := map[string]bool{}
	for _, r := range current.rows(0, watchedTop) {
		isStillTop[r.id()] = true
	}
	for _, r := range old.rows(0, watchedTop) {
		// A product that has become a variant is still there if its parent is.
		product := after.Run.Find(r.id())
		// A category may be renamed, but its products do not lose all of theirs.
		hasStayed := isStillTop[product.ID] || !exists && len(after.Places(product)) > 1
		if !hasStayed {
			gone++
		}
	}
	return gone, min(old.Len(), watchedTop)
}
