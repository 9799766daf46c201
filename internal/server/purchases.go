package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/ranking"
)

// purchaseFeed is where the two services meet: it carries purchases and refunds from the outbox to the order log.
type purchaseFeed struct {
	ranking *ranking.Service
	logger  *slog.Logger
}

func (f *purchaseFeed) relay(store outbox.Store, now func() time.Time) *outbox.Relay {
	return &outbox.Relay{
		Store:   store,
		Queue:   outbox.Rankings,
		Now:     now,
		Logger:  f.logger,
		Wait:    func(attempts int) time.Duration { return min(time.Duration(attempts)*time.Second, time.Minute) },
		Deliver: f.deliver,
		// Purchases that are stored together share one write to the log.
		AtOnce: 64,
	}
}

func (f *purchaseFeed) deliver(ctx context.Context, message *outbox.Message) error {
	if f.ranking.IsOff() {
		return outbox.ErrUnwanted
	}
	err := f.accept(ctx, message.Body)
	if err != nil && message.Attempts == 0 && ctx.Err() == nil {
		f.logger.Warn("a purchase has not reached the lists, and is tried again", "error", err)
	}
	return err
}

func (f *purchaseFeed) accept(ctx context.Context, batch []byte) error {
	intake, err := f.ranking.Ingest.NewIntake()
	if err != nil {
		return err
	}
	if err := order.ReadBatch(batch, intake.Add, func(*order.Description) error { return nil }); err != nil {
		return err
	}
	_, err = f.ranking.Ingest.Accept(ctx, intake)
	return err
}
