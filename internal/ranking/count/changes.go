package count

import (
	"io"
	"iter"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
)

// Changes is how some partial scores differ from those of the count before.
//
// It has only the views in which a total has changed, and in them only those products, each with its new total.
// Likewise it has all the deferred lines, if any, of each product whose deferred lines have changed.
type Changes struct{ PartialScores }

// HasDeferred reports whether any deferred lines have changed, so that RollUp may give other totals.
func (c *Changes) HasDeferred() bool { return c.hasDeferred() }

// Apply brings partial scores of a Stack up to date, in place. It keeps no memory of the changes.
func (h *PartialScores) Apply(changes *Changes) {
	h.Unrated = changes.Unrated
	h.Stats = changes.Stats
	h.regions = changes.regions
	h.oldest = changes.oldest
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		for view, parts := range changes.Views {
			h.Views[view][part].apply(&parts[part])
		}
		h.deferred[part] = h.deferred[part].with(&changes.deferred[part])
	})
}

// Clone returns a copy that shares no memory, as Apply needs of partial scores that lie in a file.
func (h *PartialScores) Clone() *PartialScores {
	copied := *h
	copied.Views = map[View]*[intern.Parts]Tallies{}
	for view := range h.Views {
		copied.Views[view] = new([intern.Parts]Tallies)
	}
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		for view, parts := range h.Views {
			copied.Views[view][part] = parts[part].copyWithRoom(&Tallies{})
		}
		copied.deferred[part] = deferredPart{}
		copied.deferred[part].addRange(&h.deferred[part], 0, h.deferred[part].ids.Len())
	})
	return &copied
}

// IDs yields those of the products that have a total in a view, once for each of the partial scores that has one.
func IDs(view View, partials ...*PartialScores) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, partial := range partials {
			parts := partial.Views[view]
			for part := 0; parts != nil && part < len(parts); part++ {
				for i := range uint32(parts[part].IDs.Len()) {
					if !yield(parts[part].IDs.At(i)) {
						return
					}
				}
			}
		}
	}
}

// AppendDiffering appends the ids whose totals in a view differ between two results of RollUp. Either may be nil.
func AppendDiffering(ids []string, view View, before, after *PartialScores) []string {
	switch {
	case before == after:
		return ids
	case before == nil:
		return slices.AppendSeq(ids, IDs(view, after))
	case after == nil:
		return slices.AppendSeq(ids, IDs(view, before))
	}
	var byPart [intern.Parts][]string
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		byPart[part] = differingIDs(&before.Views[view][part], &after.Views[view][part])
	})
	return append(ids, slices.Concat(byPart[:]...)...)
}

// differingIDs walks two sorted tallies side by side.
func differingIDs(a, b *Tallies) (ids []string) {
	var i, j uint32
	for int(i) < a.IDs.Len() || int(j) < b.IDs.Len() {
		switch {
		case int(j) == b.IDs.Len() || int(i) < a.IDs.Len() && a.IDs.At(i) < b.IDs.At(j):
			ids = append(ids, a.IDs.At(i))
			i++
		case int(i) == a.IDs.Len() || b.IDs.At(j) < a.IDs.At(i):
			ids = append(ids, b.IDs.At(j))
			j++
		default:
			if old := a.totalAt(i); !old.equals(new(b.totalAt(j))) {
				ids = append(ids, a.IDs.At(i))
			}
			i++
			j++
		}
	}
	return ids
}

// WriteChanges writes some in the format of partial scores.
func WriteChanges(out io.Writer, changes []*Changes) error {
	var partials []*PartialScores
	for _, c := range changes {
		partials = append(partials, &c.PartialScores)
	}
	return WritePartialScores(out, partials)
}

// OpenChanges returns views of a file.
func OpenChanges(file *stored.File) (changes []*Changes, _ error) {
	partials, err := OpenPartialScores(file)
	for _, partial := range partials {
		changes = append(changes, &Changes{PartialScores: *partial})
	}
	return changes, err
}
