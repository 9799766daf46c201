package board

import (
	"math"
	"math/big"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
)

// WeightPlaces is the number of decimals that a decay and a weight keep.
const WeightPlaces = 6

// FullWeight is the weight of the newest bucket, in millionths.
const FullWeight = 1_000_000

// Decay is the share of its weight that a sale keeps each hour, in millionths.
type Decay int64

// NoDecay weighs every bucket alike.
const NoDecay Decay = FullWeight

func (d Decay) String() string { return decimal.Format(int64(d), WeightPlaces) }

// Weight returns the weight of a bucket that lies age buckets before the
// newest: decay^hours in millionths, rounded half up. It is the same on every
// processor, because a float decides only where it is far from a tie.
func (d Decay) Weight(age int64, bucket time.Duration) int64 {
	perHour := int64(time.Hour / bucket)
	estimate := FullWeight * math.Exp(float64(age)/float64(perHour)*math.Log1p(float64(d-NoDecay)/FullWeight))
	below := math.Floor(estimate)
	if math.Abs(estimate-below-0.5) > 1e-8 {
		return int64(math.Round(estimate))
	}
	// Round up if decay^(age/perHour) ≥ halfway, with both sides raised to perHour.
	power := func(base, exponent int64) *big.Int {
		return new(big.Int).Exp(big.NewInt(base), big.NewInt(exponent), nil)
	}
	weight := new(big.Int).Mul(power(int64(d), age), power(2*FullWeight, perHour))
	halfway := new(big.Int).Mul(power(2*int64(below)+1, perHour), power(FullWeight, age))
	if weight.Cmp(halfway) >= 0 {
		return int64(below) + 1
	}
	return int64(below)
}
