package queue

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/testenv"
)

var (
	seedDraw  = Record{Kind: Draw, Seed: []byte("seed"), SKUs: []string{"a", "b"}}
	closeList = Record{Kind: CloseList, SKUs: []string{"a", "b"}}
)

func beaconDraw(seed string) Record {
	return Record{Kind: BeaconDraw, Seed: []byte(seed), Drand: &draw.Drand{
		ChainHash: "c", AnnouncedRound: 1, Round: 2, DueAt: time.Unix(9, 0).UTC(), PublishedAt: time.Unix(3, 0).UTC(),
		Signature: "00", Randomness: strings.Repeat("ab", 32),
	}}
}

func replayed(records ...Record) *State {
	state := NewState()
	for i := range records {
		_, _ = state.Apply(&records[i]) // random records are often refused
	}
	return state
}

func TestWhatHappensAfterTheClosingMovesNobodyOnTheList(t *testing.T) {
	for seed := uint64(0); seed < 20; seed += 2 {
		records := randomRecords(seed)
		quiet := replayed(append(records[:152:152], beaconDraw("another seed"))...)
		waiting := replayed(records[:252]...)
		busy := replayed(records...)
		testenv.Same(t, waiting.Drawn(), nil)
		testenv.Same(t, busy.Drawn().ListSHA256, waiting.ClosedList().SHA256)
		testenv.Same(t, busy.Drawn().OrderSHA256, quiet.Drawn().OrderSHA256)
		for account := range accounts {
			name := fmt.Sprint("é", account)
			listed, now := quiet.Find(name), busy.Find(name)
			testenv.Same(t, waiting.Find(name).Position, 0)
			switch {
			case listed.IsQueued() && listed.Entry.ID == now.Entry.ID:
				testenv.Same(t, []any{now.Entry, now.Position, now.IsLate}, []any{listed.Entry, listed.Position, false})
			case now.IsQueued():
				testenv.Same(t, now.IsLate && now.Position > quiet.Len(int(now.Entry.Item)), true)
			}
		}
	}
}

func TestAListIsDrawnOnlyInTheWayThatItWasClosed(t *testing.T) {
	testenv.Same(t, replayed(closeList, seedDraw).Drawn(), nil)
	testenv.Same(t, replayed(beaconDraw("seed")).ClosedList(), nil)
	testenv.Same(t, replayed(seedDraw, closeList, beaconDraw("seed")).Drawn().Drand, nil)
}

func TestOnlyABatchOfABeaconIsRefusedByAnEarlierRelease(t *testing.T) {
	earlier := stored.Format{Kind: "line", Version: 1}
	_, err := stored.Open(Encode(randomRecords(1)), earlier)
	testenv.Must(t, err)
	_, err = stored.Open(Encode([]Record{closeList}), earlier)
	testenv.Same(t, errors.Is(err, stored.ErrNewer), true)
}
