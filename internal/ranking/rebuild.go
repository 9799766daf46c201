package ranking

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/stored"
)

// isIncomplete reports whether the horizon reaches back to events that were dropped. It needs the counter's lock.
func (s *Service) isIncomplete() bool {
	return s.settings.Load().horizon(s.timeOf(s.counter.newest)) < s.counter.keptFrom
}

// rebuild counts again the stored events that a longer horizon has come to need.
// They go into the live state, where a repeat changes nothing, so a crash only starts it over.
func (s *Service) rebuild(ctx context.Context) error {
	c := &s.counter
	c.mutex.Lock()
	since, keptFrom, through := s.settings.Load().horizon(s.timeOf(c.newest)), c.keptFrom, c.position
	c.droppedBefore = 0
	if c.mutex.Unlock(); since >= keptFrom {
		return nil
	}
	s.logger.Info("rebuilding a longer window from stored events", "from", since.String(), "to", keptFrom.String())

	var position int64
	visit := func(batch *Batch) (err error) {
		if position = batch.Position; position <= through && batch.Newest >= since {
			c.update(func() { err = s.countBatch(batch, since, func(at order.Time) bool { return at >= keptFrom }) })
		}
		if errors.Is(err, stored.ErrDamaged) {
			s.skipLost(position, position, err)
			return nil
		}
		return err
	}
	for position < through {
		files := s.archive.index.Load().Files
		if at := slices.IndexFunc(files, func(file archiveFile) bool { return file.Last > position }); at >= 0 && files[at].Newest < since {
			position = files[at].Last
			continue
		}
		before := position
		err := s.readHistory(ctx, position, visit, func(first, last int64, err error) {
			s.skipLost(first, last, err)
			position = last
		})
		if err == nil {
			err = s.checkpointIfFull(ctx)
		}
		if err != nil {
			return err
		}
		if position == before {
			break
		}
	}
	c.update(func() { c.keptFrom = max(since, c.droppedBefore) })
	s.logger.Info("the window is rebuilt")
	s.needsRun.send()
	return nil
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
