package events_test

import (
	"encoding/base64"
	"strconv"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestCloudEventsOfDebeziumAndInBase64AreTaken(t *testing.T) {
	change := func(before, after string) string {
		return `{"id":"name:shop;lsn:1;txId:5","source":"/debezium/postgresql/shop","specversion":"1.0",` +
			`"type":"io.debezium.connector.postgresql.DataChangeEvent",` +
			`"time":"2026-10-10T11:00:01Z","iodebeziumop":"c",` +
			`"data":{"schema":{},"payload":{"before":` + before + `,"after":` + after + `}}}`
	}
	row := `{"id":"e1","aggregateid":"1","type":"OrderPlaced","payload":` + strconv.Quote(saleEvent) + `}`
	encoded := base64.StdEncoding.EncodeToString([]byte(saleEvent))
	const single, batch = "application/cloudevents+json", "application/cloudevents-batch+json"
	for name, c := range map[string]struct{ mediaType, body string }{
		"Debezium's":  {single, change("null", row)},
		"a removal":   {batch, "[" + change("null", row) + "," + change(row, "null") + "]"},
		"data_base64": {single, `{"specversion":"1.0","id":"e1","type":"sale","data_base64":"` + encoded + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.NewShop(t, apitest.PlainDay)
			testenv.Contains(t, s.Post(c.mediaType, c.body).Body, `{"accepted":1,`)
			testenv.Same(t, s.Top(), "a 2")
		})
	}
}
