package ranking

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// rewrite says how stored history is to change. One of its fields is set. It is stored until the job is done.
type rewrite struct {
	// Buyers replaces the ids of some buyers with pseudonyms.
	Buyers *buyerRule `json:"buyers,omitempty"`
	// NamesThrough removes the product names from the batches that were accepted up to that time.
	NamesThrough order.Time `json:"names_through,omitempty"`
	// ImportID drops all that an import has brought.
	ImportID string `json:"import,omitempty"`
}

// batchRule may replace a batch's Data, and returns how many records it has changed or dropped.
// It must leave its own output unchanged, since a job that resumes reads some files twice.
type batchRule func(batch *storage.Batch) (changed int64, err error)

var errUnknownRewrite = errors.New("a newer release has asked for this rewrite; upgrade this server")

// rule takes the set in which an erasure notes the buyers that it finds.
func (r *rewrite) rule(placement count.Placement, found map[int]bool) batchRule {
	switch {
	case r.Buyers != nil:
		return r.Buyers.rule(placement, found)
	case r.NamesThrough > 0:
		return removeNames(r.NamesThrough)
	case r.ImportID != "":
		return dropImport(r.ImportID)
	}
	return func(*storage.Batch) (int64, error) { return 0, errUnknownRewrite }
}

// PendingEdits returns what makes, in a batch, the changes that a stopped server's rewrites have yet to make.
func PendingEdits(ctx context.Context, records storage.Records) (func(*storage.Batch) error, error) {
	queue, err := readRewrites(ctx, records)
	if err != nil && !IsLoss(err) {
		return nil, err
	}
	var rules []batchRule
	for _, job := range queue.Pending {
		if job.Rewrite != nil {
			rules = append(rules, job.Rewrite.rule(count.Placement{}, map[int]bool{}))
		}
	}
	return func(batch *storage.Batch) error {
		for _, rule := range rules {
			if _, err := rule(batch); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// changesCounts reports whether the lists are meant to differ afterwards.
func (r *rewrite) changesCounts() bool { return !r.isErasure() }

// isErasure reports whether the rewrite removes private text, of which no byte may stay behind.
func (r *rewrite) isErasure() bool { return r.Buyers != nil || r.NamesThrough > 0 }

// edit is what a rule has done with one record.
type edit int

const (
	keep edit = iota
	change
	drop
)

// editBatch passes each record to a function, which may change it in place. A nil function keeps its kind of record.
func editBatch(
	batch *storage.Batch, onEvent func(*order.Event) edit, onDescription func(*order.Description) edit,
) (changed int64, _ error) {
	var edited order.Batch
	var own order.Event
	err := order.ReadBatch(batch.Data, func(event *order.Event) error {
		// The reader takes the fields that the next event repeats from this one, so only a copy may change.
		own = *event
		outcome := keep
		if onEvent != nil {
			outcome = onEvent(&own)
		}
		if outcome != keep {
			changed++
		}
		if outcome != drop {
			edited.Add(&own)
		}
		return nil
	}, func(said *order.Description) error {
		outcome := keep
		if onDescription != nil {
			outcome = onDescription(said)
		}
		if outcome != keep {
			changed++
		}
		if outcome != drop {
			edited.Describe(said)
		}
		return nil
	})
	if err == nil && changed > 0 {
		batch.Data = edited.Bytes()
	}
	return changed, err
}

// removeNames keeps the categories that came with the names.
func removeNames(through order.Time) batchRule {
	removeName := func(said *order.Description) edit {
		switch {
		case said.Name == "":
			return keep
		case said.Category == "":
			return drop
		}
		said.Name = ""
		return change
	}
	return func(batch *storage.Batch) (int64, error) {
		if batch.Stored > through {
			return 0, nil
		}
		return editBatch(batch, nil, removeName)
	}
}
