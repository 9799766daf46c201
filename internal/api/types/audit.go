package types

import json "github.com/go-json-experiment/json/v1"

// Archive sums up the archive.
type Archive struct {
	Position int64 `json:"log_position"`
	Files    int   `json:"files"`
	Rows     int64 `json:"rows"`
}

// RebuildRequest is the body of a request for a rebuild.
type RebuildRequest struct {
	Force bool `json:"force,omitempty" doc:"Go ahead though some stored events cannot be read."`
}

// RunAudit is how a run differs from a second count of its events.
type RunAudit struct {
	RunID       string            `json:"run_id"`
	Compared    int               `json:"compared" doc:"The entries of either, in all boards, regions and lists."`
	Differing   int               `json:"differing"`
	Differences []Difference      `json:"differences" doc:"The first 10,000 of them."`
	Skipped     map[string]string `json:"skipped,omitempty" doc:"The boards that were not compared, and why."`
	Loss        string            `json:"loss,omitempty" doc:"Stored events that could not be read, and that the second count lacks."`
	Seconds     float64           `json:"seconds"`
}

// Difference is one entry as the run has it, and as the second count does.
type Difference struct {
	Board      string      `json:"board"`
	Region     string      `json:"region,omitempty"`
	List       string      `json:"list" enum:"best,fallback,movers,new"`
	Window     string      `json:"window,omitempty" doc:"Which fallback window, where the list is fallback."`
	CategoryID string      `json:"category_id"`
	Run        *AuditEntry `json:"run,omitempty" doc:"Absent where only the second count has the entry."`
	Recomputed *AuditEntry `json:"recomputed,omitempty" doc:"Absent where only the run has it."`
}

// AuditEntry is a product in a list. The last three fields are a mover's.
type AuditEntry struct {
	ProductID string      `json:"product_id"`
	Rank      int         `json:"rank"`
	Units     json.Number `json:"units"`
	Score     json.Number `json:"score"`
	Buyers    int         `json:"buyers,omitempty" doc:"Distinct buyers, as far as the board counts them."`
	Gain      json.Number `json:"gain,omitempty"`
	OldRank   int         `json:"old_rank,omitempty"`
	NewRank   int         `json:"new_rank,omitempty"`
}
