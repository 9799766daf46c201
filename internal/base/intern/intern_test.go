package intern

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTableEqualsMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var table Table
	numbers := map[string]uint32{}
	for range 100_000 {
		id := strings.Repeat("x", random.IntN(10)) + fmt.Sprint(random.IntN(5000))
		want, known := numbers[id]
		if got, found := table.Find(id, HashOf(id)); found != known || found && got != want {
			t.Fatalf("Find(%q) = %d, %t; want %d, %t", id, got, found, want, known)
		}
		if !known {
			want = uint32(len(numbers))
			numbers[id] = want
		}
		if got, added := table.Add(id, HashOf(id)); got != want || added == known || table.At(got) != id {
			t.Fatalf("Add(%q) = %d, %t; want %d", id, got, added, want)
		}
	}
}

func TestATableNeverFillsHoweverLittleWasReserved(t *testing.T) {
	var table Table
	for reserved := range 20 {
		table.Reset(reserved, 0)
		for i := range 40 {
			id := fmt.Sprint(i)
			if number, added := table.Add(id, HashOf(id)); !added || int(number) != i || table.Len() >= len(table.index.slots) {
				t.Fatalf("with room for %d, id %d gets %d, %t, in %d slots", reserved, i, number, added, len(table.index.slots))
			}
		}
	}
}

func TestConsecutiveIDsSpreadEvenly(t *testing.T) {
	const ids = 1 << 19
	var parts [Parts]int
	var shards [3]int
	seen := map[Hash]bool{}
	for i := range ids {
		hash := HashOf(fmt.Sprint(i))
		seen[hash] = true
		parts[hash.Part()]++
		shards[hash.Shard(len(shards))]++
	}
	if len(seen) != ids {
		t.Errorf("%d ids have %d hashes", ids, len(seen))
	}
	for _, counts := range [][]int{parts[:], shards[:]} {
		for i, count := range counts {
			if even := ids / len(counts); count < even*9/10 || count > even*11/10 {
				t.Errorf("number %d of %d has %d ids", i, len(counts), count)
			}
		}
	}
}

func TestFilterNeverDeniesAndSeldomAdmitsWrongly(t *testing.T) {
	const ids = 100_000
	filter := NewFilter(ids)
	admitted := 0
	for i := range ids {
		filter.Add(HashOf(fmt.Sprint(i)))
	}
	for i := range ids {
		if !filter.MayHave(HashOf(fmt.Sprint(i))) {
			t.Fatalf("%d is denied", i)
		}
		if filter.MayHave(HashOf(fmt.Sprint(ids + i))) {
			admitted++
		}
	}
	if admitted > ids/5 {
		t.Errorf("%d of %d others are admitted", admitted, ids)
	}
}

// partOfIDs is like one part's lines: 40,000 of them, of 7,000 products.
func partOfIDs() []string {
	random := rand.New(rand.NewPCG(1, 1))
	ids := make([]string, 40_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("P%07d", random.IntN(7000)*701)
	}
	return ids
}

func BenchmarkTable(b *testing.B) {
	ids := partOfIDs()
	b.Run("brisk", func(b *testing.B) {
		for b.Loop() {
			var table Table
			for _, id := range ids {
				table.Add(id, HashOf(id))
			}
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			numbers := map[string]uint32{}
			for _, id := range ids {
				if _, known := numbers[id]; !known {
					numbers[strings.Clone(id)] = uint32(len(numbers))
				}
			}
		}
	})
}
