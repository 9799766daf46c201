package main

import (
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// withAndWithoutFallback measures some shops under the default board, and under the same board without its fallback.
func withAndWithoutFallback(t *testing.T, ordersADay, shops int) (with, without *outcome) {
	outcomes, err := measure(retailShop(ordersADay), shops, []order.Units{defaultBoard().Fallback.BelowTopUnits, 0})
	testenv.Must(t, err)
	return &outcomes[0], &outcomes[1]
}

func TestTheDefaultBoardKeepsASmallShopsListSteadyAndTrue(t *testing.T) {
	for _, ordersADay := range []int{5, 20, 100} {
		with, without := withAndWithoutFallback(t, ordersADay, 3)
		if with.changeShare() > 0.2 || without.changeShare() < 0.4 {
			t.Errorf("%d orders a day: number one changes in %.2f of half days, and in %.2f without the fallback",
				ordersADay, with.changeShare(), without.changeShare())
		}
		if with.meanNearness() < 0.9 {
			t.Errorf("%d orders a day: the top 10 has only %.2f of the best demand", ordersADay, with.meanNearness())
		}
	}
}

func TestTheDefaultBoardFollowsALargeShopsBreakout(t *testing.T) {
	with, without := withAndWithoutFallback(t, 2000, 1)
	if hours := with.medianHoursToTop(); hours > 3 || hours != without.medianHoursToTop() {
		t.Errorf("the breakout is number one after %d hours, and after %d without the fallback", hours, without.medianHoursToTop())
	}
}
