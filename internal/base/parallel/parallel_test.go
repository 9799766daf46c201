package parallel

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/base/supervise"
)

// lowered counts threads. It outlasts a test, as they and the effect of LeaveRoom do.
var lowered atomic.Int64

func TestOnlyBackgroundWorkGivesWayAndEachPieceIsDoneOnce(t *testing.T) {
	before := lowered.Load()
	LeaveRoom(func() { lowered.Add(1) })
	GiveWay(true)
	defer GiveWay(false)
	Each(1000, func(*struct{}, int) {})
	if lowered.Load() != before {
		t.Error("work that a request may wait for has given way")
	}

	var done [1000]atomic.Int64
	EachInBackground(len(done), func(_ *struct{}, i int) {
		done[i].Add(1)
		GiveWay(i/100%2 == 0)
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

func TestAPanicInOnePieceReachesTheCallerAndBlocksNoTurn(t *testing.T) {
	var turns Turns
	err := supervise.Catch(func() error {
		Each(100, func(_ *struct{}, i int) {
			defer turns.Pass(i)
			if i == 3 {
				panic("piece 3 fails")
			}
			turns.Take(i, func() {})
		})
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "piece 3 fails") {
		t.Errorf("the caller gets %v", err)
	}
}
