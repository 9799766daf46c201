package shard

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	checkpointRecord = "checkpoint"
	countAgain       = "the checkpoint is set aside, and the stored events are counted again"
)

// checkpoint names the files of the counted lines, and says how far they were counted. One record keeps both, so that
// they change in one step.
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

func (c *checkpoint) open(
	ctx context.Context, blobs storage.Blobs, scope *refcount.Scope,
) (opened layers, described descriptions, err error) {
	if c.Described != "" {
		described, err = storage.OpenAs(blobs, c.Described, scope, readDescriptions)
		if err != nil {
			return nil, described, err
		}
	}
	described.purgedAt = c.NamesPurgedAt
	for _, name := range c.Layers {
		if err := ctx.Err(); err != nil {
			return nil, described, err
		}
		next, err := openLayer(blobs, name, scope)
		if err != nil {
			return nil, described, err
		}
		opened = append(opened, next)
	}
	return opened, described, nil
}

// putDescriptions writes their file, and names it in the checkpoint.
func (c *checkpoint) putDescriptions(ctx context.Context, set *files.Set, encoded []byte, pins *refcount.Scope) error {
	c.Described = files.NewName(storage.StateFolder + "/described")
	return set.Put(ctx, c.Described, pins, storage.WriteBytes(encoded))
}

// FilesInUse returns the files that a shard's checkpoint names.
func FilesInUse(ctx context.Context, records storage.Records) ([]string, error) {
	var saved checkpoint
	err := record.Get(ctx, records, checkpointRecord, &saved)
	return saved.files(), err
}

// Checkpointed returns the position that a shard's checkpoint covers, and the time of the newest event up to it.
// Both are 0 if the checkpoint is damaged.
func Checkpointed(ctx context.Context, records storage.Records) (position int64, newest order.Time, _ error) {
	var saved checkpoint
	err := record.GetIfSound(ctx, records, checkpointRecord, &saved)
	return saved.Position, saved.Newest, err
}
