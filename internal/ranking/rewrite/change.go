// Package rewrite describes changes to stored history, and keeps the queue of those that have been asked for.
// There are three: erasing buyers, purging product names, and undoing an import. Package rewriter carries them out.
package rewrite

import (
	"errors"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// Change says how stored history is to change. One of its fields is set.
type Change struct {
	// Buyers replaces the ids of some buyers with pseudonyms.
	Buyers *Buyers `json:"buyers,omitempty"`
	// NamesThrough removes the product names from the batches that were accepted up to that time.
	NamesThrough order.Time `json:"names_through,omitempty"`
	// ImportID drops all that an import has brought.
	ImportID string `json:"import,omitempty"`
}

// IsErasure reports whether the change removes private text, of which no byte may stay behind.
// An erasure leaves the lists as they are, and any other change is meant to alter them.
func (c *Change) IsErasure() bool { return c.Buyers != nil || c.NamesThrough > 0 }

var errUnknownChange = errors.New("a newer release has asked for this rewrite; upgrade this server")

// Editor applies one change to batches.
type Editor struct {
	change    *Change
	placement count.Placement
	// found has the places, in an erasure's request, of the buyers that some event has named.
	found map[int]bool
}

// NewEditor returns the editor for the shards of a placement.
func NewEditor(change *Change, placement count.Placement) *Editor {
	return &Editor{change: change, placement: placement, found: map[int]bool{}}
}

// Found returns the places, in an erasure's request, of the buyers that Edit has met.
func (e *Editor) Found() []int { return slices.Sorted(maps.Keys(e.found)) }

// Edit may replace a batch's Data, and returns how many records it has changed or dropped.
// It leaves its own output unchanged, since a job that resumes reads some files twice.
func (e *Editor) Edit(batch *storage.Batch) (changed int64, _ error) {
	switch {
	case e.change.Buyers != nil:
		return editBatch(batch, e.replaceBuyer, keep[order.Description])
	case e.change.NamesThrough > 0 && batch.Stored > e.change.NamesThrough:
		return 0, nil
	case e.change.NamesThrough > 0:
		return editBatch(batch, keep[order.Event], removeName)
	case e.change.ImportID != "":
		return editBatch(batch,
			func(event *order.Event) outcome { return e.dropIfImported(event.ImportID) },
			func(description *order.Description) outcome { return e.dropIfImported(description.ImportID) })
	}
	return 0, errUnknownChange
}

// outcome is what an edit has done with one record.
type outcome int

const (
	kept outcome = iota
	edited
	dropped
)

func keep[Record any](*Record) outcome { return kept }

func (e *Editor) replaceBuyer(event *order.Event) outcome {
	places := e.change.Buyers.placesOf(event.BuyerID)
	if places == nil {
		return kept
	}
	for _, place := range places {
		e.found[place] = true
	}
	event.BuyerID = e.change.Buyers.pseudonym(event.BuyerID, e.placement)
	return edited
}

// removeName keeps the category that came with the name.
func removeName(description *order.Description) outcome {
	switch {
	case description.Name == "":
		return kept
	case description.Category == "":
		return dropped
	}
	description.Name = ""
	return edited
}

func (e *Editor) dropIfImported(importID string) outcome {
	if importID == e.change.ImportID {
		return dropped
	}
	return kept
}

// editBatch passes each record to a function, which may change it in place.
func editBatch(
	batch *storage.Batch, editEvent func(*order.Event) outcome, editDescription func(*order.Description) outcome,
) (changed int64, _ error) {
	var result order.Batch
	var event order.Event
	onEvent := func(original *order.Event) error {
		// The reader takes the fields that the next event repeats from the original, so only a copy may change.
		event = *original
		outcome := editEvent(&event)
		if outcome != kept {
			changed++
		}
		if outcome != dropped {
			result.Add(&event)
		}
		return nil
	}
	onDescription := func(description *order.Description) error {
		outcome := editDescription(description)
		if outcome != kept {
			changed++
		}
		if outcome != dropped {
			result.Describe(description)
		}
		return nil
	}
	if err := order.ReadBatch(batch.Data, onEvent, onDescription); err != nil {
		return changed, err
	}
	if changed > 0 {
		batch.Data = result.Bytes()
	}
	return changed, nil
}
