package shard

import (
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// lines is what some batches have been counted into: a mutable tail over immutable layers. It has no lock.
type lines struct {
	index     int
	placement count.Placement

	// position is that of the last batch that is counted.
	position int64
	// newest is the time of the newest event up to it.
	newest order.Time
	// lostBatches counts those that could not be read.
	lostBatches int64
	// keptFrom is the time from which no event has been dropped.
	keptFrom order.Time
	// droppedBefore is how far drops have reached since a backfill began.
	droppedBefore order.Time

	// labels number the regions and currencies of the tail and the layers, and are replaced with them.
	labels     *count.Labels
	tail       *count.Shard
	writer     *count.Writer
	tailEvents int
	layers     layers
	// mappings keeps the stored layers mapped.
	mappings  refcount.Scope
	described descriptions

	// fresh has the layers that were sealed since the last count. It is of use only while isFreshWhole is set.
	fresh        []*count.Layer
	isFreshWhole bool
}

// filter says what to take from a batch.
type filter struct {
	// since is the horizon.
	since order.Time
	// before, if not 0, leaves out the events from that time on, which are counted already.
	before order.Time
	// wantsDescription may be nil, and then no description is kept.
	wantsDescription func(productID string) bool
}

func (l *lines) setLayers(next layers) {
	var mappings refcount.Scope
	next.retain(&mappings)
	l.layers = next
	l.mappings.Replace(&mappings)
}

// stack returns the sealed lines from a time on.
func (l *lines) stack(since order.Time, scope *refcount.Scope) count.Stack {
	return count.Stack{Layers: l.layers.retain(scope), Labels: l.labels, Since: since}
}

func (l *lines) noteDropped(before order.Time) {
	l.keptFrom = max(l.keptFrom, before)
	l.droppedBefore = max(l.droppedBefore, before)
}

// noteLost moves on past some batches that cannot be read.
func (l *lines) noteLost(first, last int64) {
	l.lostBatches += last - first + 1
	l.position = max(l.position, last)
}

// trimDescriptions drops those that only sales before a time have given.
func (l *lines) trimDescriptions(since order.Time) {
	if l.described.trim(since) {
		l.noteDropped(since)
	}
}

// seal turns the tail into a layer.
func (l *lines) seal() error {
	if l.tail == nil {
		return nil
	}
	err := l.writer.Flush()
	sealed := l.tail.Seal()
	l.tail = nil
	l.writer = nil
	l.tailEvents = 0
	l.layers = append(l.layers, layer{Layer: sealed})
	l.fresh = append(l.fresh, sealed)
	if !l.isFreshWhole || len(l.fresh) > maxUnsavedLayers || rowsIn(l.fresh) > 2*maxTailEvents {
		l.fresh = nil
		l.isFreshWhole = false
	}
	return err
}

// add puts a batch's events into the tail, and seals that if it is full. It returns how many have met a limit.
func (l *lines) add(batch *storage.Batch, wanted filter) (uncounted int64, _ error) {
	if batch.IsGap() {
		return 0, archive.ErrGap
	}
	onEvent := func(event *order.Event) error {
		if count.IsExpired(event, wanted.since) {
			l.noteDropped(wanted.since)
			return nil
		}
		if wanted.before > 0 && event.Time >= wanted.before {
			return nil
		}
		if l.tail == nil {
			l.tail = count.NewShard(l.index, l.placement, l.labels)
			l.writer = l.tail.NewWriter()
		}
		l.tailEvents += 1 + len(event.Items)
		if err := l.writer.Add(event); err != nil {
			uncounted++
		}
		return nil
	}
	onDescription := func(said *order.Description) error {
		if said.Time >= wanted.since && wanted.wantsDescription != nil && wanted.wantsDescription(said.ProductID) {
			l.described.addStored(*said, batch.Stored)
		}
		return nil
	}
	err := order.ReadBatch(batch.Data, onEvent, onDescription)
	if err == nil && l.tailEvents >= maxTailEvents {
		err = l.seal()
	}
	return uncounted, err
}

// checkpoint returns the record of the lines, without its files.
func (l *lines) checkpoint() checkpoint {
	regions, currencies := l.labels.Names()
	return checkpoint{
		Position:      l.position,
		Newest:        l.newest,
		KeptFrom:      l.keptFrom,
		LostBatches:   l.lostBatches,
		NamesPurgedAt: l.described.purgedAt,
		Regions:       regions,
		Currencies:    currencies,
	}
}
