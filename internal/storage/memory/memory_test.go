package memory

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestLimiter(t *testing.T) { storetest.Limiter(t, NewLimiter()) }

func TestTheLimiterForgetsKeysThatAreNotUsed(t *testing.T) {
	limiter := NewLimiter()
	for second := range 1000 {
		_, err := limiter.Add(t.Context(), fmt.Sprint(second), "", 1, time.Unix(int64(second), 0))
		testenv.Must(t, err)
	}
	testenv.Same(t, len(limiter.fresh)+len(limiter.stale) <= 120, true)
}

// stuckJournal takes batches only once it is freed.
type stuckJournal struct {
	queue.Journal
	freed   chan struct{}
	batches int
}

func (j *stuckJournal) ReadBatches(context.Context, int64, int64) ([][]byte, error) { return nil, nil }

func (j *stuckJournal) AppendBatch(context.Context, int64, int64, []byte) error {
	<-j.freed
	j.batches++
	return nil
}

func TestASlowDiskShedsRecordsButNotTheDrawAndShowsNothingUnwritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal := &stuckJournal{freed: make(chan struct{})}
		intake := NewIntake(journal)
		state, err := intake.Open(t.Context(), 1)
		testenv.Must(t, err)
		start := func(records ...queue.Record) {
			go func() {
				if err := intake.Copy(t.Context(), 1, records); err != nil {
					t.Errorf("%d records of kind %d are refused: %v", len(records), records[0].Kind, err)
				}
			}()
			synctest.Wait()
		}
		var admissions []queue.Record
		for number := range maxWaitingRecords + 1 {
			admissions = append(admissions, queue.Record{Kind: queue.Admit, Account: fmt.Sprint(number)})
		}
		start(admissions[0])
		start(admissions[1:]...)
		_, err = intake.Submit(t.Context(), 1, &queue.Record{Kind: queue.Admit, Account: "one too many"})
		testenv.Same(t, refusal.CodeOf(err), refusal.Overloaded)
		start(queue.Record{Kind: queue.Draw})
		testenv.Same(t, state.Counts().Passes, 0)

		close(journal.freed)
		synctest.Wait()
		testenv.Same(t, state.Counts().Passes, maxWaitingRecords+1)
		testenv.Same(t, journal.batches, 2)
	})
}
