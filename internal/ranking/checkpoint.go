package ranking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// checkpoint is the counter's state and the position that it was counted to, which one record keeps together.
type checkpoint struct {
	Position    int64      `json:"position"`
	Newest      order.Time `json:"newest"`
	KeptFrom    order.Time `json:"kept_from"`
	LostBatches int64      `json:"lost_batches"`
	Layers      []string   `json:"layers"`
	Described   string     `json:"described"`
	// NamesPurgedAt is the time of the last purge that Described has been through.
	NamesPurgedAt order.Time `json:"names_purged_at,omitempty"`
	// Regions and Currencies are in the order of the numbers that the layers know them by.
	Regions    []string `json:"regions"`
	Currencies []string `json:"currencies"`
}

func (c *checkpoint) files() []string {
	if c.Described == "" {
		return c.Layers
	}
	return append(slices.Clone(c.Layers), c.Described)
}

const countAgain = "the checkpoint is set aside, and the stored events are counted again"

func (s *Service) loadCheckpoint(ctx context.Context) error {
	c := &s.counter
	if err := getRecord(ctx, s.files.Records, checkpointRecord, &c.saved); IsLoss(err) {
		s.damaged(countAgain, err)
		c.saved = checkpoint{}
	} else if err != nil {
		return err
	}
	c.newest, c.behindSince = c.saved.Newest, s.wallTime()
	return nil
}

// loadLayers reads and checks every file of the checkpoint, which is why Start does not wait for it.
func (s *Service) loadLayers() (err error) {
	c := &s.counter
	saved := c.saved
	var described descriptions
	if saved.Described != "" {
		described, err = openAs(s.files.Blobs, saved.Described, readDescriptions)
	}
	layers := make([]layer, len(saved.Layers))
	for i := 0; i < len(layers) && err == nil; i++ {
		layers[i].name = saved.Layers[i]
		if err = s.ctx.Err(); err == nil {
			layers[i].Layer, err = openAs(s.files.Blobs, layers[i].name, count.OpenLayer)
		}
	}
	if IsLoss(err) {
		if err := s.checkLease(); err != nil {
			return err
		}
		s.damaged(countAgain, err)
		saved, layers, described = checkpoint{}, nil, descriptions{}
	} else if err != nil {
		return err
	}
	c.update(func() {
		described.purgedAt = saved.NamesPurgedAt
		described.edition += c.described.edition + 1
		c.saved, c.layers, c.described, c.isLoaded = saved, layers, described, true
		c.tail, c.writer, c.tailEvents, c.fresh, c.isFreshWhole = nil, nil, 0, nil, false
		c.labels = s.liveLabels(&saved)
		s.maker.lastStack.Store(nil)
		c.position, c.newest, c.keptFrom, c.lostBatches = saved.Position, saved.Newest, saved.KeptFrom, saved.LostBatches
	})
	return nil
}

// capture is the counter's state at one moment.
type capture struct {
	checkpoint
	layers []layer
	since  order.Time
	// described, if not nil, is the descriptions' file. They then had the given version.
	described        []byte
	describedVersion int64
}

func (s *Service) capture() (state capture, isChanged bool, err error) {
	c := &s.counter
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isLoaded {
		return state, false, nil
	}
	err = c.seal()
	state.since, state.layers = s.settings.Load().Horizon(s.timeOf(c.newest)), slices.Clone(c.layers)
	if c.described.trim(state.since) {
		c.noteDropped(state.since)
	}
	state.checkpoint = checkpoint{Position: c.position, Newest: c.newest, KeptFrom: c.keptFrom, LostBatches: c.lostBatches, Described: c.saved.Described}
	state.NamesPurgedAt = c.described.purgedAt
	state.Regions, state.Currencies = c.labels.Names()
	if state.describedVersion = c.described.version; state.describedVersion != c.described.savedVersion {
		state.described = c.described.encode()
	}
	return state, state.described != nil || c.position != c.saved.Position || c.keptFrom != c.saved.KeptFrom, err
}

// checkpoint stores the layers that are only in memory. With tidy it also merges
// stored ones, and rewrites those that the horizon has passed. It needs s.upkeep.
func (s *Service) checkpoint(ctx context.Context, tidy bool) error {
	state, isChanged, err := s.capture()
	groups := planMerges(state.layers, state.since, tidy)
	if err != nil || !isChanged && !slices.ContainsFunc(groups, func(g mergeGroup) bool { return g.isWritten }) {
		return err
	}
	var held holds
	defer held.release()
	layers, trimmed, err := s.writeLayers(ctx, groups, state.since, &held)
	if errors.Is(err, stored.ErrDamaged) {
		s.damaged(countAgain, err)
		s.counter.update(func() { s.counter.isLoaded, s.counter.saved = false, checkpoint{} })
		s.appended.send()
	} else if err == nil && state.described != nil {
		state.Described = newFileName("state/described")
		err = s.files.put(ctx, state.Described, &held, writeAll(state.described))
	}
	if err != nil {
		return err
	}
	for _, l := range layers {
		state.Layers = append(state.Layers, l.name)
	}
	if trimmed {
		state.KeptFrom = max(state.KeptFrom, state.since)
	}
	if err := putRecord(ctx, s.files.Records, checkpointRecord, state.checkpoint); err != nil {
		return err
	}
	c := &s.counter
	c.update(func() {
		c.layers, c.saved, c.described.savedVersion = slices.Concat(layers, c.layers[len(state.layers):]), state.checkpoint, state.describedVersion
		if trimmed {
			c.noteDropped(state.since)
		}
	})
	return nil
}

func (s *Service) writeLayers(ctx context.Context, groups []mergeGroup, since order.Time, held *holds) (layers []layer, trimmed bool, err error) {
	for _, group := range groups {
		if !group.isWritten {
			layers = append(layers, group.layers...)
			continue
		}
		// A merge would give damage since the start a sound checksum.
		for _, l := range group.layers {
			if err := l.Verify(); err != nil {
				return nil, false, fmt.Errorf("%s: %w", l.name, err)
			}
		}
		merged := layer{name: newFileName("state/layer")}
		err = s.files.put(ctx, merged.name, held, func(out io.Writer) error {
			some, err := count.Merge(out, layersOf(group.layers), since)
			trimmed = trimmed || some
			return err
		})
		if err == nil {
			merged.Layer, err = openAs(s.files.Blobs, merged.name, count.OpenLayer)
		}
		if err != nil {
			return nil, false, err
		}
		if size, _ := merged.Size(); size > 0 {
			layers = append(layers, merged)
		}
	}
	return layers, trimmed, nil
}

// mergeGroup is some neighbouring layers that stay as they are, or are written as one.
type mergeGroup struct {
	layers    []layer
	isWritten bool
}

const (
	// A layer is rewritten when the horizon has passed this share of it.
	maxExpiredShare = 0.2
	// A merge holds one part in memory on each core, so these bound its memory and its time.
	maxMergedRows, maxMergedPartRows = 64 << 20, 2 << 20
	// Layers of fewer rows are not worth a file each.
	smallLayerRows = 1 << 12
)

// planMerges joins the unsaved layers, and with them each stored one below that
// is at most twice their size. So there are few layers, and a line is rewritten few times.
func planMerges(layers []layer, since order.Time, tidy bool) (groups []mergeGroup) {
	start := storedCount(layers)
	rows, partRows := 0, 0
	for i := len(layers) - 1; i >= 0 && start < len(layers) && tidy; i-- {
		size, largestPart := layers[i].Size()
		if i < start && (size > max(2*rows, smallLayerRows) || rows+size > maxMergedRows || partRows+largestPart > maxMergedPartRows) {
			break
		}
		rows, partRows, start = rows+size, partRows+largestPart, min(start, i)
	}
	for i, l := range layers[:start] {
		groups = append(groups, mergeGroup{layers[i : i+1], tidy && l.ExpiredShare(since) > maxExpiredShare})
	}
	if start < len(layers) {
		groups = append(groups, mergeGroup{layers[start:], true})
	}
	return groups
}
