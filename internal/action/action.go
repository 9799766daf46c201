// Package action keeps the record of who did what with an admin token.
//
// An action is stored before its change is made, as Started, and again with its outcome. So a crash in between leaves a
// row that says who was doing what. An action never fails for want of its record: see Log.
package action

import (
	"context"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// Outcome is how an action has ended.
type Outcome string

// The outcomes.
const (
	// Started is that of an action that is under way, or whose server stopped before it ended.
	Started Outcome = "started"
	Done    Outcome = "done"
	Refused Outcome = "refused"
	// Failed is the server's fault. A part of the change may have been made.
	Failed Outcome = "failed"
)

// Action is one row of the record.
type Action struct {
	// Number is given by the store, in the order in which it first gets each action.
	Number int64
	// ID is random, so that an action whose write was in doubt can be written again.
	ID string
	At order.Time
	// Actor is the name of the token.
	Actor string
	// Address is the caller's.
	Address string
	// Server is the one that took the request.
	Server    string
	RequestID string
	// Name is the id of the route's operation.
	Name string
	// Subject is the id of the sale, run or other thing that the action is on. It may be empty.
	Subject string
	Outcome Outcome
	// Code is that of the problem, for an action that was refused or has failed.
	Code string
	// Details is a JSON object.
	Details []byte
}

// Details say what an action changes. They must hold no secret, and nothing of a buyer.
type Details map[string]any

// Filter picks actions. A field with its zero value picks any.
type Filter struct {
	Actor, Name, Subject string
	// Before picks those with a lower number.
	Before int64
	Limit  int
}

// Retention says which actions are kept.
type Retention struct {
	From order.Time
	// MaxRefused is a limit of its own, so that a caller who is refused again and again pushes out no change.
	MaxRefused, MaxOthers int
}

// Store keeps actions.
type Store interface {
	// PutActions adds actions, all or none. One with a known ID gets the new subject, outcome, code and details.
	PutActions(ctx context.Context, actions []Action) error
	// Actions returns the newest first.
	Actions(ctx context.Context, filter Filter) ([]Action, error)
	TrimActions(ctx context.Context, keep Retention) error
}

// maxTextBytes is above the limit of any id.
const maxTextBytes = 300

// Shorten returns a caller's text as one that is short, and that every store takes.
func Shorten(text string) string {
	if len(text) > maxTextBytes {
		text = strings.ToValidUTF8(text[:maxTextBytes], "") + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
}
