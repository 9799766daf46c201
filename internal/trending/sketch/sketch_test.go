package sketch

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestTheShapeFollowsFromEpsilonAndDelta(t *testing.T) {
	shape, err := ShapeFor(0.00001, 0.01)
	testenv.Must(t, err)
	testenv.Same(t, shape, Shape{Rows: 5, Width: 271_829})
	testenv.Same(t, []uint64{MaxError(0.00001, 45_000_000), MaxError(0.0003, 10_000), MaxError(0.1, 19)}, []uint64{450, 3, 1})
	for _, bad := range [][2]float64{
		{0, 0.1}, {1, 0.1}, {math.NaN(), 0.1}, {0.1, 0}, {0.1, 1}, {0.1, math.NaN()}, {1e-9, 0.01}, {1e-320, 0.5},
	} {
		if _, err := ShapeFor(bad[0], bad[1]); err == nil {
			t.Errorf("%v is taken", bad)
		}
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestTheBoundsHoldOn45MillionZipfKeys(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	const total, universe, epsilon = 45_000_000, 10_000_000, 0.00001
	shape, _ := ShapeFor(epsilon, 0.01)
	s := New(shape, 1000)
	exact := make([]uint32, universe)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, universe-1)
	var early uint64
	for i := range total {
		key := zipf.Uint64()
		exact[key]++
		s.Add(strconv.FormatUint(key, 10))
		if i == total/100 {
			early = liveHeap()
		}
	}
	if late := liveHeap(); late > early+1<<20 {
		t.Errorf("the heap has grown from %d to %d bytes", early, late)
	}
	var seen []Entry
	var tooHigh int
	var worst uint64
	for key, count := range exact {
		if count == 0 {
			continue
		}
		entry := Entry{Key: strconv.Itoa(key), Estimate: uint64(count)}
		estimate := s.Estimate(entry.Key)
		seen = append(seen, entry)
		worst = max(worst, estimate-entry.Estimate)
		if estimate < entry.Estimate {
			t.Fatalf("%v is estimated at %d", entry, estimate)
		} else if estimate-entry.Estimate > MaxError(epsilon, total) {
			tooHigh++
		}
	}
	t.Logf("%d of %d keys are more than 450 too high, and the worst by %d", tooHigh, len(seen), worst)
	if tooHigh > len(seen)/100 {
		t.Fail()
	}
	slices.SortFunc(seen, func(a, b Entry) int { return cmp.Compare(b.Estimate, a.Estimate) })
	testenv.Same(t, keysOf(s.Top(100)), keysOf(seen[:100]))
}

func keysOf(entries []Entry) (keys []string) {
	for _, entry := range entries {
		keys = append(keys, entry.Key)
	}
	return slices.Sorted(slices.Values(keys))
}

func TestMergedSketchesEqualOneOfAllTheirKeys(t *testing.T) {
	shape, _ := ShapeFor(0.001, 0.01)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.2, 1, 1e6)
	whole := New(shape, 200)
	merged := New(shape, 200)
	decoded := New(shape, 200)
	for part := range 6 {
		s := New(shape, 200)
		for range 20_000 {
			// Each part has favourites of its own.
			key := strconv.FormatUint(zipf.Uint64()+uint64(part*part), 10)
			s.Add(key)
			whole.Add(key)
		}
		merged.Merge(s)
		testenv.Must(t, decoded.MergeEncoded(s.Encode()))
	}
	for _, s := range []*Sketch{merged, decoded} {
		testenv.Same(t, []any{s.Total, s.counters, s.Top(30)}, []any{whole.Total, whole.counters, whole.Top(30)})
	}
}

func TestAKeyThatRisesLateReplacesACandidate(t *testing.T) {
	s := New(Shape{Rows: 4, Width: 1000}, 2)
	for _, key := range []string{"a", "a", "b", "c", "c", "c", "a", "d"} {
		s.Add(key)
	}
	testenv.Same(t, s.Top(5), []Entry{{Key: "a", Estimate: 3}, {Key: "c", Estimate: 3}})
}

func FuzzMergeEncoded(f *testing.F) {
	s := New(Shape{Rows: 2, Width: 3}, 2)
	s.Add("a")
	f.Add(s.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		first := New(s.Shape, 2)
		second := New(s.Shape, 2)
		if first.MergeEncoded(data) == nil {
			testenv.Must(t, second.MergeEncoded(first.Encode()))
			testenv.Same(t, second.Top(2), first.Top(2))
		}
	})
}
