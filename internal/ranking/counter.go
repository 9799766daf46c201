package ranking

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// maxTailEvents is where the tail is sealed, and a checkpoint is asked for.
	maxTailEvents = 1 << 20
	// maxUnsavedRows is where counting waits for a checkpoint, so that a stuck disk cannot exhaust memory.
	maxUnsavedRows   = 8 << 20
	maxUnsavedLayers = 16
	readBytes        = 4 << 20
)

// counter is the state that the log has been counted into: a mutable tail over immutable layers.
type counter struct {
	index     int
	placement count.Placement
	// furthest is the last position that has left the backlog. Only the follower uses it.
	furthest int64

	mutex sync.Mutex
	// changed, if not nil, is closed at the next change that anything may wait for.
	changed chan struct{}
	// isLoaded is false until the checkpoint is checked, and again once it is found damaged.
	isLoaded bool
	// position is that of the last batch counted, and newest the time of the newest event up to it.
	position int64
	newest   order.Time
	// behindSince is about when the oldest batch that is not yet counted was accepted.
	behindSince order.Time
	lostBatches int64
	// Events from keptFrom on are all there. droppedBefore is how far drops have reached since a rebuild began.
	keptFrom, droppedBefore order.Time

	// labels are those of the tail and the layers, and are replaced with them.
	labels     *count.Labels
	tail       *count.Shard
	writer     *count.Writer
	tailEvents int
	described  descriptions
	// layers has the oldest first, and those that are stored before those that are not.
	layers []layer
	// fresh holds the layers that were sealed since the last run, unless there were too many to be of use.
	fresh        []*count.Layer
	isFreshWhole bool
	saved        checkpoint
}

type layer struct {
	*count.Layer
	// name is empty until the layer is stored.
	name string
}

func layersOf(layers []layer) (bare []*count.Layer) {
	for _, l := range layers {
		bare = append(bare, l.Layer)
	}
	return bare
}

func sizeOf(layers []*count.Layer) (rows int) {
	for _, l := range layers {
		size, _ := l.Size()
		rows += size
	}
	return rows
}

func storedCount(layers []layer) int {
	if at := slices.IndexFunc(layers, func(l layer) bool { return l.name == "" }); at >= 0 {
		return at
	}
	return len(layers)
}

// update makes a change, and wakes what waits for one.
func (c *counter) update(change func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if change(); c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// await reports whether a condition, which runs under the lock, has come true before the context ended.
func (c *counter) await(ctx context.Context, condition func() bool) bool {
	for {
		c.mutex.Lock()
		holds := condition()
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		changed := c.changed
		if c.mutex.Unlock(); holds {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (c *counter) checkpointed() int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.saved.Position
}

// The methods from here to follow need the lock.

func (c *counter) unsaved() []*count.Layer { return layersOf(c.layers[storedCount(c.layers):]) }

func (c *counter) noteDropped(before order.Time) {
	c.keptFrom, c.droppedBefore = max(c.keptFrom, before), max(c.droppedBefore, before)
}

func (c *counter) seal() error {
	if c.tail == nil {
		return nil
	}
	err := c.writer.Flush()
	sealed := c.tail.Seal()
	c.tail, c.writer, c.tailEvents = nil, nil, 0
	c.layers = append(c.layers, layer{Layer: sealed})
	if c.fresh = append(c.fresh, sealed); !c.isFreshWhole || len(c.fresh) > maxUnsavedLayers || sizeOf(c.fresh) > 2*maxTailEvents {
		c.fresh, c.isFreshWhole = nil, false
	}
	return err
}

// add adds a batch's events from since on to the tail, and seals that if it is full. It leaves out those that are already there, if isKept is not nil.
func (c *counter) add(batch *storage.Batch, since order.Time, isKept func(order.Time) bool, describes func(productID string) bool) (uncounted int64, _ error) {
	if batch.IsGap() {
		return 0, errLogLost
	}
	err := order.ReadBatch(batch.Data, func(event *order.Event) error {
		if count.IsExpired(event, since) {
			c.noteDropped(since)
			return nil
		}
		if isKept != nil && isKept(event.Time) {
			return nil
		}
		if c.tail == nil {
			c.tail = count.NewShard(c.index, c.placement, c.labels)
			c.writer = c.tail.NewWriter()
		}
		if c.tailEvents += 1 + len(event.Items); c.writer.Add(event) != nil {
			uncounted++
		}
		return nil
	}, func(description *order.Description) error {
		if description.Time >= since && describes(description.ProductID) {
			c.described.addStored(*description, batch.Stored)
		}
		return nil
	})
	if err == nil && c.tailEvents >= maxTailEvents {
		err = c.seal()
	}
	return uncounted, err
}

func (s *Service) countBatch(batch *storage.Batch, since order.Time, isKept func(order.Time) bool) error {
	c, listed := &s.counter, s.catalogs.current.Load()
	c.described.purge(listed.Version.NamesPurgedAt)
	layers := len(c.layers)
	uncounted, err := c.add(batch, since, isKept, func(id string) bool { return !listed.names(id) })
	if uncounted > 0 {
		s.logger.Error("events are stored but not counted, since there are more products or lines than the limit", "position", batch.Position, "events", uncounted)
		s.tally.update(func(status *Status) { status.Uncounted += uncounted })
	}
	if len(c.layers) > layers {
		s.needsUpkeep.send()
	}
	return err
}

// follow counts each batch of the log, in order.
func (s *Service) follow() {
	c := &s.counter
	var isLoaded bool
	hasWork := func() bool {
		isLoaded = c.isLoaded
		return !isLoaded || sizeOf(c.unsaved()) < maxUnsavedRows
	}
	for c.await(s.ctx, hasWork) && s.ctx.Err() == nil {
		switch before := c.position; {
		case !isLoaded:
			if s.failed(CountTask, s.loadLayers()) {
				s.pause(retryPause, nil)
			}
		case s.failed(CountTask, s.countMore()):
			s.pause(retryPause, nil)
		case c.position == before:
			s.pause(s.pollEvery, s.appended)
		}
	}
}

func (s *Service) countMore() error {
	c, since := &s.counter, s.horizonNow()
	// This comes first, since a checkpoint may be made at any moment.
	if s.archive.index.Load().passed(c.position, since).Last > 0 {
		c.update(func() { c.noteDropped(since) })
	}
	return s.readFor(s.ctx, since, c.position, s.countNext, s.skipLost)
}

func (s *Service) countNext(batch *storage.Batch) (err error) {
	c := &s.counter
	c.update(func() {
		newest := max(c.newest, batch.Newest)
		if err = s.countBatch(batch, s.settings.Load().Horizon(s.timeOf(newest)), nil); err == nil {
			c.position, c.newest, c.behindSince = batch.Position, newest, batch.Stored
			raise(&s.intake.newest, int64(newest))
		}
	})
	if errors.Is(err, stored.ErrDamaged) {
		if err := s.checkLease(); err != nil {
			return err
		}
		s.skipLost(batch.Position, batch.Position, err)
		err = nil
	}
	if err == nil && s.counter.placement.Shards == 0 && batch.Position > max(s.intake.lastAtStart, c.furthest) {
		c.furthest = batch.Position
		s.intake.backlogBytes.Add(-int64(len(batch.Data)))
	}
	return err
}

// skipLost goes on past batches that cannot be read, since stopping would freeze the lists for good.
func (s *Service) skipLost(first, last int64, err error) {
	s.damaged("its events are left out; send them again, or restore a backup", err)
	c := &s.counter
	c.update(func() { c.lostBatches, c.position = c.lostBatches+last-first+1, max(c.position, last) })
}
