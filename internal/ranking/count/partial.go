package count

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// PartialScores is what a shard gives the ranker. It shares no memory with the shard.
type PartialScores struct {
	Views map[View]*[intern.Parts]Tallies
	// Unrated lists the currencies of counted lines that have no rate. On a
	// board with rates their amounts count as nothing; on one without, as they are.
	Unrated []string
	Stats   Stats
	// deferred has the net lines that are left to RollUp. regions names their codes, and none is before oldest.
	deferred [intern.Parts]deferredPart
	regions  []string
	oldest   order.Time
}

// Len returns the number of totals in all views.
func (h *PartialScores) Len() (totals int) {
	for _, parts := range h.Views {
		for part := range parts {
			totals += parts[part].IDs.Len()
		}
	}
	return totals
}

func (h *PartialScores) hasDeferred() bool {
	return slices.ContainsFunc(h.deferred[:], func(part deferredPart) bool { return part.ids.Len() > 0 })
}

// Unrated returns the unrated currencies of all the partial scores, sorted.
func Unrated(partials ...*PartialScores) (currencies []string) {
	for _, h := range partials {
		currencies = append(currencies, h.Unrated...)
	}
	slices.Sort(currencies)
	return slices.Compact(currencies)
}

// Products returns a filter of the product ids that have a total in any view or deferred lines, and about how many they
// are.
func (h *PartialScores) Products() (filter *intern.Filter, count int) {
	for _, parts := range h.Views {
		inView := 0
		for i := range parts {
			inView += parts[i].IDs.Len() + h.deferred[i].ids.Len()
		}
		count = max(count, inView)
	}
	filter = intern.NewFilter(count)
	add := func(ids *intern.Strings) {
		for number := range uint32(ids.Len()) {
			filter.Add(intern.HashOf(ids.At(number)))
		}
	}
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, i int) {
		for _, parts := range h.Views {
			add(&parts[i].IDs)
		}
		add(&h.deferred[i].ids)
	})
	return filter, count
}

// Stats counts the lines that had no effect, by reason.
type Stats struct {
	// Repeats are copies of an event, and Conflicts are copies that disagree and lost.
	Repeats, Conflicts int64
	// AfterCut are later than the time of the ranking.
	AfterCut int64
	// Unmatched are returns and cancels of a product that their order did not buy.
	Unmatched int64
	// StrayCancels name a whole order of which this shard has no line.
	StrayCancels int64
}

// Plus returns the sums.
func (s Stats) Plus(other Stats) Stats {
	s.add(other, 1)
	return s
}

// add adds other, times sign.
func (s *Stats) add(other Stats, sign int64) {
	s.Repeats += sign * other.Repeats
	s.Conflicts += sign * other.Conflicts
	s.AfterCut += sign * other.AfterCut
	s.Unmatched += sign * other.Unmatched
	s.StrayCancels += sign * other.StrayCancels
}

// partialBuilder is a PartialScores that goroutines fill, a part each.
type partialBuilder struct {
	views    []View
	plan     *plan
	tallies  [][intern.Parts]Tallies
	deferred [intern.Parts]deferredPart

	mutex sync.Mutex
	stats Stats
	seen  currencySet
}

func newPartialBuilder(job Job, p *plan) *partialBuilder {
	return &partialBuilder{views: job.Views, plan: p, tallies: make([][intern.Parts]Tallies, len(job.Views))}
}

// adder returns what adds a product's total in a view.
func (h *partialBuilder) adder(id string, part int) func(view int, t *total) {
	return func(view int, t *total) { h.tallies[view][part].add(id, t, h.plan.frames[view].buyers > 0) }
}

// report adds what netting a part has found.
func (h *partialBuilder) report(n *netter) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.stats.add(n.stats, 1)
	h.seen.merge(&n.seen)
}

func (h *partialBuilder) finish(extra Stats) *PartialScores {
	result := &PartialScores{
		Views:    map[View]*[intern.Parts]Tallies{},
		Stats:    h.stats,
		deferred: h.deferred,
		regions:  h.plan.regions,
		oldest:   h.plan.oldest,
	}
	result.Stats.add(extra, 1)
	for i, view := range h.views {
		result.Views[view] = &h.tallies[i]
	}
	for code, currency := range h.plan.currencies {
		if currency != "" && h.seen.has(uint8(code)) && h.plan.rules.Rates[currency] == 0 {
			result.Unrated = append(result.Unrated, currency)
		}
	}
	slices.Sort(result.Unrated)
	return result
}

// NewPartialScores returns an empty one, for totals that another program has counted.
func NewPartialScores(views []View) *PartialScores {
	h := &PartialScores{Views: map[View]*[intern.Parts]Tallies{}}
	for _, view := range views {
		h.Views[view] = new([intern.Parts]Tallies)
	}
	return h
}

// Add adds a product's total in a view, with the number of its buyers.
// It must be one that is ranked itself, since buyers that are only a number cannot be united.
func (h *PartialScores) Add(rules *board.Board, view View, id string, units order.Units, score Score, buyers int) {
	t := total{score: score, units: units}
	enough := rules.BuyersToCount(view.Region)
	for buyer := range min(buyers, enough) {
		t.buyers = append(t.buyers, uint64(buyer))
	}
	h.Views[view][intern.HashOf(id).Part()].add(id, &t, enough > 0)
}
