package storetest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

// Intake checks a queue.Intake.
func Intake(t *testing.T, open Opener[queue.Intake]) {
	drawInTwoSteps(t, 5, open, open)
	const key, accounts, devices = 7, 300, 200
	ctx := t.Context()
	intake := open()
	// Each account enters three times at once, and a third of them share a device. The draw falls in the middle.
	var answers [3 * accounts]queue.Shopper
	var errs [3*accounts + 1]error
	var crowd sync.WaitGroup
	for i := range answers {
		crowd.Go(func() {
			record := queue.Record{
				Kind:     queue.Enter,
				Account:  fmt.Sprint("account ", i/3),
				ID:       queue.EntryID(i + 1),
				Device:   queue.Device{byte(i / 3 % devices)},
				Quantity: 1,
			}
			answers[i], errs[i] = intake.Submit(ctx, key, &record)
		})
		if i == len(answers)/2 {
			crowd.Go(func() {
				_, errs[len(answers)] = intake.Submit(ctx, key, &queue.Record{
					Kind:      queue.Draw,
					Seed:      make([]byte, 32),
					SKUs:      []string{"a"},
					IsLottery: true,
				})
			})
		}
	}
	crowd.Wait()
	testenv.Must(t, errs[len(answers)])

	check := func() (positions []int) {
		state, err := intake.Open(ctx, key)
		testenv.Must(t, err)
		for i, answer := range answers {
			kept := state.Find(fmt.Sprint("account ", i/3))
			if !kept.HasEntered {
				testenv.Same(t, refusal.CodeOf(errs[i]), refusal.DeviceUsed)
				continue
			}
			testenv.Must(t, errs[i])
			testenv.Same(t, answer.Entry, kept.Entry)
			testenv.Same(t, answer.Position == 0 || answer.Position == kept.Position, true)
			if i%3 == 0 {
				positions = append(positions, kept.Position)
			}
		}
		return positions
	}
	positions := check()
	for i, position := range slices.Sorted(slices.Values(positions)) {
		testenv.Same(t, position, i+1)
	}
	testenv.Same(t, len(positions), devices)
	intake.Unload(key)
	testenv.Same(t, check(), positions)
	intake = open()
	testenv.Same(t, check(), positions)

	admitted, err := intake.Submit(ctx, key+1, &queue.Record{Kind: queue.Admit, Account: "account 1", Score: 90})
	testenv.Must(t, err)
	testenv.Same(t, admitted.HasEntered, false)
	testenv.Must(t, intake.Delete(ctx, key))
	for range 2 {
		gone, err := intake.Open(ctx, key)
		testenv.Must(t, err)
		testenv.Same(t, gone.Counts(), queue.Counts{})
		again, err := intake.Submit(ctx, key+1, &queue.Record{Kind: queue.Admit, Account: "account 1"})
		testenv.Must(t, err)
		testenv.Same(t, again.Entry.Score, 90)
		intake = open()
	}
}
