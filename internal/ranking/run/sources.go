package run

import (
	"cmp"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

// Source names the runs that one board of a run is read from. Both have the lists in their own file, so that a run
// never needs more than the runs that it names itself.
type Source struct {
	// Run has the lists. It is empty if the board has failed a check, and had no lists before.
	Run string `json:"run"`
	// Compare has those that changes of rank are measured against.
	Compare string `json:"compare"`
}

// SourceOf returns where a board's lists come from.
func (r *Record) SourceOf(name string) Source {
	if source, differs := r.Sources[name]; differs {
		return source
	}
	return Source{Run: r.ID, Compare: r.Compare}
}

// Board returns a board's share of the manifest, or nil.
func (m *Manifest) Board(name string) *BoardManifest {
	at := slices.IndexFunc(m.Boards, func(b BoardManifest) bool { return b.Name == name })
	if at < 0 {
		return nil
	}
	return &m.Boards[at]
}

// DefaultBoard returns the name of the board that a reader gets who names none.
func (m *Manifest) DefaultBoard() string {
	if len(m.Boards) == 0 || m.Board(board.DefaultName) != nil {
		return board.DefaultName
	}
	return m.BoardNames()[0]
}

// FaultOf returns the detail of the first check that a board has failed, or "".
func (r *Record) FaultOf(name string) string {
	for _, check := range r.Checks {
		if !check.Passed && check.Board == name {
			return check.Detail
		}
	}
	return ""
}

// FailedBoards returns the names of the boards that have failed a check, sorted.
func (r *Record) FailedBoards() []string {
	return slices.DeleteFunc(r.BoardNames(), func(name string) bool { return r.FaultOf(name) == "" })
}

// MayGoLive reports whether the run has passed the checks of a whole run, and some board has passed all of its own.
func (r *Record) MayGoLive() bool {
	failed := Failed(r.Checks)
	if slices.ContainsFunc(failed, func(c Check) bool { return c.Board == "" }) {
		return false
	}
	return len(failed) == 0 || len(r.FailedBoards()) < len(r.Boards)
}

// ChooseSources fills in the sources of a new run, whose checks and state are known. A board that has failed a check
// keeps those of the live run. A held run goes live only by hand, which overrides its checks, so there that is
// true only of a board without lists.
func (h *History) ChooseSources(r *Record) {
	live := h.Find(h.Live)
	compared := h.Find(r.Compare)
	r.Sources = map[string]Source{}
	for _, b := range r.Boards {
		own := Source{Run: r.ID, Compare: r.Compare}
		source := own
		keepsOldLists := b.Withheld != "" || r.State == Published && r.FaultOf(b.Name) != ""
		switch {
		case keepsOldLists && live != nil && live.Board(b.Name) != nil:
			source = live.SourceOf(b.Name)
		case keepsOldLists:
			source = Source{}
		case compared != nil:
			// Readers never saw the lists of a board that was held in that run.
			source.Compare = compared.SourceOf(b.Name).Run
		}
		if source != own {
			r.Sources[b.Name] = source
		}
	}
}

// GoLive makes a new run the live one.
func (h *History) GoLive(r *Record) {
	h.markIfChangedBy(r)
	h.Live = r.ID
	h.Pinned = false
	h.Shifted = maps.Clone(h.Shifted)
	maps.DeleteFunc(h.Shifted, func(name string, _ order.Time) bool { return r.FaultOf(name) == "" })
}

// Pin makes a kept run the live one, and pins it.
func (h *History) Pin(id string) {
	pinned := h.Find(id)
	if pinned.State == Held {
		h.markIfChangedBy(pinned)
	}
	h.Live = id
	h.Pinned = true
	h.Shifted = nil
	h.ShiftsAfter = h.Runs[0].Created
	pinned.State = Published
	// Replies name the run that their lists come from, so a reader must be able to ask for it.
	h.Retired = slices.Clone(h.Retired)
	for _, source := range pinned.Sources {
		at := slices.IndexFunc(h.Retired, func(r Record) bool { return r.ID == source.Run })
		if at >= 0 && source.Run != id {
			h.Runs = append(h.Runs, h.Retired[at])
			h.Retired = slices.Delete(h.Retired, at, at+1)
			slices.SortStableFunc(h.Runs, func(a, b Record) int { return cmp.Compare(b.Created, a.Created) })
		}
	}
}

// Newest returns the newest run that is no draft, or nil.
func (h *History) Newest() *Record {
	at := slices.IndexFunc(h.Runs, func(r Record) bool { return !r.IsDraft() })
	if at < 0 {
		return nil
	}
	return &h.Runs[at]
}

// HeldBoards returns the boards that have failed a check in the newest run, if that is held and no run is pinned.
func (h *History) HeldBoards() []string {
	newest := h.Newest()
	if newest == nil || newest.State != Held || h.Pinned {
		return nil
	}
	return newest.FailedBoards()
}

// takesListsFrom reports whether a board of the run is served from the run with the given id.
func (r *Record) takesListsFrom(id string) bool {
	return slices.ContainsFunc(r.Boards, func(b BoardManifest) bool { return r.SourceOf(b.Name).Run == id })
}

// neededRuns returns the ids of the runs that serving this one takes.
func (r *Record) neededRuns() []string {
	ids := []string{r.Compare}
	for _, source := range r.Sources {
		ids = append(ids, source.Run, source.Compare)
	}
	return ids
}
