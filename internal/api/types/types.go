// Package types has the JSON types, paths and media types of the HTTP interface. The server and its client share them.
// The name of each type is also the name of its schema in the OpenAPI document, and so must not change.
package types

import "github.com/brisk/brisk/internal/ranking/run"

// Media
const (
	JSONType    = "application/json"
	ProblemType = "application/problem+json"
	// LinesType is the media type of JSON Lines.
	LinesType = "application/x-ndjson"
	// BatchType is the media type of an order.Batch, which brisk import sends.
	BatchType = "application/vnd.brisk.events"
	// CatalogExportType is the media type of the catalog that brisk replay sends.
	CatalogExportType = "application/x-tar"
)

// Paths that more than one package names.
const (
	EventsPath        = "/v1/events"
	BuyerKeyPath      = "/v1/replay/buyer-key"
	ReplayCatalogPath = "/v1/replay/catalog"
)

// Words that stand for a run's id in a path.
const (
	// LiveRun is for an audit, and for the inputs of a batch job.
	LiveRun = "live"
	// NewestRun is for the routes that change nothing.
	NewestRun = "newest"
)

// MaxErasedBuyers is how many buyers one EraseRequest may name.
const MaxErasedBuyers = 1000

// ResolveRunID replaces NewestRun with the id of that run.
func ResolveRunID(id string, history *run.History) string {
	if id == NewestRun && len(history.Runs) > 0 {
		return history.Runs[0].ID
	}
	return id
}

// ComputedAt returns the time that a run ranks at. A run with no event to take that time from has the wall clock's.
func ComputedAt(m *run.Manifest) string {
	if m.At == 0 {
		return m.Created.String()
	}
	return m.At.String()
}
