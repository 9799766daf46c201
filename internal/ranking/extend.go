package ranking

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// isIncomplete reports whether the horizon reaches back to events that were dropped. It needs the counter's lock.
func (s *Service) isIncomplete() bool {
	return s.settings.Load().Horizon(s.timeOf(s.counter.newest)) < s.counter.keptFrom
}

// extending is how far extend has got, so that it goes on from there after a failure.
type extending struct {
	since, keptFrom   order.Time
	position, through int64
}

// extend counts again the stored events that a longer horizon has come to need.
// They go into the live state, where a repeat changes nothing, so a crash only starts it over. It needs s.upkeep.
func (s *Service) extend(ctx context.Context) error {
	c, r := &s.counter, &s.extending
	c.mutex.Lock()
	since := s.settings.Load().Horizon(s.timeOf(c.newest))
	if !c.isLoaded || since != r.since || c.keptFrom != r.keptFrom {
		*r, c.droppedBefore = extending{since: since, keptFrom: c.keptFrom, through: c.position}, 0
	}
	if c.mutex.Unlock(); r.since >= r.keptFrom {
		return nil
	}
	s.logger.Info("rebuilding a longer window from stored events", "from", r.since.String(), "to", r.keptFrom.String())
	for before := int64(-1); r.position < r.through && r.position > before; {
		before = r.position
		if err := s.checkpointIfFull(ctx); err != nil {
			return err
		}
		if err := s.extendSome(ctx, r); err != nil {
			return err
		}
	}
	c.update(func() { c.keptFrom = max(r.since, c.droppedBefore) })
	*r = extending{}
	s.logger.Info("the window is rebuilt")
	s.needsRun.send()
	return nil
}

func (s *Service) extendSome(ctx context.Context, r *extending) error {
	if files := s.archive.index.Load().after(r.position); len(files) > 0 && files[0].Newest < r.since {
		r.position = files[0].Last
		return nil
	}
	lost := func(_, last int64, err error) {
		s.damaged("the longer window lacks its events; send them again", err)
		r.position = last
	}
	return s.readHistory(ctx, r.position, func(batch *storage.Batch) (err error) {
		if batch.Position <= r.through && batch.Newest >= r.since {
			s.counter.update(func() { err = s.countBatch(batch, r.since, func(at order.Time) bool { return at >= r.keptFrom }) })
		}
		if errors.Is(err, stored.ErrDamaged) {
			lost(batch.Position, batch.Position, err)
		} else if err != nil {
			return err
		}
		r.position = batch.Position
		return nil
	}, lost)
}

func (s *Service) checkpointIfFull(ctx context.Context) error {
	c := &s.counter
	c.mutex.Lock()
	isFull := sizeOf(c.unsaved()) >= maxTailEvents
	if c.mutex.Unlock(); isFull {
		return s.checkpoint(ctx, true)
	}
	return nil
}
