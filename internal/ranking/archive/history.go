package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// readBytes is about how much of the log one read takes.
const readBytes = 4 << 20

// ErrStop is how a Visitor ends a read early. The read returns it.
var ErrStop = errors.New("the visitor has stopped")

// lossError counts as damage, so that every reader reports it and goes on.
type lossError string

func (e lossError) Error() string { return string(e) }

func (e lossError) Is(target error) bool { return target == stored.ErrDamaged }

const (
	// ErrGap is the loss that a batch which is a gap stands for.
	ErrGap lossError = "the log has lost events before they were archived, as when Kafka is replaced " +
		"or the object storage is older than the log"

	errLostEarlier lossError = "the log had lost events, or had them damaged, before they could be archived"
)

// LogLacks returns the error of a reader that has found nothing after a position that is not the last.
func LogLacks(after int64) error {
	return fmt.Errorf("the log lacks the batches after %d, which have been counted", after)
}

// Visitor takes batches in order of position.
type Visitor struct {
	// Batch may keep nothing of its argument. An empty batch only moves the reader on to its position.
	Batch func(*storage.Batch) error
	// Lost is told of the batches that cannot be read.
	Lost func(first, last int64, err error)
}

// History reads a shard's batches from wherever they are. It takes no lock, so it never waits for the Archiver.
type History struct {
	env     *env.Env
	log     storage.Log
	records storage.Records
	blobs   storage.Blobs
	// newestEvent returns the time of the newest event that the shard has accepted.
	newestEvent func() order.Time
	index       atomic.Pointer[index]
}

// Log returns the shard's log, with the positions that its batches have in the history.
func (h *History) Log() storage.Log { return h.log }

// Through returns the last position that has left the log.
func (h *History) Through() int64 { return h.index.Load().Through }

// Newest returns the time of the newest event that is in a file.
func (h *History) Newest() order.Time { return h.index.Load().newest() }

// NewestExpired returns the time of the newest event that has been deleted.
func (h *History) NewestExpired() order.Time { return h.index.Load().Expired }

// CheckKept refuses if any event from a time on has expired.
func (h *History) CheckKept(since order.Time) error {
	current := h.index.Load()
	if !current.hasExpiredFrom(since) {
		return nil
	}
	return refusal.New(refusal.Unauditable,
		"the run needs events from %s on, and the archive has dropped some up to %s; "+
			"choose a newer run, or raise ranking.archive.keep", since, current.Expired)
}

// WillSkip reports whether ReadSince passes over files.
func (h *History) WillSkip(after int64, since order.Time) bool {
	return h.index.Load().skippable(after, since).Last > 0
}

// EndOfOlderFile returns the last position of the next file, if that file has no event from a time on. Otherwise
// it returns 0.
func (h *History) EndOfOlderFile(after int64, since order.Time) int64 {
	later := h.index.Load().after(after)
	if len(later) == 0 || later[0].Newest >= since {
		return 0
	}
	return later[0].Last
}

// ReadSince is Read for a reader who needs no event before a time. Of older files it gives only the events that
// never expire.
func (h *History) ReadSince(ctx context.Context, after int64, since order.Time, visitor Visitor) error {
	current := h.index.Load()
	skipped := current.skippable(after, since)
	if skipped.Last == 0 {
		return h.Read(ctx, after, visitor)
	}
	if skipped.HasNonExpiring {
		var scope refcount.Scope
		defer scope.Release()
		data, err := h.open(&current.NonExpiring, &scope)
		if err != nil {
			// That file is only a copy of what the others have.
			return h.Read(ctx, after, visitor)
		}
		err = ReadFile(ctx, current.NonExpiring.Name, data, between(after, skipped.Last, visitor.Batch))
		if err != nil {
			return err
		}
	}
	return visitor.Batch(emptyBatch(skipped.Last, skipped.Stored, skipped.Newest))
}

// Read visits some of the batches after a position: at least one, if there is any.
func (h *History) Read(ctx context.Context, after int64, visitor Visitor) error {
	current := h.index.Load()
	if later := current.after(after); len(later) > 0 {
		return h.readArchived(ctx, current, &later[0], after, visitor)
	}
	if after < current.Through {
		// Those batches have expired.
		return visitor.Batch(emptyBatch(current.Through, h.env.WallTime(), 0))
	}
	batches, err := h.log.Read(ctx, after, readBytes)
	if after < h.Through() {
		// The log may have been trimmed before it was read.
		return h.Read(ctx, after, visitor)
	}
	if err != nil {
		return err
	}
	for i := range batches {
		if batches[i].IsGap() {
			h.dateGap(&batches[i])
		}
		if err := visitor.Batch(&batches[i]); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) readArchived(ctx context.Context, listedIn *index, entry *file, after int64, visitor Visitor) error {
	var scope refcount.Scope
	defer scope.Release()
	data, err := h.open(entry, &scope)
	switch {
	case err == nil:
		return readEntry(ctx, entry, data, after, visitor)
	case listedIn != h.index.Load():
		// Another file may have taken its place.
		return h.Read(ctx, after, visitor)
	case !storage.IsLoss(err):
		return err
	}
	// The shard's next owner may have deleted the file, which is then no loss.
	if err := record.CheckLease(ctx, h.records); err != nil {
		return err
	}
	visitor.Lost(max(entry.First, after+1), entry.Last, err)
	return nil
}

func readEntry(ctx context.Context, entry *file, data []byte, after int64, visitor Visitor) error {
	if err := ReadFile(ctx, entry.Name, data, between(after, math.MaxInt64, visitor.Batch)); err != nil {
		return err
	}
	for _, position := range entry.Lost {
		if position > after {
			visitor.Lost(position, position, errLostEarlier)
		}
	}
	return visitor.Batch(emptyBatch(entry.Last, entry.Stored, entry.Newest))
}

// open returns the bytes of a file that has passed its check.
func (h *History) open(entry *file, scope *refcount.Scope) ([]byte, error) {
	opened, err := storage.OpenChecked(h.blobs, entry.Name, scope, entry.verify)
	if err != nil {
		return nil, err
	}
	return opened.Bytes, nil
}

// dateGap gives a gap the times of what came before it, so that it is reported for as long as that is counted.
func (h *History) dateGap(gap *storage.Batch) {
	gap.Stored = h.env.WallTime()
	gap.Newest = h.newestEvent()
	if entries := h.index.Load().Files; len(entries) > 0 {
		gap.Stored = cmp.Or(entries[len(entries)-1].Stored, gap.Stored)
	}
}

// between passes on only the batches of a range of positions.
func between(after, through int64, visit func(*storage.Batch) error) func(*storage.Batch) error {
	return func(batch *storage.Batch) error {
		if batch.Position <= after || batch.Position > through {
			return nil
		}
		return visit(batch)
	}
}

func emptyBatch(position int64, accepted, newest order.Time) *storage.Batch {
	return &storage.Batch{Position: position, Stored: accepted, Newest: newest, Data: new(order.Batch).Bytes()}
}
