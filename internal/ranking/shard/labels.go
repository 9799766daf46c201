package shard

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
)

const (
	// preferredRegions is how many of the largest regions, and of the latest ones, keep a number beyond the ordinary.
	preferredRegions = 2000
	// renumberEvery is the least time between two rebuilds that are made for lack of numbers.
	renumberEvery    = time.Hour
	checkLabelsEvery = time.Second
)

// labelPolicy decides which regions and currencies get a number.
//
// A counted line has room for only a small number for each. Only counting gives those numbers out, so no request is
// refused for lack of one. A line whose name gets no number counts all the same: without its region, or in a currency
// that has no rate. Each recount numbers the names anew, so those that no line within the horizon has give their
// numbers back. A shard whose numbers run out rebuilds by itself.
type labelPolicy struct{ env *env.Env }

// ratedCurrencies returns those that any board has a rate for, as far as there are numbers for them.
func (p labelPolicy) ratedCurrencies() []string {
	var rated []string
	for _, b := range p.env.Settings().SortedBoards() {
		rated = slices.AppendSeq(rated, maps.Keys(b.Rates))
	}
	slices.Sort(rated)
	rated = slices.Compact(rated)
	return rated[:min(len(rated), count.MaxCurrencies-1)]
}

// currencyQuota prefers the well-known currencies, and those that a board has a rate for.
func (p labelPolicy) currencyQuota() count.Quota {
	return count.Quota{Ordinary: count.MaxCustomCurrencies, IsPreferred: func(name string) bool {
		_, isWellKnown := cell.Currency(name)
		hasRate := func(b *board.Board) bool { return b.Rates[name] != 0 }
		return isWellKnown || slices.ContainsFunc(p.env.Settings().SortedBoards(), hasRate)
	}}
}

// resume returns the labels that counting goes on with from a checkpoint.
func (p labelPolicy) resume(saved *checkpoint) *count.Labels {
	labels := count.NewLabels(saved.Regions, saved.Currencies)
	return labels.WithQuotas(count.Quota{Ordinary: count.MaxRegions}, p.currencyQuota())
}

// renew returns the labels for a recount. The rated currencies, the wanted regions and those that matter in the live
// lines are sure of a number.
func (p labelPolicy) renew(counted *counter, wanted []string) *count.Labels {
	var scope refcount.Scope
	defer scope.Release()
	var stack count.Stack
	counted.locked(func(live *liveLines) { stack = live.stack(live.keptFrom, &scope) })
	all, _ := stack.Labels.Names()
	latest := all[max(len(all)-preferredRegions, 0):]
	var largest []string
	if len(latest) < len(all) {
		largest = stack.RegionsBySize()
		largest = largest[:min(len(largest), preferredRegions)]
	}
	isPreferred := map[string]bool{}
	for _, name := range slices.Concat(wanted, p.env.Settings().Regions, latest, largest,
		stack.Labels.TurnedAwayRegions()) {
		isPreferred[name] = true
	}
	regions := count.Quota{
		Ordinary:    count.MaxOrdinaryRegions,
		IsPreferred: func(name string) bool { return isPreferred[name] },
	}
	return count.NewLabels(nil, p.ratedCurrencies()).WithQuotas(regions, p.currencyQuota())
}

// needsRenewal reports whether a rebuild may give a number to a name that lacks one.
func (p labelPolicy) needsRenewal(labels *count.Labels) bool {
	if labels.IsCrowded() {
		return true
	}
	// A currency that has got no number may since have been given a rate.
	_, currencies := labels.Names()
	lacksNumber := func(name string) bool { return !slices.Contains(currencies, name) }
	return slices.Contains(currencies, count.OtherCurrency) && slices.ContainsFunc(p.ratedCurrencies(), lacksNumber)
}

// renewLabels rebuilds the live lines whenever the numbers of regions or currencies have run out.
func (l *Local) renewLabels(ctx context.Context) {
	for pause := checkLabelsEvery; wait.Sleep(ctx, pause); {
		pause = checkLabelsEvery
		var labels *count.Labels
		l.counter.locked(func(live *liveLines) { labels = live.labels })
		if !(labelPolicy{l.Env}).needsRenewal(labels) {
			continue
		}
		l.Env.Logger.Warn("events name more regions or currencies than fit, so they are counted again to make room; " +
			"check that those fields hold what their names say")
		err := l.Rebuild(ctx, false)
		l.Env.ReportFailure(env.RebuildTask, err)
		pause = renumberEvery
		if err != nil && refusal.CodeOf(err) == "" {
			pause = time.Minute
		}
		l.RunSoon()
	}
}
