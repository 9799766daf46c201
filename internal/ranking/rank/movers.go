package rank

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/ranking/count"
)

// GainPlaces is the number of decimals that a gain is shown with. Its order is exact.
const GainPlaces = 6

// Move says how a product has risen in a day.
type Move struct {
	Gain Gain
	// OldRank is 0 if the product was not ranked then.
	OldRank, NewRank int
}

// Gain is the exact ratio of a score's rise to the earlier score, or to 1 if that was less.
type Gain struct{ rise, base count.Score }

func gainOf(now *Entry, earlier *Entry) Gain {
	gain := Gain{rise: now.Score, base: decimal.Widen(decimal.Pow10[count.ScorePlaces])}
	if earlier != nil {
		if gain.rise = now.Score.Sub(earlier.Score); earlier.Score.Cmp(gain.base) > 0 {
			gain.base = earlier.Score
		}
	}
	return gain
}

// Float64 returns the gain, nearly.
func (g Gain) Float64() float64 { return g.rise.Float64() / g.base.Float64() }

func (g Gain) String() string { return decimal.FormatRatio(g.rise.Big(), g.base.Big(), GainPlaces) }

func (g Gain) compare(other Gain) int {
	if g.base == other.base {
		return g.rise.Cmp(other.rise)
	}
	if a, b := g.Float64(), other.Float64(); math.Abs(a-b) > 1e-9*a {
		return cmp.Compare(a, b)
	}
	return new(big.Int).Mul(g.rise.Big(), other.base.Big()).Cmp(new(big.Int).Mul(other.rise.Big(), g.base.Big()))
}

// Movers returns the products that gained most in a day, indexed by category.
// They are always over the board's own window. The request must be WithMovers.
func (r *Ranking) Movers(top int) []List {
	byRegion := map[string][]List{}
	lists := r.Best(1)
	for category := range lists {
		region := lists[category].Standings.View.Region
		if byRegion[region] == nil {
			byRegion[region] = r.moversIn(region, top)
		}
		lists[category] = byRegion[region][category]
	}
	return lists
}

func (r *Ranking) moversIn(region string, top int) []List {
	now, earlier := r.standings[r.mainView(region)], r.standings[r.earlierView(region)]
	entries := func(position uint32) (*Entry, *Entry) {
		ref := now.ranked[position].ref
		return now.entry(ref), earlier.Find(now.id(ref))
	}
	type riser struct {
		gain     Gain
		position uint32
	}
	var risers []riser
	for position, product := range now.ranked {
		if product.units < r.Board.MoversMinUnits {
			continue
		}
		if gain := gainOf(entries(uint32(position))); gain.rise.Cmp(count.Score{}) > 0 {
			risers = append(risers, riser{gain, uint32(position)})
		}
	}
	slices.SortFunc(risers, func(a, b riser) int { return cmp.Or(b.gain.compare(a.gain), cmp.Compare(a.position, b.position)) })
	selection := make([]uint32, len(risers))
	for i := range risers {
		selection[i] = risers[i].position
	}

	newRanks, oldRanks := now.shelve(r.Catalog, nil, 0), earlier.shelve(r.Catalog, nil, 0)
	lists := make([]List, r.Catalog.Tree.Len())
	for category, sh := range now.shelve(r.Catalog, selection, top) {
		moves := make([]Move, len(sh.positions))
		for i, position := range sh.positions {
			current, old := entries(position)
			moves[i] = Move{gainOf(current, old), rankAmong(oldRanks[category].positions, old), rankAmong(newRanks[category].positions, current)}
		}
		lists[category] = List{Standings: now, Total: sh.count, positions: sh.positions, Moves: moves}
	}
	return lists
}
