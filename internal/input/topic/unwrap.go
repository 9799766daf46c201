package topic

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/input/envelope"
	"github.com/brisk/brisk/internal/input/typed"
)

// Message is one of a topic's.
type Message struct {
	Value []byte
	// Headers have their names in lower case.
	Headers map[string]string
	// decoded is set by a Decoder, if the message names a schema.
	decoded *typed.Document
}

// Content returns the message's value, which is JSON once a Decoder has decoded it.
func (m *Message) Content() []byte {
	if m.decoded != nil {
		return m.decoded.JSON
	}
	return m.Value
}

const sendJSON = "which Brisk reads only with a schema's id, as Confluent's serializers write it; send that, or JSON"

// jsonOf returns a message's JSON, or says what it is instead.
func jsonOf(m *Message) (jsontext.Value, error) {
	if m.decoded != nil && !m.decoded.IsVerbatim {
		return m.decoded.JSON, nil
	}
	const registryHead = 5
	text := m.Content()
	kind := strings.ToLower(m.Headers["content-type"])
	if len(text) > registryHead && text[0] == 0 {
		text = text[registryHead:]
	}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	looksLikeJSON := len(text) > 0 && strings.IndexByte(`{["`, text[0]) >= 0
	switch {
	case looksLikeJSON && jsontext.Value(text).IsValid():
		return text, nil
	case strings.Contains(kind, "avro") || bytes.HasPrefix(m.Value, []byte("Obj\x01")) ||
		bytes.HasPrefix(m.Value, []byte("\xc3\x01")):
		return nil, errors.New("the message is Avro, " + sendJSON)
	case strings.Contains(kind, "proto"):
		return nil, errors.New("the message is Protobuf, " + sendJSON)
	case looksLikeJSON && text[0] == '{':
		return nil, syntaxFault(text)
	case !utf8.Valid(text) || bytes.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\n' && r != '\r' &&
			r != '\t'
	}):
		return nil, errors.New("the message is binary, such as Avro or Protobuf, " + sendJSON)
	}
	return nil, errors.New("the message is not JSON; send an event as one JSON object")
}

// syntaxFault gives only the place of the error, since the decoder's own words quote the message.
func syntaxFault(text []byte) error {
	const fault = "the message is not one valid JSON object"
	err := json.Unmarshal(text, new(any))
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		return fmt.Errorf("%s; the fault is at byte %d", fault, syntax.ByteOffset)
	}
	return errors.New(fault)
}

// Unwrap returns a message's events, each a JSON object. A tombstone, and the deletion of an outbox's row, have none.
func Unwrap(m *Message) (objects []string, _ error) {
	if len(m.Value) == 0 {
		return nil, nil
	}
	value, err := jsonOf(m)
	if err != nil {
		return nil, err
	}
	h := m.Headers
	decoded := cmp.Or(m.decoded, &typed.Document{})
	event, err := envelope.Open(envelope.Event{Data: value, Attributes: envelope.Attributes{
		ID:   cmp.Or(h["ce_id"], h["id"]),
		Type: cmp.Or(h["ce_type"], h["eventtype"], h["event_type"], h["type"], decoded.Type),
		Time: h["ce_time"],
	}})
	switch {
	case err != nil || event.Data == nil:
		return nil, err
	case event.Data.Kind() == '[':
		return elementsOf(event, decoded.ElementTypes)
	}
	return []string{event.String()}, nil
}

// elementsOf takes the types that a schema has given the elements, if any.
func elementsOf(list envelope.Event, types []string) (objects []string, _ error) {
	var values []jsontext.Value
	_ = json.Unmarshal(list.Data, &values) // it is a valid list
	for i, value := range values {
		if value.Kind() != '{' {
			return nil, errors.New("the message is a list of something other than JSON objects")
		}
		element := envelope.Event{Attributes: list.Attributes, Data: value}
		if len(types) == len(values) {
			element.Type = cmp.Or(types[i], element.Type)
		}
		if list.ID != "" {
			element.ID += "/" + strconv.Itoa(i)
		}
		objects = append(objects, element.String())
	}
	return objects, nil
}
