package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/report"
)

// counts joins the counts that are above zero, each before its words.
type counts []string

func (c *counts) add(n int64, thing, rest string) {
	if n > 0 {
		*c = append(*c, strings.TrimSpace(report.Count(n, thing)+" "+rest))
	}
}

func (j *rankJob) logEvents(shard *count.Shard, request *rank.Request, partial *count.PartialScores) {
	if span := shard.Span(); span.IsEmpty() {
		j.log.warn("the files hold no orders")
	} else {
		const layout = "2006-01-02 15:04"
		j.log.info("Events: from %s to %s UTC", span.Oldest.UTC().Format(layout), span.Newest.UTC().Format(layout))
	}
	var ignored counts
	ignored.add(partial.Stats.Repeats, "repeat", "")
	ignored.add(partial.Stats.AfterCut, "line", "after --at")
	if len(ignored) > 0 {
		j.log.info("Left out: %s", strings.Join(ignored, ", "))
	}
	if n := partial.Stats.Conflicts; n > 0 {
		j.log.warn("%s: the same order, product and line id with other values; "+
			"the earliest, then the one with fewer units, counts", report.Count(n, "conflict"))
	}
	if n := partial.Stats.Unmatched; n > 0 {
		j.log.warn("%s had no effect, for want of a sale with the same order and product; "+
			"a refund with an order id of its own must be a sale with negative units", report.Count(n, "return"))
	}
	if n := partial.Stats.StrayCancels; n > 0 {
		j.log.warn("%s of a whole order had no effect, since no sale has that order id", report.Count(n, "cancel"))
	}
	if j.region != "" {
		j.logRegions(shard.Regions())
	}
	j.unsold = slices.DeleteFunc(slices.Sorted(maps.Keys(request.Exclude)), hasSold(shard))
	// A table on the terminal is about to show them itself.
	if j.format != "table" || terminalOf(j.stdout).Width == 0 {
		j.log.info("Rules: %s", strings.Join(report.Rules(request), " · "))
	}
}

// hasSold returns a test of whether any line has a product id, or that SKU.
func hasSold(shard *count.Shard) func(id string) bool {
	return func(id string) bool {
		return shard.Has(id) || slices.ContainsFunc(shard.LineKeys(), func(key string) bool {
			return order.LabelOf(key) == id
		})
	}
}

func (j *rankJob) logRegions(regions []string) {
	if !slices.Contains(regions, j.region) {
		j.log.warn("no sale is in the region %q; the files have %s", j.region, cmp.Or(report.Examples(regions), "none"))
		return
	}
	for _, region := range regions {
		if region != j.region && strings.EqualFold(region, j.region) {
			j.log.warn("the files also have the region %q, which is not counted as %q", region, j.region)
		}
	}
}

func (j *rankJob) logProducts(ranking *rank.Ranking) {
	breakdown := ranking.Overall().Breakdown()
	var kept counts
	for reason, words := range [...]string{
		rank.Excluded:      "excluded",
		rank.Hidden:        "hidden",
		rank.OutOfStock:    "out of stock",
		rank.NoUnits:       "with no units left",
		rank.NegativeScore: "with a negative score",
		rank.FewBuyers:     "with too few buyers",
	} {
		if words != "" {
			kept.add(int64(breakdown.ByReason[reason]), "product", words)
		}
	}
	summary := "Ranked: " + report.Count(breakdown.ByReason[rank.Ranked], "product")
	if len(kept) > 0 {
		summary += "; not ranked: " + strings.Join(kept, ", ")
	}
	j.log.info("%s", summary)
	if breakdown == (rank.Breakdown{}) && j.period != nil {
		j.log.warn("no sale counts from %s; check --from, --to and --timezone", j.period)
	} else if breakdown == (rank.Breakdown{}) && j.rules.Reach() != board.All {
		j.log.warn("no sale counts in the %s up to %s; move the window with --at, or widen it with --window",
			j.rules.Reach(), ranking.At)
	}
	if j.catalog != "" && breakdown.Unlisted > 0 {
		j.log.warn("the catalog lacks %s, ranked only in \"all\" (the best is %q)",
			report.Count(breakdown.Unlisted, "product"), breakdown.TopUnlisted)
	}
	for _, id := range j.unsold {
		if ranking.Overall().Find(id) == nil {
			j.log.warn("--exclude %q matches no product that has sold", id)
		}
	}
}
