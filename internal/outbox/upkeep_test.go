package outbox

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAClockThatIsAheadNeitherDeletesNorStrandsAMessage(t *testing.T) {
	now, running := time.Date(2026, 10, 10, 0, 0, 0, 0, time.UTC), time.Duration(0)
	wait := func(span time.Duration) { now, running = now.Add(span), running+span }
	var store memoryStore
	sender := NewSender(&store, &config.Webhooks{}, nil, slog.New(slog.DiscardHandler))
	sender.Clock = clock.New(func() (time.Time, time.Duration) { return now, running })
	sender.Now, sender.Deliver = sender.Clock.Now, func(context.Context, *Message) error { return nil }
	jump := func(span time.Duration) {
		now = now.Add(span)
		sender.Now()
		wait(2 * time.Minute)
		testenv.Must(t, sender.Flush(t.Context()))
	}
	wait(2 * day)
	rightTime := now

	jump(400 * day)
	testenv.Same(t, store.trimmedBefore, order.TimeOf(rightTime.Add(2*time.Minute-keepFor[Delivered])))
	testenv.Must(t, store.PutMessages(t.Context(), New(Webhooks, "x", "", order.TimeOf(sender.Now()), nil)))
	jump(-400 * day)
	testenv.Must(t, sender.Flush(t.Context()))
	testenv.Same(t, store.messages[0].State, Delivered)
}

func TestAPanicInADeliveryIsAFailedAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trial := newTrial(func(_ context.Context, m *Message) {
			if m.Attempts == 0 {
				panic("a bug")
			}
		})
		trial.queue("x", 1)
		trial.during(func() { time.Sleep(time.Minute) })
		message := trial.store.messages[0]
		testenv.Same(t, []any{message.State, message.Attempts}, []any{Delivered, 2})
	})
}
