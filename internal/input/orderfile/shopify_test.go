package orderfile

import (
	"strings"
	"testing"
)

func TestAServerRefusesAShopifyExportWithRoundedIDs(t *testing.T) {
	const export = "Name,Id,Created at,Lineitem quantity,Lineitem name,Lineitem sku\n#1001,5.55E+12,2026-10-10T10:00:00Z,2,Mug,A\n"
	server, byName := Options{KeepsAll: true}, Options{KeepsAll: true}
	byName.Map = map[string]string{"order_id": "Name"}
	for _, c := range []struct {
		name    string
		options Options
		want    string
	}{
		{"a file is ranked by Name", Options{}, "order #1001"},
		{"a server refuses it", server, "is missing or rounded, so the order would count again"},
		{"unless it is told to go by Name", byName, "order #1001"},
	} {
		if got := read(export, c.options, 1, false)[0]; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q in it", c.name, got, c.want)
		}
	}
}
