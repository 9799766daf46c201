package action

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/order"
)

// maxDetailsBytes has room for the rules of the largest sale.
const maxDetailsBytes = 256 << 10

// Entry is an action that is under way. It is for one goroutine.
type Entry struct {
	log     *Log
	action  Action
	details Details
	// hasFailed is set once a write has failed. The action then waits for no other.
	hasFailed bool
}

// Open takes who does what, and fills in the time and the server. It stores nothing yet.
func (l *Log) Open(action Action) *Entry {
	action.ID = rand.Text()
	action.At = order.TimeOf(l.options.Now())
	action.Server = l.options.Server
	action.Subject = Shorten(action.Subject)
	action.Outcome = Started
	return &Entry{log: l, action: action, details: Details{}}
}

// SetSubject names what the action is on, where the caller has used another name for it, or none.
func (e *Entry) SetSubject(id string) { e.action.Subject = Shorten(id) }

// Add adds details, to be stored with the next write.
func (e *Entry) Add(details Details) {
	maps.Copy(e.details, details)
	for name, value := range details {
		if text, isText := value.(string); isText {
			e.details[name] = Shorten(text)
		}
	}
}

// Save stores the action as it is now. It comes before the change.
func (e *Entry) Save(ctx context.Context) {
	if err := e.store(); err != nil {
		e.write(ctx, slog.LevelError, "an admin action cannot be stored yet, and goes ahead", "error", err)
	}
}

// Close stores the outcome, and writes the action to the server's log.
func (e *Entry) Close(ctx context.Context, outcome Outcome, code string) {
	e.action.Outcome = outcome
	e.action.Code = code
	if err := e.store(); err != nil {
		e.write(ctx, slog.LevelError, "an admin action cannot be stored yet", "error", err)
	} else if e.hasFailed {
		// This line may be the only record, so log.level must not hide it.
		e.write(ctx, slog.LevelError, "an admin action cannot be stored yet")
	} else {
		e.write(ctx, slog.LevelInfo, "admin action")
	}
}

func (e *Entry) store() error {
	e.action.Details = encode(e.details)
	err := e.log.enqueue(e.action)
	if err == nil && !e.hasFailed {
		err = e.log.Flush()
	}
	e.hasFailed = e.hasFailed || err != nil
	return err
}

// write leaves the actor and the request's id to the context, which every line about a request has them from.
func (e *Entry) write(ctx context.Context, level slog.Level, message string, more ...any) {
	a := &e.action
	fields := []any{
		"action", a.Name, "subject", a.Subject, "outcome", a.Outcome, "address", a.Address, "details", string(a.Details),
	}
	if a.Code != "" {
		fields = append(fields, "code", a.Code)
	}
	e.log.options.Logger.Log(ctx, level, message, append(fields, more...)...)
}

func encode(details Details) []byte {
	text, err := json.Marshal(details, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || len(text) > maxDetailsBytes {
		return []byte(`{"too_large":true}`)
	}
	return text
}
