package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/order"
)

// History lists the kept runs, and says which is live.
type History struct {
	// Runs has the newest first.
	Runs   []Record `json:"runs"`
	Live   string   `json:"live"`
	Pinned bool     `json:"pinned"`
	// Shifted says when, by the wall clock, each board began to fail the shift check run after run.
	Shifted map[string]order.Time `json:"shifted,omitempty"`
	// ShiftsAfter is when the last run was made that the shift check must not go back to, since a shift has been let
	// through or a run has been rolled back after it.
	ShiftsAfter order.Time `json:"shifts_after,omitempty"`
	// Retired are runs that are kept only for others to be compared with, or to take a board's lists from.
	Retired []Record `json:"retired"`
	// ForJobs has the ids of the last runs that batch jobs have taken their inputs from, which are kept for their
	// results.
	ForJobs []string `json:"for_jobs,omitempty"`
}

// UnmarshalJSON also reads a history that has one time for the shift of all boards.
func (h *History) UnmarshalJSON(data []byte) error {
	type fields History
	stored := struct {
		*fields
		ShiftedSince order.Time `json:"shifted_since"`
	}{fields: (*fields)(h)}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.ShiftedSince > 0 && len(h.Runs) > 0 {
		h.Shifted = map[string]order.Time{}
		for _, name := range h.Runs[0].BoardNames() {
			h.Shifted[name] = stored.ShiftedSince
		}
	}
	return nil
}

// Find returns the kept run with the given id, or nil.
func (h *History) Find(id string) *Record {
	if at := slices.IndexFunc(h.Runs, func(r Record) bool { return r.ID == id }); at >= 0 {
		return &h.Runs[at]
	}
	return nil
}

// Comparison returns the id of the newest published run that ranks a time at
// least span before at, or else that of the oldest one.
func (h *History) Comparison(at order.Time, span time.Duration) (id string) {
	for _, r := range h.Runs {
		if r.State == Published {
			id = r.ID
			if r.At <= at-order.Time(span.Milliseconds()) {
				break
			}
		}
	}
	return id
}

// creepSpan is how far back the shift check looks, to catch a bad feed that comes in small steps.
const creepSpan = 10 * time.Minute

// Baseline returns the id of the oldest run that has served a board within creepSpan before a given one, or "".
// It does not move while the board is held.
func (h *History) Baseline(board, servedID string) (id string) {
	at := slices.IndexFunc(h.Runs, func(r Record) bool { return r.ID == servedID })
	if at < 0 {
		return ""
	}
	from := max(h.Runs[at].Created-order.Millis(creepSpan), h.ShiftsAfter+1)
	for _, r := range h.Runs[at+1:] {
		hasServed := r.State == Published && r.SourceOf(board).Run == r.ID && r.Board(board) != nil
		// Lists of some of the events, or of a few products, are no measure of later ones.
		if r.Created >= from && hasServed && !r.Partial && !r.IsMidImport && r.Board(board).Products >= watchedLeast {
			id = r.ID
		}
	}
	return id
}

// HasMovedOnFrom reports whether the live run was made of other and later inputs than a kept one.
func (h *History) HasMovedOnFrom(id string) bool {
	live := h.Find(h.Live)
	old := h.Find(id)
	if live == nil || old == nil {
		return live != nil
	}
	first := h.Runs[slices.IndexFunc(h.Runs, func(r Record) bool {
		return r.ID == id ||
			r.ID == cmp.Or(live.LoadedFor, live.ID)
	})]
	return first.ID != id && (live.Position != old.Position || live.At != old.At || live.Catalog != old.Catalog ||
		!live.hasRulesOf(old))
}

func (r *Record) hasRulesOf(other *Record) bool {
	return slices.EqualFunc(r.Boards, other.Boards, func(a, b BoardManifest) bool {
		return a.Name == b.Name && maps.Equal(a.Rules, b.Rules)
	})
}

// KeepForJob adds a run to ForJobs.
func (h *History) KeepForJob(id string) {
	const most = 3
	if !slices.Contains(h.ForJobs, id) {
		h.ForJobs = slices.Concat([]string{id}, h.ForJobs[:min(len(h.ForJobs), most-1)])
	}
}

// FileName returns the name that a run is stored under.
func FileName(id string) string { return "runs/" + id }

// Files returns the names of all that the history's runs need.
func (h *History) Files() (names []string) {
	for _, r := range slices.Concat(h.Runs, h.Retired) {
		names = append(names, r.Files()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
