package shard

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/storage"
)

// backfill counts the stored events that a longer horizon has come to need. They go into the live lines, where a repeat
// changes nothing, so a crash only starts it over. After any other failure it goes on from where it was.
type backfill struct {
	// The events from since up to keptFrom are missing.
	since    order.Time
	keptFrom order.Time
	// The batches after position and up to through are still to be read.
	position int64
	through  int64
}

// fillBack needs the checkpointer's lock.
func (c *checkpointer) fillBack(ctx context.Context) error {
	b := &c.backfill
	c.counter.locked(func(live *liveLines) {
		since := c.Env.Horizon(live.newest)
		if !live.isLoaded || since != b.since || live.keptFrom != b.keptFrom {
			*b = backfill{since: since, keptFrom: live.keptFrom, through: live.position}
			live.droppedBefore = 0
		}
	})
	if b.since >= b.keptFrom {
		return nil
	}
	c.Env.Logger.Info("rebuilding a longer window from stored events", "from", b.since.String(), "to",
		b.keptFrom.String())
	for before := int64(-1); b.position < b.through && b.position > before; {
		before = b.position
		if err := c.writeIfFull(ctx); err != nil {
			return err
		}
		if err := b.readMore(ctx, c.parts); err != nil {
			return err
		}
	}
	c.counter.update(func(live *liveLines) { live.keptFrom = max(b.since, live.droppedBefore) })
	*b = backfill{}
	c.Env.Logger.Info("the window is rebuilt")
	c.RunSoon()
	return nil
}

func (c *checkpointer) writeIfFull(ctx context.Context) error {
	var isFull bool
	c.counter.locked(func(live *liveLines) { isFull = rowsIn(live.layers.unsaved()) >= maxTailEvents })
	if !isFull {
		return nil
	}
	return c.write(ctx, true)
}

func (b *backfill) readMore(ctx context.Context, p *parts) error {
	if end := p.archive.EndOfOlderFile(b.position, b.since); end > 0 {
		b.position = end
		return nil
	}
	var scope refcount.Scope
	defer scope.Release()
	wanted := p.filterFrom(b.since, &scope)
	wanted.before = b.keptFrom
	onLost := func(_, last int64, err error) {
		p.Env.ReportDamage("the longer window lacks its events; send them again", err)
		b.position = last
	}
	onBatch := func(batch *storage.Batch) (err error) {
		if batch.Position <= b.through && batch.Newest >= b.since {
			p.counter.update(func(live *liveLines) { err = p.add(live, batch, wanted) })
		}
		if errors.Is(err, stored.ErrDamaged) {
			onLost(batch.Position, batch.Position, err)
		} else if err != nil {
			return err
		}
		b.position = batch.Position
		return nil
	}
	return p.archive.Read(ctx, b.position, archive.Visitor{Batch: onBatch, Lost: onLost})
}
