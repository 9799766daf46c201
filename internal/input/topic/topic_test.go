package topic

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

type events struct {
	t    *testing.T
	seen []string
}

func (e *events) Describe(*order.Description) error { return nil }

func (e *events) Add(event *order.Event) error {
	testenv.Must(e.t, event.Validate())
	e.seen = append(e.seen, strings.TrimSpace(fmt.Sprintln(event.Type, event.OrderID, event.ProductID, event.Units,
		event.BuyerID+event.EventID)))
	return nil
}

func read(t *testing.T, value string, headers ...string) string {
	m, sink := &Message{Value: []byte(value), Headers: map[string]string{}}, &events{t: t}
	for _, header := range headers {
		name, text, _ := strings.Cut(header, "=")
		m.Headers[name] = text
	}
	fields := map[string]string{"buyer_id": "who.ref"}
	types := map[string]string{"OrderCreated": "OrderPlaced", "com.shop.shipped": "ignore", "Undone": "cancel"}
	fault, err := NewReader(fields, types, order.MaxTime, sink).Read(m)
	testenv.Must(t, err)
	if fault != nil {
		testenv.Same(t, sink.seen, nil)
		return "bad: " + fault.Error()
	}
	return strings.Join(sink.seen, "; ")
}

const placed = `{"order_id": 7, "ts": "2026-10-10T10:00:00Z", "who": {"ref": "ann"}, "items": [{"sku": "a", "quantity": 2}]}`

var row = `{"id": "e1", "aggregatetype": "order", "aggregateid": "7", "type": "OrderCreated", "payload": ` + strconv.Quote(placed) + `}`

var messages = []struct {
	value   string
	headers []string
	want    string
}{
	{placed, nil, "sale 7 a 2 ann"},
	{"[" + placed + "," + placed + "]", nil, "sale 7 a 2 ann; sale 7 a 2 ann"},
	{"\x00\x00\x00\x00\x01" + placed, nil, "sale 7 a 2 ann"},
	{`{"specversion": "1.0", "id": "e1", "type": "com.shop.order.placed.v1", "data": ` + placed + `}`, nil, "sale 7 a 2 anne1"},
	{placed, []string{"ce_specversion=1.0", "ce_id=e1", "ce_type=OrderRefunded"}, "return 7 a 2 anne1"},
	{`{"specversion": "1.0", "type": "com.shop.shipped", "data": "anything"}`, nil, ""},
	{`{"order_id": 7, "type": "undone", "ts": "2026-10-10T10:00:00Z"}`, nil, "cancel 7  0"},
	// Debezium's outbox: after its router, with and without a schema, and as the bare change of a row.
	{strconv.Quote(placed), []string{"id=e1", "eventtype=OrderCreated"}, "sale 7 a 2 anne1"},
	{`{"schema": {"type": "string"}, "payload": ` + strconv.Quote(placed) + `}`, []string{"id=e1"}, "sale 7 a 2 anne1"},
	{`{"payload": ` + placed + `, "eventType": "OrderRefunded"}`, []string{"id=e1"}, "return 7 a 2 anne1"},
	{`{"schema": {}, "payload": {"before": null, "after": ` + row + `, "op": "c", "source": {}}}`, nil, "sale 7 a 2 anne1"},
	{`{"before": ` + row + `, "after": null, "op": "d", "source": {}}`, nil, ""},
	{"", nil, ""},

	{"\x00\x00\x00\x00\x01\x027\x02a", nil, "bad: the message is binary, such as Avro or Protobuf"},
	{"Obj\x01\x04", nil, "bad: the message is Avro, which"},
	{"\n\x017", []string{"content-type=application/x-protobuf"}, "bad: the message is Protobuf, which"},
	{"\x08\x96\x01", nil, "bad: the message is binary, such as Avro or Protobuf"},
	{"7,a,2", nil, "bad: the message is not JSON"},
	{placed[:30], nil, "bad: the message is not one valid JSON object"},
	{placed, []string{"ce_type=OrderTeleported"}, "bad: type OrderTeleported is not a type of event; say what it means in kafka.types"},
	{"[" + placed + `, {"order_id": 8}]`, nil, "bad: "},
}

func TestEachShapeOfMessage(t *testing.T) {
	for _, m := range messages {
		if got := read(t, m.value, m.headers...); got != m.want && (!strings.HasPrefix(m.want, "bad") || !strings.HasPrefix(got, m.want)) {
			t.Errorf("%q %q\n got %s\nwant %s", m.value, m.headers, got, m.want)
		}
	}
}

func TestAnEmptyFieldNamesItsMapping(t *testing.T) {
	fault, err := NewReader(map[string]string{"order_id": "number"}, nil, order.MaxTime, &events{t: t}).Read(&Message{Value: []byte(placed)})
	testenv.Must(t, err)
	testenv.Contains(t, fmt.Sprint(fault), `kafka.map takes it from "number", which the message lacks`)
}

func FuzzRead(f *testing.F) {
	for _, m := range messages {
		f.Add(m.value, strings.Join(m.headers, ","))
	}
	for _, c := range cloudEvents {
		f.Add(c.message, "")
	}
	f.Fuzz(func(t *testing.T, value, headers string) { read(t, value, strings.Split(headers, ",")...) })
}
