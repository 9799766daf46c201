package typed

import (
	"slices"
	"strings"
	"sync"
)

// memoize caches the answers of isType. Each schema has its own cache, so the schema's record names bound its size.
func memoize(isType func(name string) bool) func(name string) bool {
	var answers sync.Map
	return func(name string) bool {
		answer, isKnown := answers.Load(name)
		if !isKnown {
			answer = isType(name)
			answers.Store(name, answer)
		}
		return answer.(bool)
	}
}

// typeOf returns a record's name if that is a type of event, and otherwise "". choices has the names of all the
// records that could have stood in its place. If one of those is a type, so is this one, even if Brisk does not know
// it. An OrderRejected beside an OrderPlaced then gets a dead letter, and does not pass for a sale.
func (w *writer) typeOf(name string, choices []string) string {
	if w.isType(name) || !strings.EqualFold(name, "order") && slices.ContainsFunc(choices, w.isType) {
		return name
	}
	return ""
}

// takeType makes a record's name the document's type, if it is one.
func (w *writer) takeType(name string, choices []string) bool {
	found := w.typeOf(name, choices)
	if found != "" {
		w.Type = found
	}
	return found != ""
}

// holdsEvent reports whether a field of the outermost record is where envelopes keep their event.
func holdsEvent(field string) bool {
	return slices.Contains([]string{"payload", "data", "event", "body"}, strings.ToLower(field))
}
