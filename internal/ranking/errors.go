package ranking

import (
	"errors"
	"fmt"
)

// Code is the stable name of a refusal.
type Code string

// The service's refusals.
const (
	Overloaded     Code = "overloaded"
	Recovering     Code = "recovering"
	NoRun          Code = "no_run"
	UnknownRun     Code = "unknown_run"
	OverLimit      Code = "over_limit"
	BadCatalog     Code = "invalid_catalog"
	ArchiveDamaged Code = "archive_damaged"
	Unauditable    Code = "unauditable"
	BuyerKeyInUse  Code = "buyer_key_in_use"
	UnknownImport  Code = "unknown_import"
	UndoneImport   Code = "import_undone"
	PatchedSince   Code = "catalog_patched"
	BadBatch       Code = "invalid_batch"
	Off            Code = "ranking_off"
)

// Refusal is an error whose message is for the caller, and holds no secret.
type Refusal struct {
	Code    Code
	Message string
}

// ErrUnknownRun is the refusal of an id that no kept run has.
var ErrUnknownRun = refuse(UnknownRun, "the run is unknown, or no longer kept; GET /v1/runs lists those that are")

func (r *Refusal) Error() string { return r.Message }

func isRefusal(err error) bool { return errors.As(err, new(*Refusal)) }

func refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}
