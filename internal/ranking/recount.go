package ranking

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// spillRows is where a recount moves its lines from memory to files.
const spillRows = 4 << 20

// recount counts stored events from nothing, apart from the live state and trusting none of it.
type recount struct {
	service *Service
	counter
	since order.Time
	// describes says which products' descriptions to keep.
	describes func(productID string) bool
	held      holds
	// loss is about the first batches that could not be read.
	loss error
}

// newRecount takes the time from which to count, and any regions that must be told apart. The caller must close it.
func (s *Service) newRecount(since order.Time, regions ...string) *recount {
	r := &recount{service: s, since: since, describes: func(string) bool { return false }}
	r.index, r.placement, r.labels = s.counter.index, s.counter.placement, s.recountLabels(regions)
	return r
}

func (r *recount) close() {
	if len(r.held) > 0 {
		r.held.release()
		r.service.sweep()
	}
}

func (r *recount) stack() count.Stack {
	return count.Stack{Layers: layersOf(r.layers), Labels: r.labels, Since: r.since}
}

func (r *recount) noteLoss(first, last int64, err error) {
	r.loss = cmp.Or(r.loss, fmt.Errorf("the batches %d to %d cannot be read: %w", first, last, err))
	r.position, r.lostBatches = max(r.position, last), r.lostBatches+last-first+1
}

// countTo goes on up to a position, and seals what it has counted.
func (r *recount) countTo(ctx context.Context, through int64) error {
	visit := func(batch *storage.Batch) error {
		if batch.Position > through {
			r.position = through
			return errEnough
		}
		if _, err := r.add(batch, r.since, nil, r.describes); errors.Is(err, stored.ErrDamaged) {
			r.noteLoss(batch.Position, batch.Position, err)
		} else if err != nil {
			return err
		}
		if r.position, r.newest = batch.Position, max(r.newest, batch.Newest); r.tailEvents == 0 && sizeOf(r.unsaved()) >= spillRows {
			return r.spill(ctx)
		}
		return ctx.Err()
	}
	for before := int64(-1); r.position < through; {
		if r.position == before {
			return errLogLacks(before)
		}
		if before = r.position; r.service.archive.index.Load().passed(before, r.since).Last > 0 {
			r.noteDropped(r.since)
		}
		if err := r.service.readFor(ctx, r.since, before, visit, r.noteLoss); err != nil && !errors.Is(err, errEnough) {
			return err
		}
	}
	return r.seal()
}

// spill stores the layers that are in memory.
func (r *recount) spill(ctx context.Context) (err error) {
	var written holds
	defer written.release()
	if r.layers, _, err = r.service.writeLayers(ctx, planMerges(r.layers, r.since, true), r.since, &written); err != nil {
		return err
	}
	var kept holds
	for _, l := range r.layers {
		kept = append(kept, r.service.files.hold(l.name))
	}
	r.held.release()
	r.held = kept
	return nil
}

// takeTurn waits until no other audit or rebuild counts on this server, so that its shards do not all fill memory at once.
func (s *Service) takeTurn(ctx context.Context) (done func(), _ error) {
	select {
	case s.recounting <- struct{}{}:
		return func() { <-s.recounting }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
