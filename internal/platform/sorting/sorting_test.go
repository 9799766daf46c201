package sorting

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func apply(list []string, moves []Move) []string {
	list = slices.Clone(list)
	for _, move := range moves {
		at := slices.Index(list, move.ID)
		list = slices.Insert(slices.Delete(list, at, at+1), move.Position, move.ID)
	}
	return list
}

// longestCommon is the most products that two orders agree on, which is how many need no move.
func longestCommon(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, x := range a {
		next := make([]int, len(b)+1)
		for j, y := range b {
			next[j+1] = max(row[j+1], next[j])
			if x == y {
				next[j+1] = row[j] + 1
			}
		}
		row = next
	}
	return row[len(b)]
}

func TestMovesGiveTheWantedOrderAndAreFewest(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var current []string
		for i := range random.IntN(14) {
			current = append(current, fmt.Sprint(i))
		}
		wanted := slices.Clone(current)
		random.Shuffle(len(wanted), func(i, j int) { wanted[i], wanted[j] = wanted[j], wanted[i] })
		moves := Moves(current, wanted)
		testenv.Same(t, apply(current, moves), wanted)
		testenv.Same(t, len(moves), len(current)-longestCommon(current, wanted))
	}
}

func TestMovesPassOverProductsThatHaveGoneAndPutNewOnesLast(t *testing.T) {
	current := strings.Fields("new a b c")
	testenv.Same(t, apply(current, Moves(current, strings.Fields("c gone a b"))), strings.Fields("c a b new"))
}

func TestNumbersSortAsWantedAndThenStay(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 1))
		scale := []int{1, 1, 1000, 100_000_000}[seed%4]
		products := make([]Numbered, random.IntN(16))
		for i := range products {
			products[i] = Numbered{Number: (random.IntN(41) - 20) * scale, MayTie: random.IntN(3) == 0}
		}
		numbers := Numbers(products)
		for i, number := range numbers {
			isTie := i > 0 && number == numbers[i-1] && products[i].MayTie && products[i-1].MayTie
			if i > 0 && number <= numbers[i-1] && !isTie || max(number, -number) > maxNumber {
				t.Fatalf("seed %d: %v get the numbers %v", seed, products, numbers)
			}
			products[i].Number = number
		}
		testenv.Same(t, Numbers(products), numbers)
	}
}

func TestNumbersChangeOnlyWhatMust(t *testing.T) {
	unranked := Numbered{MayTie: true}
	for name, c := range map[string]struct {
		products []Numbered
		want     []int
	}{
		"a shop that was never sorted keeps its unranked products at 0": {
			[]Numbered{{}, {}, unranked, unranked, unranked, {}}, []int{-2000, -1000, 0, 0, 0, 1000},
		},
		"a product that rises is the only one to change": {
			[]Numbered{{Number: -4000}, {Number: -1000}, {Number: -3000}, {Number: -2000}, unranked},
			[]int{-4000, -3500, -3000, -2000, 0},
		},
	} {
		t.Run(name, func(t *testing.T) { testenv.Same(t, Numbers(c.products), c.want) })
	}
}
