package orderfile

import (
	"slices"
	"strings"
	"testing"
)

func FuzzUsualObjectsEqualOthers(f *testing.F) {
	const line = `"order_id":1,"product_id":"A","units":2,"ts":"2026-10-13T10:00:00Z"`
	for _, more := range []string{
		`"amount":1.250`, `"type":"return","event_id":7`, `"sku":"B"`, `"sku":""`, `"price":3,"currency":"eur"`,
		`"name":"Mug"`, `"paid":false`, `"total":1,"unit_price":4`, `"status":"cancelled"`, `"buyer_id":1.5`,
		`"buyer_id":" guest ","region":null,"colour":"red"`, `"specversion":"1.0"`, `"line_id":true`, `"time":"10:00"`,
		`"id":1,"total_line_items_price":"1","financial_status":"paid"`, "\"buyer_id\":\"\xff\"", `"":1`,
	} {
		f.Add(line + "," + more)
		f.Add(more + "," + line)
	}
	f.Fuzz(func(t *testing.T, members string) {
		if strings.ContainsAny(members, "\r\n{}") {
			return
		}
		first := "{" + line + `,"line_id":9}` + "\n"
		options := Options{NeedsRegions: true, NeedsAmounts: true}
		// A tab sends an object the long way.
		got, want := read(first+"{ "+members+"}", options, 1, false), read(first+"{\t"+members+"}", options, 1, false)
		if !slices.Equal(got, want) {
			t.Errorf("the short way gives %q and the long way %q", got, want)
		}
	})
}
