package main

import (
	"slices"
	"strconv"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

const (
	listLength = 10
	halfDay    = 12
	// never stands for a breakout that has not reached the top within the watched hours.
	never = watchedHours + 1
)

// outcome is how the lists of some shops have behaved under one threshold.
type outcome struct {
	// readings counts the half days at whose end a list was read, and changes those with a new number one.
	readings, changes int
	// nearness adds up, for each reading, the true demand for the listed top 10 as a share of that for the true top 10.
	nearness float64
	// hoursToTop has, for each shop, how long its breakout took to become number one.
	hoursToTop []int
}

func (o *outcome) changeShare() float64  { return float64(o.changes) / float64(o.readings) }
func (o *outcome) meanNearness() float64 { return o.nearness / float64(o.readings) }

func (o *outcome) medianHoursToTop() int {
	return slices.Sorted(slices.Values(o.hoursToTop))[len(o.hoursToTop)/2]
}

// measure ranks so many shops of one kind by the default board, with each threshold in place of its own. 0 is off.
func measure(kind shopKind, shops int, thresholds []order.Units) ([]outcome, error) {
	empty, err := catalog.NewBuilder(catalog.NewTree()).Build()
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(thresholds))
	for seed := range uint64(shops) {
		s, err := newShop(kind, seed)
		if err != nil {
			return nil, err
		}
		watchers := make([]watcher, len(thresholds))
		for i, threshold := range thresholds {
			watchers[i] = watcher{shop: s, rules: defaultBoard(), catalog: empty, outcome: &outcomes[i], hoursToTop: never}
			watchers[i].rules.Fallback.BelowTopUnits = threshold
			watchers[i].rules.Fallback.BelowUnits = threshold
		}
		if err := watch(s, watchers); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func defaultBoard() *board.Board { return new(configfile.Default().Boards[board.DefaultName]) }

// watch reads a shop's lists every half day, and more often in the breakout's first hours.
func watch(s *shop, watchers []watcher) error {
	for hour := 0; hour <= watchedHours; hour++ {
		if hour%halfDay != 0 && !slices.Contains([]int{1, 2, 3, 6}, hour) {
			continue
		}
		// The counts are the same under every threshold.
		request := rank.Request{Board: defaultBoard(), At: endOfHour(pastHours + hour)}
		usual := s.usual.Count(request.Job())
		breakout := s.breakout.Count(request.Job())
		for i := range watchers {
			if err := watchers[i].readUsual(hour, usual); err != nil {
				return err
			}
			if err := watchers[i].readWithBreakout(hour, usual, breakout); err != nil {
				return err
			}
		}
	}
	for _, w := range watchers {
		w.outcome.hoursToTop = append(w.outcome.hoursToTop, w.hoursToTop)
	}
	return nil
}

// watcher follows one shop's list under one threshold.
type watcher struct {
	shop    *shop
	rules   *board.Board
	catalog *catalog.Catalog
	outcome *outcome

	numberOne  string
	hoursToTop int
}

// top returns the first products of the list, and the id of number one, which is empty for an empty list.
func (w *watcher) top(hour int, counts ...*count.PartialScores) (items []rank.Item, numberOne string, _ error) {
	ranking, err := rank.Rank(rank.Request{
		Board:   w.rules,
		Catalog: w.catalog,
		At:      endOfHour(pastHours + hour),
	}, counts...)
	if err != nil {
		return nil, "", err
	}
	list := ranking.Best(listLength)[catalog.Root]
	if list.Len() == 0 {
		return nil, "", nil
	}
	items = list.Items(nil, 0, list.Len())
	return items, items[0].ID, nil
}

func (w *watcher) readUsual(hour int, usual *count.PartialScores) error {
	if hour%halfDay != 0 {
		return nil
	}
	items, numberOne, err := w.top(hour, usual)
	if err != nil {
		return err
	}
	hasChanged := numberOne != w.numberOne
	w.numberOne = numberOne
	if hour == 0 {
		return nil
	}

	w.outcome.readings++
	if hasChanged {
		w.outcome.changes++
	}
	demand := w.shop.demand[(pastHours+hour-1)/24]
	listed := 0.0
	for _, item := range items {
		product, err := strconv.Atoi(item.ID)
		if err != nil {
			return err
		}
		listed += demand[product]
	}
	w.outcome.nearness += listed / largest(demand, listLength)
	return nil
}

func (w *watcher) readWithBreakout(hour int, usual, breakout *count.PartialScores) error {
	if w.hoursToTop != never {
		return nil
	}
	_, numberOne, err := w.top(hour, usual, breakout)
	if numberOne == breakoutID {
		w.hoursToTop = hour
	}
	return err
}
