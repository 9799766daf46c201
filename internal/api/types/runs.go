package types

import (
	"github.com/brisk/brisk/internal/ranking/run"
)

// Run is what is known of a run.
type Run struct {
	RunID      string      `json:"run_id"`
	State      run.State   `json:"state" enum:"published,held"`
	Live       bool        `json:"live"`
	Pinned     bool        `json:"pinned"`
	Partial    bool        `json:"partial" doc:"Counting had not reached all that was accepted."`
	ComputedAt string      `json:"computed_at" format:"date-time" doc:"The time that was ranked."`
	CreatedAt  string      `json:"created_at" format:"date-time" doc:"When it was made, by the wall clock."`
	Checks     []run.Check `json:"checks"`
	Position   int64       `json:"log_position"`
	ComparedTo string      `json:"compared_to,omitempty" doc:"The run that its changes of rank are measured against."`
	LoadedFor  string      `json:"loaded_for,omitempty" doc:"In a run that a batch job has counted, the run that gave the job its inputs."`

	HeldBoards map[string]string `json:"held_boards,omitempty" doc:"Each board that has failed a check and is not served from this run, with the run that it is served from. That is empty if it has no lists."`

	Catalog run.CatalogVersion  `json:"catalog_version"`
	Boards  []run.BoardManifest `json:"boards"`
}

// Runs lists the kept runs, newest first.
type Runs struct {
	Runs []Run `json:"runs"`
}

// RunRequest is the body of a request for a run.
type RunRequest struct {
	Force bool `json:"force,omitempty" doc:"Pass the shift check, and lift a pin."`
	Draft bool `json:"draft,omitempty" doc:"Hold the run, for a batch job to take its inputs from."`
}

// Diff is how the top of one list differs between two runs.
type Diff struct {
	RunID      string     `json:"run_id"`
	Against    string     `json:"against"`
	Board      string     `json:"board"`
	CategoryID string     `json:"category_id"`
	Items      []DiffItem `json:"items" doc:"The run's top, each with its rank in the other run."`
	Left       []DiffItem `json:"left" doc:"Those of the other run's top that are not in the run's."`
}

// DiffItem is one product's two ranks. Either may be null.
type DiffItem struct {
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Rank      *int   `json:"rank"`
	OldRank   *int   `json:"old_rank"`
}
