package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// driftingDemand returns each day's shares. They follow Zipf's law with a flat top, and drift around it.
func driftingDemand(random *rand.Rand, products int) [][]float64 {
	drift := make([]float64, products)
	for product := range drift {
		drift[product] = random.NormFloat64() * dailyDrift / math.Sqrt(1-driftMemory*driftMemory)
	}
	days := make([][]float64, (pastHours+watchedHours)/24)
	for day := range days {
		shares := make([]float64, products)
		total := 0.0
		for product := range shares {
			drift[product] = driftMemory*drift[product] + dailyDrift*random.NormFloat64()
			shares[product] = math.Exp(drift[product]) / float64(product+3)
			total += shares[product]
		}
		for product := range shares {
			shares[product] /= total
		}
		days[day] = shares
	}
	return days
}

// productPicker returns what draws a product's id, which is its number, by the given shares.
func productPicker(random *rand.Rand, shares []float64) func() string {
	upTo := slices.Clone(shares)
	for product := 1; product < len(upTo); product++ {
		upTo[product] += upTo[product-1]
	}
	return func() string {
		product, _ := slices.BinarySearch(upTo, random.Float64()*upTo[len(upTo)-1])
		return strconv.Itoa(product)
	}
}

// largest adds up so many of the largest shares.
func largest(shares []float64, count int) (sum float64) {
	for _, share := range slices.Sorted(slices.Values(shares))[len(shares)-count:] {
		sum += share
	}
	return sum
}
