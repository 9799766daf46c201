package memory

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale"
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

// stuckLine takes batches only once it is freed.
type stuckLine struct {
	sale.Line
	freed   chan struct{}
	batches int
}

func (l *stuckLine) ReadBatches(context.Context, int64, int64) ([][]byte, error) { return nil, nil }

func (l *stuckLine) AppendBatch(context.Context, int64, int64, []byte) error {
	<-l.freed
	l.batches++
	return nil
}

func TestASlowDiskShedsActsButNotTheMarkerAndShowsNothingUnwritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal := &stuckLine{freed: make(chan struct{})}
		intake := NewIntake(journal)
		admit := func(number int) *queue.Act { return &queue.Act{Kind: queue.Admit, Account: fmt.Sprint(number)} }
		d, err := intake.open(t.Context(), 1)
		testenv.Must(t, err)
		for number := range maxWaitingActs + 1 {
			_, _, err := d.join(*admit(number))
			if testenv.Must(t, err); number == 0 {
				synctest.Wait()
			}
		}
		_, err = intake.Submit(t.Context(), 1, admit(-1))
		testenv.Same(t, refusal.CodeOf(err), refusal.Overloaded)
		_, _, err = d.join(queue.Act{Kind: queue.Draw})
		testenv.Must(t, err)
		testenv.Same(t, d.book.Counts().Passes, 0)

		close(journal.freed)
		synctest.Wait()
		testenv.Same(t, []int{d.book.Counts().Passes, journal.batches}, []int{maxWaitingActs + 1, 2})
	})
}
