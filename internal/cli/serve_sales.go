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
		// Purchases that are stored together share one write to the log.
		Deliver: s.deliverPurchase, AtOnce: 64,
	}
	relay.Run(ctx)
}

func (s *server) deliverPurchase(ctx context.Context, message *outbox.Message) error {
	if s.service.IsOff() {
		return outbox.ErrUnwanted
	}
	err := s.acceptBatch(ctx, message.Body)
	if err != nil && message.Attempts == 0 && ctx.Err() == nil {
		s.logger.Warn("a purchase has not reached the lists, and is tried again", "error", err)
	}
	return err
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
