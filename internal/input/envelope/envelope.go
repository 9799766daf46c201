// Package envelope takes an event out of what Kafka Connect, Debezium and CloudEvents put around it.
package envelope

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Attributes are what is known of an event from outside it.
type Attributes struct{ ID, Type, Time string }

// Event is a JSON object or list, with its attributes. Data is nil where there is no event, as for a row's deletion.
type Event struct {
	Attributes
	Data jsontext.Value
}

// String returns the event as a CloudEvent, or as it is if it has no attributes.
func (e Event) String() string {
	if e.Attributes == (Attributes{}) {
		return string(e.Data)
	}
	text := []byte(`{"specversion":"1.0"`)
	for _, field := range [...][2]string{{"id", e.ID}, {"type", e.Type}, {"time", e.Time}} {
		if field[1] == "" {
			continue
		}
		text = append(text, `,"`+field[0]+`":`...)
		text, _ = jsontext.AppendQuote(text, field[1]) // It replaces invalid bytes.
	}
	return string(text) + `,"data":` + string(e.Data) + "}"
}

// wrapping is the fields by which Kafka Connect's and Debezium's envelopes are told.
type wrapping struct {
	Schema      jsontext.Value `json:"schema"`
	Payload     jsontext.Value `json:"payload"`
	Op          jsontext.Value `json:"op"`
	Source      jsontext.Value `json:"source"`
	After       jsontext.Value `json:"after"`
	AggregateID jsontext.Value `json:"aggregateid"`
	ID          jsontext.Value `json:"id"`
	Type        jsontext.Value `json:"type"`
	EventType   jsontext.Value `json:"eventtype"`
	SpecVersion jsontext.Value `json:"specversion"`
}

// lenient leaves it to the reader of the event to refuse invalid text, in the fields that it uses.
var lenient = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// textOf returns the text of a string or a number, and "" for any other value.
func textOf(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	if value.Kind() == '0' {
		return string(value)
	}
	return ""
}

// Open takes off the envelopes of Kafka Connect and Debezium. It returns a CloudEvent whole, and without attributes.
func Open(event Event) (Event, error) { return open(event, false) }

// open is told whether the event is the data of Debezium's CloudEvent, in which a row's change lacks op and source.
func open(e Event, isInCloudEvent bool) (Event, error) {
	const maxLayers = 6
	for range maxLayers {
		var w wrapping
		switch e.Data.Kind() {
		case 'n':
			return Event{}, nil
		case '"':
			// An outbox's payload column is text.
			e.Data = jsontext.Value(strings.TrimSpace(textOf(e.Data)))
			if !e.Data.IsValid() {
				return Event{}, errors.New("the payload is text that is not JSON")
			}
			continue
		case '[':
			return e, nil
		case '{':
			mayBeWrapped := bytes.Contains(e.Data, []byte(`"payload"`)) || bytes.Contains(e.Data, []byte(`"after"`))
			if mayBeWrapped || e.Attributes != (Attributes{}) {
				_ = json.Unmarshal(e.Data, &w, lenient) // Its fields take any value.
			}
		default:
			return Event{}, errors.New("the payload is not a JSON object")
		}
		switch {
		case w.SpecVersion != nil:
			return Event{Data: e.Data}, nil
		case w.Schema != nil && w.Payload != nil:
			e.Data = w.Payload
		case w.After != nil && (w.Op != nil && w.Source != nil || isInCloudEvent):
			e.Data = w.After
			isInCloudEvent = false
		case w.Payload != nil && (w.AggregateID != nil || w.EventType != nil || w.Type != nil):
			e.Data = w.Payload
			isInCloudEvent = false
			e.ID = cmp.Or(textOf(w.ID), e.ID)
			e.Type = cmp.Or(textOf(w.EventType), textOf(w.Type), e.Type)
		default:
			return e, nil
		}
	}
	return Event{}, errors.New("the event has too many envelopes")
}
