package cli

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

// feedRankings is where the two wings meet: it carries purchases and refunds from the outbox to the order log.
func (s *server) feedRankings(ctx context.Context) {
	relay := outbox.Relay{
		Store: s.webhooks.Store, Queue: outbox.Rankings, Now: s.clock.Now, Logger: s.logger,
		Wait: func(attempts int) time.Duration { return min(time.Duration(attempts)*time.Second, time.Minute) },
		Deliver: func(ctx context.Context, messages []*outbox.Message) []error {
			outcomes := make([]error, len(messages))
			for i, message := range messages {
				if s.service.IsOff() {
					outcomes[i] = outbox.ErrUnwanted
				} else if outcomes[i] = s.acceptBatch(ctx, message.Body); outcomes[i] != nil && message.Attempts == 0 && ctx.Err() == nil {
					s.logger.Warn("a purchase has not reached the lists, and is tried again", "error", outcomes[i])
				}
			}
			return outcomes
		},
	}
	relay.Run(ctx)
}

func (s *server) acceptBatch(ctx context.Context, batch []byte) error {
	intake, err := s.service.NewIntake()
	if err == nil {
		err = order.ReadBatch(batch, intake.Add, func(*order.Description) error { return nil })
	}
	if err == nil {
		_, err = s.service.Accept(ctx, intake)
	}
	return err
}
