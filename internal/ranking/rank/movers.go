package rank

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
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

// GainOf returns the gain from one score to another.
func GainOf(now, earlier count.Score) Gain {
	gain := Gain{rise: now.Sub(earlier), base: decimal.Widen(decimal.Pow10[count.ScorePlaces])}
	if earlier.Cmp(gain.base) > 0 {
		gain.base = earlier
	}
	return gain
}

// Float64 returns the gain, nearly.
func (g Gain) Float64() float64 { return g.rise.Float64() / g.base.Float64() }

func (g Gain) String() string { return decimal.FormatRatio(g.rise.Big(), g.base.Big(), GainPlaces) }

// Compare returns -1, 0 or 1 as the gain is less than, equal to or more than another.
func (g Gain) Compare(other Gain) int {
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

// Mover is a product whose score has risen.
type Mover struct {
	ID string
	// Entry and Position are those that it has now.
	Entry    *Entry
	Position uint32
	// OldPlace is its earlier position plus one, or 0 if it was not ranked then.
	OldPlace uint32
	OldScore count.Score
	gain     Gain
}

// IsMover reports whether a product is among the movers, given its score of a day before.
func (r *Request) IsMover(now *Entry, oldScore count.Score) bool {
	return now.Reason == Ranked && now.Units >= r.Board.MoversMinUnits && now.Score.Cmp(oldScore) > 0
}

// FindMovers returns the movers among all products, the one that gained most first.
func (r *Request) FindMovers(now, earlier *Standings) []Mover {
	var byPart [intern.Parts][]Mover
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		now.EachIn(part, func(id string, entry *Entry, position uint32) {
			// This spares most products the look-up.
			if entry.Units < r.Board.MoversMinUnits {
				return
			}
			mover := Mover{ID: id, Entry: entry, Position: position}
			if old := earlier.Find(id); old != nil {
				mover.OldScore = old.Score
				if old.Reason == Ranked {
					mover.OldPlace = old.position + 1
				}
			}
			if r.IsMover(entry, mover.OldScore) {
				mover.gain = GainOf(entry.Score, mover.OldScore)
				byPart[part] = append(byPart[part], mover)
			}
		})
	})
	movers := slices.Concat(byPart[:]...)
	slices.SortFunc(movers, func(a, b Mover) int {
		return cmp.Or(b.gain.Compare(a.gain), cmp.Compare(a.Position, b.Position))
	})
	return movers
}

func (r *Ranking) moversIn(region string, top int) []List {
	now := r.standings[r.MainView(region)]
	earlier := r.standings[r.EarlierView(region)]
	movers := r.FindMovers(now, earlier)
	products := make([]RankedProduct, len(movers))
	for i := range movers {
		products[i] = now.ranked[movers[i].Position]
	}

	newRanks := r.listByCategory(now.ranked, nil, 0)
	oldRanks := r.listByCategory(earlier.ranked, nil, 0)
	lists := make([]List, r.Catalog.Tree.Len())
	for category, list := range r.listByCategory(products, nil, top) {
		moves := make([]Move, len(list.Positions))
		for i, index := range list.Positions {
			mover := &movers[index]
			moves[i] = Move{
				Gain:    mover.gain,
				OldRank: placeIn(oldRanks[category].Positions, mover.OldPlace),
				NewRank: placeIn(newRanks[category].Positions, mover.Position+1),
			}
			list.Positions[i] = mover.Position
		}
		lists[category] = List{Standings: now, Total: list.Count, positions: list.Positions, Moves: moves}
	}
	return lists
}
