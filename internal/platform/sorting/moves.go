// Package sorting works out the fewest changes that put a shop's products in a wanted order.
//
// Both platforms need the same idea. The products that are already in the right order among themselves can stay where
// they are, and the largest such set is a longest increasing subsequence. Every other product must be changed once.
package sorting

import (
	"slices"
	"sort"
)

// Move takes a product out of a list, and puts it back at a position, which counts from 0.
type Move struct {
	ID       string
	Position int
}

// Moves returns the fewest that give the wanted order when they are made one after another.
// Products that are not in the current list are passed over, and those that are not wanted anywhere go last.
func Moves(current, wanted []string) (moves []Move) {
	places := placesOf(current, wanted)
	stays := longestRun(places, func(int) bool { return true })
	// A product goes right behind the one that is wanted before it. Ahead of it then are all that are wanted before
	// it, and those that still wait for their move ahead of the last one that stays.
	isWaiting := make([]bool, len(current))
	for i, place := range places {
		isWaiting[place] = !stays[i]
	}
	passed := 0
	waitingAhead := 0
	for i, place := range places {
		if stays[i] {
			for ; passed < place; passed++ {
				if isWaiting[passed] {
					waitingAhead++
				}
			}
			continue
		}
		isWaiting[place] = false
		if place < passed {
			waitingAhead--
		}
		moves = append(moves, Move{ID: current[place], Position: i + waitingAhead})
	}
	return moves
}

// placesOf returns the current position of each product, in the order that is wanted.
func placesOf(current, wanted []string) (places []int) {
	placeOf := make(map[string]int, len(current))
	for place, id := range current {
		placeOf[id] = place
	}
	for _, id := range slices.Concat(wanted, current) {
		if place, isLeft := placeOf[id]; isLeft {
			places = append(places, place)
			delete(placeOf, id)
		}
	}
	return places
}

// longestRun marks a longest subsequence that never falls, among the values that may be in it.
func longestRun(values []int, mayStay func(i int) bool) []bool {
	// ends has, for each length, the index of the lowest value that a subsequence of that length ends with.
	var ends []int
	before := make([]int, len(values))
	for i, value := range values {
		if !mayStay(i) {
			continue
		}
		length := sort.Search(len(ends), func(n int) bool { return values[ends[n]] > value })
		before[i] = -1
		if length > 0 {
			before[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	stays := make([]bool, len(values))
	if len(ends) == 0 {
		return stays
	}
	for i := ends[len(ends)-1]; i >= 0; i = before[i] {
		stays[i] = true
	}
	return stays
}
