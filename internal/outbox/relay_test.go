package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

// These tests run on synctest's clock, which moves only while every goroutine waits. So their times are exact.

// memoryStore keeps copies of messages, as a database does. It has what a Relay uses.
type memoryStore struct {
	Store
	mutex    sync.Mutex
	messages []Message
	isFull   bool
	// largestRead is the most messages that one call has returned.
	largestRead   int
	trimmedBefore order.Time
}

func (s *memoryStore) PutMessages(_ context.Context, messages ...*Message) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isFull {
		return errors.New("the disk is full")
	}
	for _, m := range messages {
		if m.Number == 0 {
			s.messages = append(s.messages, Message{})
			m.Number = int64(len(s.messages))
		}
		s.messages[m.Number-1] = *m
	}
	return nil
}

func (s *memoryStore) Messages(_ context.Context, filter Filter) (due []*Message, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i := range s.messages {
		m := &s.messages[i]
		isPicked := m.NextAt <= filter.DueAt || filter.DueAfter != 0 && m.NextAt > filter.DueAfter
		if m.State == filter.State && isPicked && len(due) < filter.Limit {
			due = append(due, new(*m))
		}
	}
	s.largestRead = max(s.largestRead, len(due))
	return due, nil
}

func (s *memoryStore) TrimMessages(_ context.Context, _ State, before order.Time) error {
	s.trimmedBefore = max(s.trimmedBefore, before)
	return nil
}

func (s *memoryStore) setFull(isFull bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isFull = isFull
}

// trial is a relay with the limits of webhooks, and a record of what its receiver has seen.
type trial struct {
	Relay
	store memoryStore

	mutex             sync.Mutex
	attempts          map[int64]int
	running, mostRun  int
	delivered, failed int
	longestDelay      time.Duration
}

// newTrial takes the receiver, which is cut off as a real one is.
func newTrial(receive func(context.Context, *Message)) *trial {
	t := &trial{attempts: map[int64]int{}}
	t.Relay = NewSender(&t.store, &config.Webhooks{}, time.Now, slog.New(slog.DiscardHandler)).Relay
	t.Deliver = func(ctx context.Context, m *Message) error {
		t.mutex.Lock()
		t.attempts[m.Number]++
		t.running++
		t.mostRun = max(t.mostRun, t.running)
		t.mutex.Unlock()

		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		receive(ctx, m)

		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.running--
		if ctx.Err() != nil {
			t.failed++
			return ctx.Err()
		}
		t.delivered++
		t.longestDelay = max(t.longestDelay, time.Since(m.CreatedAt.UTC()))
		return nil
	}
	return t
}

func (t *trial) queue(kind string, count int) {
	for range count {
		_ = t.store.PutMessages(context.Background(), New(Webhooks, kind, "", order.TimeOf(time.Now()), nil))
	}
}

// during runs the relay while work does.
func (t *trial) during(work func()) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { t.Run(ctx) })
	work()
	stop()
	running.Wait()
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}

func TestDeliveryKeepsUpWithASale(t *testing.T) {
	for _, c := range []struct {
		name string
		// Each second has so many messages that take a second, and so many that hang.
		sound, hanging int
		mostDelay      time.Duration
	}{
		{"one that hangs among a few", 5, 1, 2 * time.Second},
		{"holds at the usual rate", 200, 0, 4 * time.Second},
		{"holds and payments, of which some hang", 400, 2, 6 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const seconds = 20
				relay := newTrial(func(ctx context.Context, m *Message) {
					pause(ctx, map[string]time.Duration{"sound": time.Second, "hanging": time.Hour}[m.Type])
				})
				relay.during(func() {
					for range seconds {
						relay.queue("hanging", c.hanging)
						relay.queue("sound", c.sound)
						time.Sleep(time.Second)
					}
					time.Sleep(c.mostDelay)
				})
				if relay.delivered != seconds*c.sound || relay.longestDelay > c.mostDelay {
					t.Errorf("%d of %d are delivered, within %v", relay.delivered, seconds*c.sound, relay.longestDelay)
				}
			})
		})
	}
}

func TestABacklogIsReadInBatchesAndEachMessageIsSentOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const backlog = 10_000
		relay := newTrial(func(ctx context.Context, _ *Message) { pause(ctx, time.Second) })
		relay.queue("", backlog)
		relay.during(func() { time.Sleep(30 * time.Second) })
		if relay.delivered != backlog || len(relay.attempts) != backlog {
			t.Errorf("%d messages have had %d deliveries", len(relay.attempts), relay.delivered)
		}
		if relay.mostRun != maxAtOnce || relay.store.largestRead > maxAtOnce+batchSize {
			t.Errorf("%d were under way at once, and %d were read at once", relay.mostRun, relay.store.largestRead)
		}
	})
}

func TestASmallReceiverIsNotBuried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		workers := make(chan struct{}, 8)
		relay := newTrial(func(context.Context, *Message) {
			workers <- struct{}{}
			time.Sleep(time.Second)
			<-workers
		})
		relay.queue("", 1000)
		if err := relay.Flush(t.Context()); err != nil || relay.failed > 0 || relay.delivered != 1000 {
			t.Errorf("%d are delivered and %d attempts have timed out: %v", relay.delivered, relay.failed, err)
		}
	})
}

func TestNothingIsSentAgainWhileOutcomesCannotBeSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := newTrial(func(context.Context, *Message) {})
		relay.queue("", 3*batchSize)
		relay.store.setFull(true)
		relay.during(func() {
			time.Sleep(time.Minute)
			relay.store.setFull(false)
			time.Sleep(time.Minute)
		})
		if relay.delivered != 3*batchSize || len(relay.attempts) != 3*batchSize {
			t.Errorf("%d messages have had %d deliveries", len(relay.attempts), relay.delivered)
		}
	})
}

func TestMessagesOfOneSubjectTakeTurnsAndStoppingCostsNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		relay := newTrial(func(ctx context.Context, _ *Message) { pause(ctx, time.Second) })
		relay.Subject = func(m *Message) string { return m.Type }
		relay.queue("a", 3)
		relay.queue("b", 1)
		relay.during(func() { time.Sleep(1500 * time.Millisecond) })
		got := ""
		for _, m := range relay.store.messages {
			got += fmt.Sprintf("%s %s %d, ", m.Type, m.State, m.Attempts)
		}
		if want := "a delivered 1, a pending 0, a pending 0, b delivered 1, "; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
