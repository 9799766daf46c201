package envelope

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// CloudEvent is a structured CloudEvent whose data is in base64, or which Debezium's converter has written.
type CloudEvent struct {
	SpecVersion jsontext.Value `json:"specversion"`
	ID          jsontext.Value `json:"id"`
	Source      string         `json:"source"`
	Type        string         `json:"type"`
	Time        jsontext.Value `json:"time"`
	ContentType string         `json:"datacontenttype"`
	Operation   string         `json:"iodebeziumop"`
	Data        jsontext.Value `json:"data"`
	DataBase64  string         `json:"data_base64"`
}

// Debezium begins the type and the id that it makes up with these. Those from an outbox's columns are the shop's own.
const (
	madeUpType = "io.debezium."
	madeUpID   = "name:"
)

// ParseCloudEvent returns nil for any other text, and is quick to tell most of that.
func ParseCloudEvent(text string) *CloudEvent {
	if !strings.Contains(text, `"specversion"`) {
		return nil
	}
	if !strings.Contains(text, "debezium") && !strings.Contains(text, `"data_base64"`) {
		return nil
	}
	var c CloudEvent
	err := json.Unmarshal([]byte(text), &c, lenient)
	if err != nil || c.SpecVersion == nil || !c.isFromDebezium() && c.DataBase64 == "" {
		return nil
	}
	return &c
}

func (c *CloudEvent) isFromDebezium() bool {
	return c.Operation != "" || strings.HasPrefix(c.Source, "/debezium/") || strings.HasPrefix(c.Type, madeUpType)
}

// Open returns the event inside.
func (c *CloudEvent) Open() (Event, error) {
	event := Event{Attributes: Attributes{ID: textOf(c.ID), Type: c.Type, Time: textOf(c.Time)}, Data: c.Data}
	if kind := strings.ToLower(c.ContentType); strings.Contains(kind, "avro") || strings.Contains(kind, "proto") {
		return Event{}, errors.New("the CloudEvent's data is Avro or Protobuf; send it as JSON")
	}
	if c.DataBase64 != "" {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(c.DataBase64, "=\r\n"))
		if err != nil {
			return Event{}, errors.New("the CloudEvent's data_base64 is not base64")
		}
		event.Data = bytes.TrimSpace(bytes.TrimPrefix(decoded, []byte("\ufeff")))
		if !event.Data.IsValid(lenient) {
			return Event{}, errors.New("the CloudEvent's data_base64 does not hold JSON")
		}
	}
	if !c.isFromDebezium() {
		return event, nil
	}
	if strings.HasPrefix(event.Type, madeUpType) {
		event.Type = ""
	}
	inner, err := open(Event{Attributes: c.rowAttributes(event.Attributes), Data: event.Data}, true)
	if err == nil && bytes.Equal(inner.Data, event.Data) {
		return event, nil // The data is the event itself, as in any other CloudEvent.
	}
	return inner, err
}

// rowAttributes leaves out those that a new snapshot of the table would change.
// With them a row would count twice, or on the wrong day.
func (c *CloudEvent) rowAttributes(a Attributes) Attributes {
	if strings.HasPrefix(a.ID, madeUpID) {
		a.ID = ""
	}
	const create = "c"
	if c.Operation != create {
		a.Time = ""
	}
	return a
}
