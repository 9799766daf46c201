package run

import (
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
)

// boughtSteps are what a badge rounds the number of buyers down to, so that the exact number stays private.
var boughtSteps = []int{10, 20, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900, board.MaxMinBuyers}

// Bought returns the step that a product's distinct buyers have reached in the board's own window, or 0 if that is
// below a minimum. The view must be of all regions, and the board must have CountsBought.
func (s *BoardView) Bought(p Product, least int) (step int) {
	finder := placer{view: s, product: p}
	place := finder.placeIn(s.BestOverOwnWindow(catalog.Root))
	for _, next := range boughtSteps {
		if place.Rank > 0 && next >= least && place.hasBuyers(next) {
			step = next
		}
	}
	return step
}
