package topic

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/typed"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeregistry"
)

// whole keeps every field of its events.
type whole struct{ events []string }

func (w *whole) Describe(*order.Description) error { return nil }

func (w *whole) Add(event *order.Event) error {
	w.events = append(w.events, fmt.Sprintf("%#v", *event))
	return nil
}

func messageOf(written fakeregistry.Message) *Message {
	return &Message{Value: written.Value, Headers: map[string]string{typed.IDHeader: string(written.Header)}}
}

// outcome returns a message's events, or its fault.
func outcome(t *testing.T, settings config.Kafka, m *Message) string {
	decoder, err := NewDecoder(&settings)
	testenv.Must(t, err)
	fault, err := decoder.Decode(t.Context(), m)
	testenv.Must(t, errors.Join(fault, err))
	var sink whole
	fault, err = NewReader(settings.Map, settings.Types, order.MaxTime, &sink).Read(m)
	testenv.Must(t, err)
	if fault != nil {
		return "bad: " + fault.Error()
	}
	return strings.Join(sink.events, "\n")
}

func TestATypedMessageGivesTheEventsOfItsJSONTwin(t *testing.T) {
	faults := map[string]string{
		"avro unknown refund":              "type RefundIssued is not a type of event; say what it means",
		"protobuf return without units":    `"units" is empty`,
		"protobuf price without an amount": "amount is 0 or not set",
	}
	registry := fakeregistry.Start(t)
	settings := config.Kafka{Registry: config.Registry{URL: registry.URL}}
	for _, givesDescriptors := range []bool{false, true} {
		registry.GivesDescriptors.Store(givesDescriptors)
		for name, written := range fakeregistry.Messages(t) {
			t.Run(name, func(t *testing.T) {
				got := outcome(t, settings, messageOf(written))
				if faults[name] != "" {
					testenv.Contains(t, got, "bad: ", faults[name])
					return
				}
				testenv.Same(t, got, outcome(t, settings, &Message{Value: written.Twin}))
				testenv.Same(t, strings.HasPrefix(got, "order.Event{"), !strings.HasSuffix(name, "deletion"))
			})
		}
	}
}

func TestSettingsApplyToTypedMessages(t *testing.T) {
	const line = `{"order_id": 4, "sku": "mug", "quantity": 2, "date": "2026-10-10", `
	messages := fakeregistry.Messages(t)
	registry := config.Registry{URL: fakeregistry.Start(t).URL}
	for name, c := range map[string]struct {
		message       string
		fields, types map[string]string
		twin          string
	}{
		"a mapped amount of 0 is free": {
			"protobuf price without an amount", map[string]string{"amount": "amount"}, nil, line + `"amount": 0}`,
		},
		"without the amount, the price counts": {
			"protobuf price without an amount", map[string]string{"amount": ""}, nil, line + `"amount": 10}`,
		},
		"a record's name is given a meaning": {
			"avro unknown refund", nil, map[string]string{"refundissued": "return"},
			`{"type": "return", "order_id": 1, "sku": "mug", "quantity": 1, "ts": "2026-10-10T10:00:00.123Z"}`,
		},
		"a record is ignored": {"avro order", nil, map[string]string{"Order": "ignore"}, ""},
		"a path reaches into a map": {
			"protobuf order", map[string]string{"buyer_id": "labels.a"}, nil,
			strings.Replace(string(messages["protobuf order"].Twin), "9007199254740993", `"b"`, 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings := config.Kafka{Registry: registry, Map: c.fields, Types: c.types}
			want := outcome(t, config.Kafka{}, &Message{Value: []byte(c.twin)})
			testenv.Same(t, outcome(t, settings, messageOf(messages[c.message])), want)
		})
	}
}

func TestJSONBehindAnIDNeedsNoRegistry(t *testing.T) {
	for _, name := range []string{"json sale", "json sale with a header"} {
		testenv.Contains(t, outcome(t, config.Kafka{}, messageOf(fakeregistry.Messages(t)[name])), `"jar"`)
	}
	broken := &Message{Value: []byte("\x00\x00\x00\x00\x01" + placed[:30])}
	testenv.Contains(t, outcome(t, config.Kafka{}, broken), "not one valid JSON object")
}

type discard struct{}

func (discard) Add(*order.Event) error            { return nil }
func (discard) Describe(*order.Description) error { return nil }

// BenchmarkRead takes an order from its bytes to its events, in each format and as its JSON twin.
func BenchmarkRead(b *testing.B) {
	decoder, err := NewDecoder(&config.Kafka{Registry: config.Registry{URL: fakeregistry.Start(b).URL}})
	testenv.Must(b, err)
	for _, name := range []string{"avro order", "protobuf failed order"} {
		written := fakeregistry.Messages(b)[name]
		for i, value := range [][]byte{written.Value, written.Twin} {
			b.Run(name+[]string{"", " as JSON"}[i], func(b *testing.B) {
				reader := NewReader(nil, nil, order.MaxTime, discard{})
				for b.Loop() {
					m := &Message{Value: value}
					unprepared := decoder.Prepare(b.Context(), m)
					undecoded, delay := decoder.Decode(b.Context(), m)
					fault, err := reader.Read(m)
					if err := errors.Join(unprepared, undecoded, delay, fault, err); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
