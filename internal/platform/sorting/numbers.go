package sorting

import (
	"slices"
)

const (
	// gap leaves room between two numbers, so that a product that later comes between them needs only its own changed.
	gap = 1000
	// maxNumber is within the 32 bits that WordPress stores.
	maxNumber = 2_000_000_000
)

// Numbered is a product in a list that is sorted by a number.
type Numbered struct {
	Number int
	// MayTie is set where the product's order among others like it does not matter.
	MayTie bool
}

// Numbers takes products in the order that is wanted, and returns numbers that sort them so.
// It keeps as many of their own as the room between those allows.
func Numbers(products []Numbered) []int {
	numbers := make([]int, len(products))
	uses := map[int]int{}
	for i, p := range products {
		numbers[i] = p.Number
		uses[p.Number]++
	}
	stays := longestRun(numbers, func(i int) bool { return products[i].MayTie || uses[numbers[i]] == 1 })
	for start := 0; start < len(numbers); start++ {
		if !stays[start] {
			start = renumberFrom(numbers, stays, start)
		}
	}
	if slices.ContainsFunc(numbers, func(number int) bool { return number > maxNumber || number < -maxNumber }) {
		spread(numbers, 0, len(numbers))
	}
	return numbers
}

// renumberFrom gives numbers to the products from start to the next that stays, and returns where they end.
// Where there is no room for them, it takes in their neighbours on the side of the nearer end of the list.
func renumberFrom(numbers []int, stays []bool, start int) (end int) {
	for end = start; ; {
		for end < len(numbers) && !stays[end] {
			end++
		}
		switch {
		case spread(numbers, start, end):
			return end
		case start < len(numbers)-end:
			start--
		default:
			end++
		}
	}
}

// spread puts the numbers from start to end evenly between their neighbours. It reports false if there is no room.
func spread(numbers []int, start, end int) bool {
	count := end - start
	var first int
	step := gap
	switch {
	case start == 0 && end == len(numbers):
		// A new product has the number 0, so it starts behind these.
		first = -count * gap
	case start == 0:
		first = numbers[end] - count*gap
	case end == len(numbers):
		first = numbers[start-1] + gap
	default:
		step = (numbers[end] - numbers[start-1]) / (count + 1)
		first = numbers[start-1] + step
	}
	if step < 1 {
		return false
	}
	for i := range count {
		numbers[start+i] = first + i*step
	}
	return true
}
