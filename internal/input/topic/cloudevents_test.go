package topic

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const changeType, changeID = "io.debezium.connector.postgresql.DataChangeEvent", "name:shop;lsn:29274832;txId:565"

// debezium returns a CloudEvent with the attributes that Debezium's converter gives it.
func debezium(id, kind, operation, data string) string {
	return fmt.Sprintf(`{"id": %q, "source": "/debezium/postgresql/shop", "specversion": "1.0", "type": %q,
		"time": "2026-10-10T10:00:01.738Z", "datacontenttype": "application/json", "iodebeziumop": %q,
		"iodebeziumtsms": "1791626401738", "iodebeziumtable": "outbox", "iodebeziumxmin": null,
		"data": %s}`, id, kind, operation, data)
}

func change(operation, data string) string { return debezium(changeID, changeType, operation, data) }

func withSchema(payload string) string {
	return `{"schema": {"type": "struct", "fields": []}, "payload": ` + payload + `}`
}

func inBase64(kind, data string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(data))
	return fmt.Sprintf(`{"specversion": "1.0", "id": "e1", "type": %q, "data_base64": %q}`, kind, encoded)
}

const timeless = `{"order_id": 7, "sku": "a", "quantity": 2}`

func inserted(row string) string { return `{"before": null, "after": ` + row + `}` }

var cloudEvents = map[string]struct{ message, want string }{
	"an outbox's row":     {change("c", inserted(row)), "sale 7 a 2 anne1"},
	"a row with a schema": {change("c", withSchema(inserted(row))), "sale 7 a 2 anne1"},
	"a deletion":          {change("d", withSchema(`{"before": `+row+`, "after": null}`)), ""},
	"an inserted line":    {change("c", inserted(timeless)), "sale 7 a 2"},
	"a snapshot's time":   {change("r", inserted(timeless)), `bad: "ts" is empty`},
	"the event as data":   {change("", timeless), "sale 7 a 2 " + changeID},
	"after the router":    {debezium("e1", "OrderRefunded", "c", withSchema(placed)), "return 7 a 2 anne1"},
	"routed, as text":     {debezium("e1", "OrderCreated", "c", strconv.Quote(placed)), "sale 7 a 2 anne1"},
	"an older release": {
		debezium(changeID, "io.debezium.postgresql.datachangeevent", "r", inserted(row)), "sale 7 a 2 anne1",
	},
	"Avro data": {
		strings.Replace(change("c", `"AAAAAAEAAgICAg=="`), "application/json", "application/avro", 1),
		"bad: the CloudEvent's data is Avro",
	},
	"base64":          {inBase64("OrderCreated", placed), "sale 7 a 2 anne1"},
	"base64, ignored": {inBase64("com.shop.shipped", "\x00\x01"), ""},
	"base64 of CSV":   {inBase64("OrderCreated", "7,a,2"), "bad: the CloudEvent's data_base64 does not hold JSON"},
	"no base64":       {`{"specversion": "1.0", "data_base64": "?"}`, "bad: the CloudEvent's data_base64 is not"},
}

func TestCloudEventsOfDebeziumAndInBase64(t *testing.T) {
	for name, c := range cloudEvents {
		t.Run(name, func(t *testing.T) {
			got := read(t, c.message)
			if got != c.want && (!strings.HasPrefix(c.want, "bad") || !strings.HasPrefix(got, c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
