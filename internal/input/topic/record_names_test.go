package topic

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

// registryOf has one schema, under every id.
func registryOf(t *testing.T, kind, schema string) config.Registry {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		testenv.Must(t, json.MarshalWrite(w, map[string]string{"schemaType": kind, "schema": schema}))
	}))
	t.Cleanup(server.Close)
	return config.Registry{URL: server.URL}
}

func TestARecordsNameIsItsTypeWhereverItStands(t *testing.T) {
	record := func(name string) string {
		return `{"type": "record", "name": "` + name + `", "fields": [{"name": "order_id", "type": "int"},
			{"name": "sku", "type": "string"}, {"name": "units", "type": "int"}, {"name": "date", "type": "string"}]}`
	}
	list := func(element string) string { return `{"type": "array", "items": ` + element + `}` }
	outer := func(field, inner string) string {
		return `{"type": "record", "name": "Outer", "fields": [{"name": "` + field + `", "type": ` + inner + `}]}`
	}
	twin := func(kind string) string {
		return `{"type": "` + kind + `", "order_id": 1, "sku": "a", "units": 4, "date": "2026-10-10"}`
	}
	const avroLine = "\x02\x02a\x08\x142026-10-10"
	const protoLine = "\x08\x01\x12\x01a\x18\x04\x22\x0a2026-10-10"
	const protoFields = `{int32 order_id = 1; string sku = 2; int32 units = 3; string date = 4;}`
	inPayload := map[string]string{
		"order_id": "payload.order_id", "product_id": "payload.sku", "units": "payload.units", "ts": "payload.date",
	}
	for name, c := range map[string]struct {
		schema, body string
		fields       map[string]string
		twin, fault  string
	}{
		"in a list": {schema: list(record("OrderRefunded")), body: "\x02" + avroLine + "\x00", twin: twin("OrderRefunded")},
		"in a list of several kinds": {
			schema: list("[" + record("OrderPlaced") + "," + record("OrderCancelled") + "]"),
			body:   "\x04\x00" + avroLine + "\x02" + avroLine + "\x00",
			twin:   "[" + twin("OrderPlaced") + "," + twin("OrderCancelled") + "]",
		},
		"as a payload": {schema: outer("payload", record("OrderRefunded")), body: avroLine, fields: inPayload, twin: twin("OrderRefunded")},
		"as a payload in Protobuf": {
			schema: `syntax = "proto3"; message Outer {OrderRefunded payload = 1;} message OrderRefunded ` + protoFields,
			body:   "\x00\x0a\x13" + protoLine, fields: inPayload, twin: twin("OrderRefunded"),
		},
		"of a failure":    {schema: record("PaymentFailed"), body: avroLine, fault: "PaymentFailed is not a type of event"},
		"of a later step": {schema: record("OrderShipped"), body: avroLine, fault: "OrderShipped is not a type of event"},
		"beside a known type": {
			schema: "[" + record("OrderPlaced") + "," + record("OrderQuoted") + "]",
			body:   "\x02" + avroLine, fault: "OrderQuoted is not a type of event",
		},
		"beside a known type in Protobuf": {
			schema: `syntax = "proto3"; message Outer {oneof kind {OrderPlaced placed = 1; OrderQuoted quoted = 2;}}
				message OrderPlaced ` + protoFields + ` message OrderQuoted ` + protoFields,
			body: "\x00\x12\x13" + protoLine, fault: "OrderQuoted is not a type of event",
		},
	} {
		t.Run(name, func(t *testing.T) {
			kind := "AVRO"
			if strings.HasPrefix(c.schema, "syntax") {
				kind = "PROTOBUF"
			}
			settings := config.Kafka{Registry: registryOf(t, kind, c.schema), Map: c.fields}
			got := outcome(t, settings, &Message{Value: []byte("\x00\x00\x00\x00\x01" + c.body)})
			if c.fault != "" {
				testenv.Contains(t, got, "bad: ", c.fault)
				return
			}
			testenv.Same(t, got, outcome(t, config.Kafka{}, &Message{Value: []byte(c.twin)}))
			testenv.Same(t, strings.HasPrefix(got, "order.Event{"), true)
		})
	}
}

func TestOnlyARecordThatMayBeASalePassesForOne(t *testing.T) {
	const sales = "Order Value Envelope OrderLine OrderEvent order_items EnrichedOrder OrderFeed OrderCreated " +
		"OrderPlacedEvent OrderCreatedV2 order_created ItemPurchased ItemSold CartonOrder OrderReview StockholmOrder " +
		"OrderCreatedMessage OrderPlacedAvro OrderSubmitted OrderLineEnriched"
	for name := range strings.FieldsSeq(sales) {
		if takesNameAsType(name, nil) {
			t.Errorf("%s is not read as a sale", name)
		}
	}
	const others = "OrderShipped OrderDeliveredEvent order_packed OrderUpdatedV2 ProductViewed ItemAddedToCart " +
		"CartItem cart_items CartItemCreated WishlistItem StockLevel InventoryReserved ShipmentCreated PageView OrderFailure " +
		"OrderSent OrderPaid OrderShipping OrderDelivery OrderUpdate OrderStatusChange ORDER_SHIPPED Shipped"
	for name := range strings.FieldsSeq(others) {
		if !takesNameAsType(name, nil) {
			t.Errorf("%s passes for a sale", name)
		}
	}
}
