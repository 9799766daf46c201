package ranking

import "github.com/brisk/brisk/internal/base/refusal"

// ErrUnknownRun is the refusal of an id that no kept run has.
var ErrUnknownRun = refusal.New(refusal.UnknownRun, "the run is unknown, or no longer kept; GET /v1/runs lists those that are")
