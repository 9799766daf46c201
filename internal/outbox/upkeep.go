package outbox

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/order"
)

const (
	upkeepEvery = time.Hour
	day         = 24 * time.Hour
	// longestWait is beyond that of any queue, so only a clock that was ahead can have put a message off for longer.
	longestWait = 2 * day
)

var keepFor = map[State]time.Duration{Delivered: 7 * day, Skipped: 7 * day, Failed: 30 * day}

// upkeep looks after the messages of all queues, once an hour and after a large jump of the clock.
func (s *Sender) upkeep(ctx context.Context) error {
	now := s.Now()
	if now.Sub(s.upkeptAt).Abs() < upkeepEvery {
		return nil
	}
	s.upkeptAt = now
	for state, span := range keepFor {
		before := s.Clock.Settled(now, span).Add(-span)
		if err := s.Store.TrimMessages(ctx, state, order.TimeOf(before)); err != nil {
			return err
		}
	}
	return s.bringForward(ctx, now)
}

// bringForward makes the messages due that a wrong clock has dated far ahead.
func (s *Sender) bringForward(ctx context.Context, now time.Time) error {
	filter := Filter{State: Pending, DueAfter: order.TimeOf(now.Add(longestWait)), Limit: batchSize}
	for {
		late, err := s.Store.Messages(ctx, filter)
		if err != nil || len(late) == 0 {
			return err
		}
		for _, message := range late {
			message.NextAt = order.TimeOf(now)
		}
		if err := s.Store.PutMessages(ctx, late...); err != nil {
			return err
		}
	}
}
