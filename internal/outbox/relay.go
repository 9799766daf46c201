package outbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/order"
)

const pollEvery = 200 * time.Millisecond

// ErrUnwanted is what a delivery returns for a message that nobody has asked for.
var ErrUnwanted = errors.New("nobody has asked for the message")

// ErrPermanent marks a failure that no further attempt can mend, so the message is given up at once.
var ErrPermanent = errors.New("given up")

// Relay carries one queue's messages to where they go. It starts them in the order in which they are due, and each
// as soon as there is room, so a slow one holds up no other. They may arrive in any order.
type Relay struct {
	Store Store
	Queue Queue
	// Deliver is called from many goroutines. An error's text is shown to the operator.
	Deliver func(ctx context.Context, message *Message) error
	// AtOnce is how many messages may be under way. If MaxAtOnce is larger, that grows up to it while the receiver
	// keeps up.
	AtOnce, MaxAtOnce int
	// Subject may be nil. Two messages with the same subject are never under way together.
	Subject func(*Message) string
	// Wait returns the time to the next attempt after so many have failed, or 0 to give up.
	Wait   func(attempts int) time.Duration
	Now    func() time.Time
	Logger *slog.Logger

	// whenIdle, if not nil, is called whenever no message is waiting.
	whenIdle func(context.Context) error
}

// Run delivers until the context ends.
func (r *Relay) Run(ctx context.Context) {
	d := newDispatcher(r)
	for ctx.Err() == nil {
		pause := pollEvery
		if err := d.refill(ctx); err != nil && ctx.Err() == nil {
			r.Logger.Error("the outbox has failed", "queue", r.Queue, "error", err)
			pause = 10 * pollEvery
		}
		d.work(ctx, pause, d.needsRefill)
	}
	if err := d.stop(ctx); err != nil {
		r.Logger.Warn("some messages are not noted as sent, and will be sent again", "queue", r.Queue, "error", err)
	}
}

// Flush tries each message that is due. It must not be called beside Run.
func (r *Relay) Flush(ctx context.Context) error {
	d := newDispatcher(r)
	for {
		if err := d.refill(ctx); err != nil || d.isIdle() {
			return errors.Join(err, d.stop(ctx))
		}
		d.work(ctx, pollEvery, d.isIdle)
	}
}

func (r *Relay) note(message *Message, outcome error) {
	if errors.Is(outcome, ErrUnwanted) {
		message.State = Skipped
		return
	}
	message.Attempts++
	if outcome == nil {
		message.State, message.LastError = Delivered, ""
		return
	}
	wait := r.Wait(message.Attempts)
	if errors.Is(outcome, ErrPermanent) {
		wait = 0
	}
	message.LastError, message.NextAt = outcome.Error(), order.TimeOf(r.Now().Add(wait))
	if wait == 0 {
		message.State = Failed
		r.Logger.Error("a message was given up", "id", message.ID, "type", message.Type, "error", outcome)
	}
}
