package valkey

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
)

const (
	// maxGroup bounds the entries of one call, during which Valkey does nothing else.
	maxGroup = 256
	// Past maxUncopied, entries wait for the journal, which sheds what it cannot take.
	maxUncopied = 500_000
	// maxCopied bounds the entries of one write to the journal.
	maxCopied = 4096
	// copyPause lets entries gather, so that the journal gets few commits.
	copyPause = 20 * time.Millisecond
	// copyRetry is the pause after a copy has failed.
	copyRetry = 200 * time.Millisecond
	// sweepEvery is how often the entries of servers that have died are looked for.
	sweepEvery = 2 * time.Second
	// drawTimeout is how long a draw waits for Valkey to come back.
	drawTimeout = 5 * time.Second
	// drawGrace is the time that a draw gives every server to copy its own entries, in case Valkey has lost them.
	drawGrace = 500 * time.Millisecond
)

// Intake is a queue.Intake on which Valkey takes a lottery's first entries, whose order does not matter. The server
// that has acknowledged one also keeps it until it is in the journal, so it is lost only if both fail. All other
// records go straight to the journal.
type Intake struct {
	*memory.Intake
	client *Client
	// buffers has a *buffer for each queue's key.
	buffers sync.Map
}

// NewIntake takes a shared intake on the journal.
func NewIntake(client *Client, journal *memory.Intake) *Intake {
	return &Intake{Intake: journal, client: client}
}

func (in *Intake) buffer(key int64) *buffer {
	b, isKnown := in.buffers.Load(key)
	if !isKnown {
		b, _ = in.buffers.LoadOrStore(key, newBuffer(in.client, in.Intake, key))
	}
	return b.(*buffer)
}

// Submit implements queue.Intake.
func (in *Intake) Submit(ctx context.Context, key int64, record *queue.Record) (queue.Shopper, error) {
	state, err := in.Open(ctx, key)
	if err != nil {
		return queue.Shopper{}, err
	}
	shopper, changes, _ := state.Check(record) // the journal has the last word on a refusal
	switch {
	case !changes:
	case record.Kind == queue.Seal, record.ClosesLottery():
		return in.buffer(key).closeWith(ctx, state, record)
	case record.Kind == queue.Enter && !shopper.HasEntered && state.ClosedList() == nil:
		conflicts, isTaken := in.buffer(key).take(*record)
		if isTaken {
			return queue.Shopper{IsAdmitted: true, HasEntered: true, Entry: *record}, nil
		}
		// The journal decides, once it has all that came first.
		if err := in.Copy(ctx, key, conflicts); err != nil {
			return queue.Shopper{}, err
		}
	}
	return in.Intake.Submit(ctx, key, record)
}

// Fence implements queue.Intake. The seal must follow the entries that only Valkey has so far.
func (in *Intake) Fence(ctx context.Context, key int64) error {
	_, err := in.Submit(ctx, key, &queue.Record{Kind: queue.Seal})
	return err
}

// Sync implements queue.Intake.
func (in *Intake) Sync(ctx context.Context, key int64, account string) error {
	state, err := in.Open(ctx, key)
	if err != nil {
		return err
	}
	if state.ClosedList() == nil {
		b := in.buffer(key)
		b.sweepIfDue(ctx)
		// Valkey is asked first, since a draw empties it only after the journal has everything.
		if account != "" && !state.Find(account).HasEntered {
			if err := b.copyEntryOf(ctx, account); err != nil {
				return err
			}
		}
	}
	return in.Intake.Sync(ctx, key, account)
}

// Flush journals all that this server has acknowledged, before it stops.
func (in *Intake) Flush(ctx context.Context) error {
	var failures []error
	for _, b := range in.buffers.Range {
		failures = append(failures, b.(*buffer).copyOwn(ctx))
	}
	return errors.Join(failures...)
}

// Unload implements queue.Intake.
func (in *Intake) Unload(key int64) {
	in.buffers.Delete(key)
	in.Intake.Unload(key)
}

// Delete implements queue.Intake.
func (in *Intake) Delete(ctx context.Context, key int64) error {
	// If Valkey is away, its keys expire in time.
	box := in.client.inbox(key)
	_ = box.close(ctx)
	_ = box.empty(ctx)
	in.buffers.Delete(key)
	return in.Intake.Delete(ctx, key)
}

// DropCopies implements queue.Intake. The journal first gets all that Valkey has, so only claims are left to delete.
func (in *Intake) DropCopies(ctx context.Context, key int64, accounts []string) error {
	b := in.buffer(key)
	if err := b.copyOwn(ctx); err != nil {
		return err
	}
	if err := b.sweep(ctx); err != nil {
		return err
	}
	for _, account := range accounts {
		if err := b.inbox.dropClaims(ctx, account); err != nil {
			return err
		}
	}
	return nil
}
