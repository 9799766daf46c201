package ranking

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
)

// A counted line has room for only a small number for its region and its currency. Only counting gives those numbers
// out, so a request takes none, and none is refused for lack of one. A line whose name gets no number counts all the
// same: without its region, or in a currency that has no rate. Each recount numbers the names anew, so those that no
// line within the horizon has give their numbers back, and a server whose numbers run out rebuilds by itself.

const (
	// maxCustomCurrencies is how many currencies there may be that are neither well known nor given a rate.
	maxCustomCurrencies = 32
	// maxOrdinaryRegions is how many regions a recount numbers as they come. It leaves room for those that come after.
	maxOrdinaryRegions = 50_000
	// preferredRegions is how many of the largest regions, and of the latest ones, keep a number beyond those.
	preferredRegions = 2000
	// renumberEvery is the least time between two rebuilds that are made for lack of numbers.
	renumberEvery    = time.Hour
	checkLabelsEvery = time.Second
)

// ratedCurrencies returns those that any board has a rate for, as far as there are numbers for them.
func (s *Service) ratedCurrencies() []string {
	var rated []string
	for _, b := range s.settings.Load().SortedBoards() {
		rated = slices.AppendSeq(rated, maps.Keys(b.Rates))
	}
	slices.Sort(rated)
	rated = slices.Compact(rated)
	return rated[:min(len(rated), count.MaxCurrencies-1)]
}

// currencyQuota prefers the well-known currencies, and those that a board has a rate for.
func (s *Service) currencyQuota() count.Quota {
	return count.Quota{Ordinary: maxCustomCurrencies, IsPreferred: func(name string) bool {
		_, isWellKnown := cell.Currency(name)
		hasRate := func(b *board.Board) bool { return b.Rates[name] != 0 }
		return isWellKnown || slices.ContainsFunc(s.settings.Load().SortedBoards(), hasRate)
	}}
}

// liveLabels returns the labels that counting goes on with from a checkpoint.
func (s *Service) liveLabels(saved *checkpoint) *count.Labels {
	labels := count.NewLabels(saved.Regions, saved.Currencies)
	return labels.WithQuotas(count.Quota{Ordinary: count.MaxRegions}, s.currencyQuota())
}

// recountLabels returns new labels. The rated currencies, the given regions and those that matter now are sure of a number.
func (s *Service) recountLabels(wanted []string) *count.Labels {
	c := &s.counter
	c.mutex.Lock()
	live := count.Stack{Layers: layersOf(c.layers), Labels: c.labels, Since: c.keptFrom}
	c.mutex.Unlock()
	defer runtime.KeepAlive(live)

	all, _ := live.Labels.Names()
	latest := all[max(len(all)-preferredRegions, 0):]
	var largest []string
	if len(latest) < len(all) {
		largest = live.RegionsBySize()
		largest = largest[:min(len(largest), preferredRegions)]
	}
	isPreferred := map[string]bool{}
	for _, name := range slices.Concat(wanted, s.settings.Load().Regions, latest, largest, live.Labels.TurnedAwayRegions()) {
		isPreferred[name] = true
	}
	regions := count.Quota{Ordinary: maxOrdinaryRegions, IsPreferred: func(name string) bool { return isPreferred[name] }}
	return count.NewLabels(nil, s.ratedCurrencies()).WithQuotas(regions, s.currencyQuota())
}

// needsRenumbering reports whether a rebuild may give a number to a name that lacks one.
func (s *Service) needsRenumbering() bool {
	c := &s.counter
	c.mutex.Lock()
	labels := c.labels
	c.mutex.Unlock()
	if labels.IsCrowded() {
		return true
	}
	// A currency that has got no number may since have been given a rate.
	_, currencies := labels.Names()
	lacksNumber := func(name string) bool { return !slices.Contains(currencies, name) }
	return slices.Contains(currencies, count.OtherCurrency) && slices.ContainsFunc(s.ratedCurrencies(), lacksNumber)
}

// renumberLabels rebuilds the live state whenever the numbers of regions or currencies have run out.
func (s *Service) renumberLabels(ctx context.Context) {
	for wait := checkLabelsEvery; pause(ctx, wait, nil); {
		wait = checkLabelsEvery
		if !s.needsRenumbering() {
			continue
		}
		s.logger.Warn("events name more regions or currencies than fit, so they are counted again to make room; " +
			"check that those fields hold what their names say")
		err := s.rebuildWhenFree(ctx)
		wait = renumberEvery
		if s.failed(RebuildTask, err) && refusal.CodeOf(err) == "" {
			wait = time.Minute
		}
		s.needsRun.send()
	}
}

// rebuildWhenFree rebuilds what this service counts, once no other long job is under way.
func (s *Service) rebuildWhenFree(ctx context.Context) error {
	select {
	case s.longJob <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
	defer func() { <-s.longJob }()
	return s.rebuildHere(s.ctx, &rebuildRequest{})
}
