package valkey

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
)

const (
	// maxGroup bounds the entries of one call, during which Valkey does nothing else.
	maxGroup = 256
	// Past maxUncopied, entries wait for the journal, which sheds what it cannot take.
	maxUncopied = 500_000
	maxCopied   = 4096
	// copyPause lets entries gather, so that the journal gets few commits.
	copyPause = 20 * time.Millisecond
	// sweepEvery is how often the entries of servers that have died are looked for.
	sweepEvery = 2 * time.Second
	// drawPatience is how long a draw waits for Valkey to come back.
	drawPatience = 5 * time.Second
	// A draw gives every server drawGrace to copy its own entries, in case Valkey has lost them.
	copyRetry, drawGrace = 200 * time.Millisecond, 500 * time.Millisecond
)

// Intake is a sale.Intake on which Valkey takes the rush: a lottery's first entries, whose order does not matter. The server that has
// acknowledged one also keeps it until it is in the journal, so it is lost only if both fail. All other acts go straight to the journal.
type Intake struct {
	*memory.Intake
	client *Client
	rushes sync.Map
}

// NewIntake takes a shared intake on the journal.
func NewIntake(client *Client, journal *memory.Intake) *Intake {
	return &Intake{Intake: journal, client: client}
}

func (in *Intake) rush(key int64) *rush {
	r, isKnown := in.rushes.Load(key)
	if !isKnown {
		r, _ = in.rushes.LoadOrStore(key, &rush{inbox: in.client.inbox(key), journal: in.Intake, key: key})
	}
	return r.(*rush)
}

// Submit implements sale.Intake.
func (in *Intake) Submit(ctx context.Context, key int64, act *queue.Act) (queue.Shopper, error) {
	book, err := in.Open(ctx, key)
	if err != nil {
		return queue.Shopper{}, err
	}
	switch shopper, changes, _ := book.Check(act); {
	case act.Kind == queue.Seal && changes, act.Kind == queue.Draw && changes && act.IsLottery:
		return in.rush(key).mark(ctx, book, act)
	case act.Kind == queue.Enter && changes && !shopper.HasEntered && book.Drawn() == nil:
		rivals, isTaken := in.rush(key).take(*act)
		if isTaken {
			return queue.Shopper{IsAdmitted: true, HasEntered: true, Entry: *act}, nil
		}
		// The journal decides, once it has all that came first.
		if err := in.Copy(ctx, key, rivals); err != nil {
			return queue.Shopper{}, err
		}
	}
	return in.Intake.Submit(ctx, key, act)
}

// Sync implements sale.Intake.
func (in *Intake) Sync(ctx context.Context, key int64, account string) error {
	book, err := in.Open(ctx, key)
	if err != nil {
		return err
	}
	r := in.rush(key)
	if book.Drawn() == nil {
		if period := r.now().UnixNano() / int64(sweepEvery); r.sweptAt.Swap(period) != period {
			go supervise.Once(r.logger, "sweeping entries", func() {
				_ = r.sweep(context.WithoutCancel(ctx)) // the next is the retry
			})
		}
		// Valkey is asked first, since a draw empties it only after the journal has all.
		if account != "" && !book.Find(account).HasEntered {
			entry, err := r.entryOf(ctx, account)
			if err != nil || len(entry) == 0 {
				_, err = r.copyOwn(ctx)
			}
			if err = cmp.Or(err, in.Copy(ctx, key, entry)); err != nil {
				return err
			}
		}
	}
	return in.Intake.Sync(ctx, key, account)
}

// Flush journals all that this server has acknowledged, before it stops.
func (in *Intake) Flush(ctx context.Context) (err error) {
	for _, r := range in.rushes.Range {
		_, failure := r.(*rush).copyOwn(ctx)
		err = errors.Join(err, failure)
	}
	return err
}

// Unload implements sale.Intake.
func (in *Intake) Unload(key int64) {
	in.rushes.Delete(key)
	in.Intake.Unload(key)
}

// Delete implements sale.Intake.
func (in *Intake) Delete(ctx context.Context, key int64) error {
	box := in.client.inbox(key)
	_ = errors.Join(box.close(ctx), box.empty(ctx)) // or else they expire
	in.rushes.Delete(key)
	return in.Intake.Delete(ctx, key)
}
