package parallel

import (
	"sync/atomic"
	"testing"
)

func TestEachPieceIsDoneOnceWhileTheWorkChangesThreads(t *testing.T) {
	var lowered atomic.Int64
	LeaveRoom(func() { lowered.Add(1) })
	var done [1000]atomic.Int64
	Background(func() {
		Each(len(done), func(_ *struct{}, i int) {
			done[i].Add(1)
			GiveWay(i/100%2 == 0)
		})
	})
	for i := range done {
		if count := done[i].Load(); count != 1 {
			t.Fatalf("piece %d is done %d times", i, count)
		}
	}
	if lowered.Load() == 0 {
		t.Error("no work has given way")
	}
}
