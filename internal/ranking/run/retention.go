package run

import (
	"slices"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// Retention never reads the present time. A tier divides the runs' own times into periods, and keeps the first
// published run of each of the last so many periods that have one. So how far back it reaches does not depend on how
// often runs are made, a server that has been down drops nothing, and a clock that jumps by any amount takes only one
// place in each tier.

const (
	// keptLast is how many of the newest runs are kept, and how many of the newest that were published.
	keptLast = 5
	// keptBeforeChange is how many runs with IsBeforeChange are kept.
	keptBeforeChange = 10
)

var retentionTiers = []struct {
	period time.Duration
	count  int
}{
	{period: 10 * time.Second, count: 30},
	{period: time.Minute, count: 10},
	{period: 10 * time.Minute, count: 12},
	{period: time.Hour, count: 72},
	{period: 24 * time.Hour, count: 14},
}

// markIfChangedBy marks the live run as a likely one to roll back to, if the next differs from it in more than its
// sales.
func (h *History) markIfChangedBy(next *Record) {
	live := h.Find(h.Live)
	if live == nil {
		return
	}
	// A shift check names a board only if that has shifted. Publishing a held run overrides a failed one.
	letsShiftThrough := slices.ContainsFunc(next.Checks, func(c Check) bool {
		return c.Name == ShiftCheck && c.Board != "" && (c.Passed || next.State == Held)
	})
	if letsShiftThrough || !next.hasRulesOf(live) {
		live.IsBeforeChange = true
		h.ShiftsAfter = h.Runs[0].Created
	}
}

// Thinned returns the history with the runs that are in use, and those to roll back to. If their files exceed maxBytes,
// the longest tiers are shortened first, so that what is left still reaches back minutes, hours and days.
func (h History) Thinned(maxBytes int64, size func(file string) int64) History {
	inUse := h.inUse()
	tiers := h.tiers()
	longest := 0
	for _, tier := range tiers {
		longest = max(longest, len(tier))
	}
	for limit := longest; ; limit-- {
		ids := slices.Clone(inUse)
		for _, tier := range tiers {
			ids = append(ids, tier[:min(len(tier), limit)]...)
		}
		thinned := h.only(ids)
		var total int64
		for _, file := range thinned.Files() {
			total += size(file)
		}
		if total <= maxBytes || limit == 0 {
			return thinned
		}
	}
}

// inUse returns the ids of the runs that are kept whatever their size.
func (h *History) inUse() []string {
	ids := slices.Clone(h.ForJobs)
	published := 0
	live := h.Find(h.Live)
	for i, r := range h.Runs {
		if r.State == Published {
			published++
		}
		isRecent := i < keptLast || r.State == Published && published <= keptLast
		isServed := r.ID == h.Live || live != nil && live.takesListsFrom(r.ID)
		if isRecent || isServed {
			ids = append(ids, r.ID)
		}
	}
	if live == nil {
		return ids
	}
	// A tier may have kept an empty run in the place of the one that the shift check looks back to.
	for _, board := range live.Boards {
		ids = append(ids, h.Baseline(board.Name, live.SourceOf(board.Name).Run))
	}
	return ids
}

// tiers returns the ids of each tier's runs, newest first. The runs before a change are a tier too.
func (h *History) tiers() [][]string {
	var beforeChange []string
	for _, r := range h.Runs {
		if r.IsBeforeChange && len(beforeChange) < keptBeforeChange {
			beforeChange = append(beforeChange, r.ID)
		}
	}
	tiers := [][]string{beforeChange}
	for _, tier := range retentionTiers {
		firsts := h.firstOfEach(tier.period)
		tiers = append(tiers, firsts[:min(len(firsts), tier.count)])
	}
	return tiers
}

// firstOfEach returns the ids of the first published run of each period, the one that was made last first.
func (h *History) firstOfEach(period time.Duration) (ids []string) {
	isSeen := map[order.Time]bool{}
	for _, r := range slices.Backward(h.Runs) {
		number := r.Created / order.Time(period.Milliseconds())
		if r.State == Published && !isSeen[number] {
			isSeen[number] = true
			ids = append(ids, r.ID)
		}
	}
	slices.Reverse(ids)
	return ids
}

// only returns the history with the given runs, and with those that they need as retired ones.
func (h History) only(ids []string) History {
	isKept := map[string]bool{}
	isNeeded := map[string]bool{}
	for _, id := range ids {
		isKept[id] = true
	}
	thinned := h
	thinned.Runs = nil
	thinned.Retired = nil
	var others []Record
	for _, r := range h.Runs {
		if !isKept[r.ID] {
			others = append(others, r)
			continue
		}
		thinned.Runs = append(thinned.Runs, r)
		for _, id := range r.neededRuns() {
			isNeeded[id] = true
		}
	}
	for _, r := range slices.Concat(others, h.Retired) {
		if isNeeded[r.ID] {
			thinned.Retired = append(thinned.Retired, r)
		}
	}
	return thinned
}
