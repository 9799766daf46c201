package run

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/rank"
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
	// keys are the products that this run leaves out, sorted. Only a run that Without has made has any.
	keys []key

	mutex sync.Mutex
	// visible is the result for the set with the last digest, or nil where that was the run itself.
	last    uint64
	visible *Run
}

// Without returns the run with some products taken out of every list, so that the ranks below them close up. Each list
// keeps its window. It returns the run itself if that ranks none of them, or if hidden is nil.
func (r *Run) Without(hidden *Hidden) (*Run, error) {
	if hidden == nil || len(hidden.IDs) == 0 {
		return r, nil
	}
	h := &r.hiding
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.last != hidden.digest() {
		ids := slices.Concat(hidden.IDs, r.linesTitled(hidden.Titles))
		switch keys := r.rankedAmong(ids); {
		case len(keys) == 0:
			h.visible = nil
		case h.visible == nil || !slices.Equal(keys, h.visible.hiding.keys):
			visible, err := r.withoutKeys(keys)
			if err != nil {
				return nil, err
			}
			h.visible = visible
		}
		h.last = hidden.digest()
	}
	if h.visible == nil {
		return r, nil
	}
	return h.visible, nil
}

// Hides reports whether Without has taken a product out of this run.
func (r *Run) Hides(p Product) bool {
	_, found := slices.BinarySearch(r.hiding.keys, p.key)
	return found
}

// Revision is the run's id, with a suffix that stands for the products that Without has taken out, if any.
func (r *Run) Revision() string {
	if len(r.hiding.keys) == 0 {
		return r.ID
	}
	return r.ID + "-" + strconv.FormatUint(xxh3.Hash(stored.Bytes(r.hiding.keys)), 36)
}

// linesTitled returns the ranked ids that are a hidden product's title followed by a variant, such as "Sock - Red".
func (r *Run) linesTitled(titles catalog.HiddenTitles) []string {
	if len(titles) == 0 {
		return nil
	}
	ids := map[string]bool{}
	for _, b := range r.boards {
		for _, s := range b.views {
			for _, k := range s.keys {
				// A single word may be the handle of another product, which is shown.
				id := r.product(k).ID
				if strings.ContainsAny(id, " ,") && titles.Hide(id) {
					ids[id] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(ids))
}

// rankedAmong returns the sorted keys of the products that are ranked under one of the ids.
func (r *Run) rankedAmong(ids []string) (ranked []key) {
	wanted := map[key]bool{}
	for _, id := range ids {
		// Find gives a variant's parent, which a hidden variant does not hide.
		p := r.Find(id)
		if p.ID != id || p.key == intern.NoRef {
			continue
		}
		// What the run's own catalog hides has been left out already.
		if !r.Edition.Catalog.Hides(id) {
			wanted[p.key] = true
		}
	}
	for _, b := range r.boards {
		for _, s := range b.views {
			for position := 0; position < len(s.keys) && len(wanted) > 0; position++ {
				if k := s.keys[position]; wanted[k] {
					ranked = append(ranked, k)
					delete(wanted, k)
				}
			}
		}
	}
	slices.Sort(ranked)
	return ranked
}

// withoutKeys opens the run's file a second time. The second run derives its lists from those of the first, and shares
// each one that has none of the products.
func (r *Run) withoutKeys(keys []key) (*Run, error) {
	visible, err := Open(r.file, func(CatalogVersion) (*Edition, error) { return r.Edition, nil })
	if err != nil {
		return nil, err
	}
	visible.hiding.keys = keys
	for name, b := range visible.boards {
		for view, s := range b.views {
			whole := r.boards[name].views[view]
			s.index.derive = func() *index {
				x := *whole.index.get()
				x.lists = listsWithout(&x.lists, s.positionsOf(keys))
				return &x
			}
			s.newReleases.derive = func() *rank.CategoryLists {
				return new(listsWithout(whole.newReleases.get(), s.positionsOf(keys)))
			}
			if view.Ago == 0 {
				continue
			}
			view.Ago = 0
			main := b.views[view]
			s.movers.derive = func() *rank.CategoryLists {
				return new(listsWithout(whole.movers.get(), s.moversAt(main.positionsOf(keys))))
			}
		}
	}
	return visible, nil
}

// positionsOf marks the positions of some products, whose keys are sorted.
func (s *standings) positionsOf(keys []key) []bool {
	marks := make([]bool, len(s.keys))
	for position, k := range s.keys {
		_, marks[position] = slices.BinarySearch(keys, k)
	}
	return marks
}

// moversAt marks the movers of an earlier view that have risen to the marked positions of the main one.
func (s *standings) moversAt(positions []bool) []bool {
	marks := make([]bool, s.moverCount)
	for mover := range marks {
		marks[mover] = positions[s.moverPositions.At(mover)]
	}
	return marks
}

// listsWithout returns the category lists less the marked positions. Their stock stays as it is, since that chooses a
// list's window, and a run has a longer window only for the lists that needed it.
func listsWithout(all *rank.CategoryLists, marks []bool) rank.CategoryLists {
	isMarked := func(position uint32) bool { return marks[position] }
	rest := *all
	rest.Lists = slices.Clone(all.Lists)
	for i, list := range rest.Lists {
		if slices.ContainsFunc(list.Positions, isMarked) {
			rest.Lists[i].Positions = slices.DeleteFunc(slices.Clone(list.Positions), isMarked)
		}
	}
	return rest
}

// forget frees what has been derived for the last result of Without.
func (h *hiddenState) forget() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.visible != nil {
		h.visible.Forget()
	}
}
