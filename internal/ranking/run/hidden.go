package run

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// Hidden is a set of products that no list may show. It is not changed once it is made.
type Hidden struct {
	// IDs are sorted.
	IDs []string `json:"ids"`
	// Titles find those that a run has under the name of a line.
	Titles catalog.HiddenTitles `json:"titles,omitempty"`
	// NamesPurgedAt is the time of the last purge of the names that sales have supplied.
	NamesPurgedAt order.Time `json:"names_purged_at,omitempty"`

	hashing sync.Once
	hash    uint64
}

// Equal reports whether two sets are the same.
func (h *Hidden) Equal(other *Hidden) bool {
	return slices.Equal(h.IDs, other.IDs) && maps.Equal(h.Titles, other.Titles) && h.NamesPurgedAt == other.NamesPurgedAt
}

// digest lets a run remember a set of ids without keeping it in memory.
func (h *Hidden) digest() uint64 {
	h.hashing.Do(func() {
		for _, id := range h.IDs {
			h.hash = xxh3.HashStringSeed(id, h.hash)
		}
		for _, title := range slices.Sorted(maps.Keys(h.Titles)) {
			h.hash = xxh3.HashStringSeed(title+strconv.FormatBool(h.Titles[title]), h.hash)
		}
	})
	return h.hash
}

// hiddenState is a run's state for Without.
type hiddenState struct {
	// ids are the products that this run leaves out, sorted. Only a run that Without has made has any.
	ids []string

	mutex sync.Mutex
	// visible is the result for the set with the last digest, or nil where that was the run itself.
	last    uint64
	visible *Run
}

// Without returns the run with some products taken out of every list, so that the ranks below them close up. Each list
// keeps its window. It returns the run itself if that ranks none of them, or if hidden is nil.
func (r *Run) Without(hidden *Hidden) *Run {
	if hidden == nil || len(hidden.IDs) == 0 {
		return r
	}
	h := &r.hiding
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.last != hidden.digest() {
		h.last = hidden.digest()
		switch next := r.without(hidden); {
		case len(next.hiding.ids) == 0:
			h.visible = nil
		case h.visible == nil || !slices.Equal(next.hiding.ids, h.visible.hiding.ids):
			h.visible = next
		}
	}
	return cmp.Or(h.visible, r)
}

// without returns a second run on the same segments, which so shares all that has been derived of those.
func (r *Run) without(set *Hidden) *Run {
	visible := newRun(r.segments, r.Edition, r.Outline)
	var ids []string
	for _, o := range visible.orderings {
		for _, t := range o.tables {
			isGone := func(position uint32) bool { return !o.shows(row{t, position}) }
			positions := slices.DeleteFunc(slices.Clone(t.segment.rowsOf(set)[t]), isGone)
			if len(positions) > 0 {
				o.subsets = append(o.subsets, &subset{table: t, role: hidden, positions: positions})
			}
			for _, position := range positions {
				ids = append(ids, row{t, position}.id())
			}
		}
	}
	slices.Sort(ids)
	visible.hiding.ids = slices.Compact(ids)
	return visible
}

// Hides reports whether Without has taken a product out of this run.
func (r *Run) Hides(p Product) bool {
	_, found := slices.BinarySearch(r.hiding.ids, p.ID)
	return found
}

// Revision is the run's id, with a suffix that stands for the products that Without has taken out, if any.
func (r *Run) Revision() string {
	if len(r.hiding.ids) == 0 {
		return r.ID
	}
	return r.ID + "-" + strconv.FormatUint((&Hidden{IDs: r.hiding.ids}).digest(), 36)
}

// hiddenCache has the rows of a segment that the last set hides, since finding them takes a scan.
type hiddenCache struct {
	mutex  sync.Mutex
	digest uint64
	rows   map[*table][]uint32
}

// rowsOf returns the positions of some products in each table.
func (s *segment) rowsOf(set *Hidden) map[*table][]uint32 {
	c := &s.hidden
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.rows != nil && c.digest == set.digest() {
		return c.rows
	}
	c.digest = set.digest()
	c.rows = map[*table][]uint32{}
	keys := s.keysOf(slices.Concat(set.IDs, s.linesTitled(set.Titles)))
	if len(keys) == 0 {
		return c.rows
	}
	for _, t := range s.tables {
		for position, k := range t.keys {
			if keys[k] {
				c.rows[t] = append(c.rows[t], uint32(position))
			}
		}
	}
	return c.rows
}

// linesTitled returns the ranked ids that are a hidden product's title followed by a variant, such as "Sock - Red".
func (s *segment) linesTitled(titles catalog.HiddenTitles) []string {
	if len(titles) == 0 {
		return nil
	}
	ids := map[string]bool{}
	for _, t := range s.tables {
		for _, k := range t.keys {
			// A single word may be the handle of another product, which is shown.
			id := s.idOf(k)
			if strings.ContainsAny(id, " ,") && titles.Hide(id) {
				ids[id] = true
			}
		}
	}
	return slices.Collect(maps.Keys(ids))
}

// keysOf returns those that the segment may rank some ids under. A variant's is its own, and so hides no parent.
func (s *segment) keysOf(ids []string) map[key]bool {
	keys := map[key]bool{}
	for _, id := range ids {
		listed := s.catalog.Find(id, intern.HashOf(id))
		k := s.keyOf(Product{ID: id, Listed: listed}, s.catalog)
		// What the segment's own catalog hides has been left out already.
		if k != intern.NoRef && s.catalog.Family(listed) == listed && !s.catalog.Hides(id) {
			keys[k] = true
		}
	}
	return keys
}
