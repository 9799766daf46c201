package api_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestGiftCardsAndTipsInJSONAreNotRanked(t *testing.T) {
	const card = `"product_id": "card", "product_name": "Gift Card", "units": 1`
	const tip = `"product_id": "tip", "product_name": "Trinkgeld", "units": 1`
	s := newShop(t, plainDay)
	for id, fields := range []string{
		card,
		`"items": [{` + card + `}, {` + tip + `}]`,
		`"items": [{` + tip + `}, {"product_id": "mug", "units": 2}]`,
		`"type": "order", "version": 1, "items": [{` + card + `}, {"product_id": "T-12", "product_name": "Tip", "units": 1}]`,
	} {
		s.post("application/json", fmt.Sprintf(`{"order_id": %d, "ts": %q, %s}`, id+1, s.in(0), fields)).want(t)
	}
	s.run()
	same(t, s.shown(""), "1 mug, 2 T-12 of 2")
}

func TestTheTextOfALineWithASKUAndNoProductInShopifysExportIsNotShown(t *testing.T) {
	s := newShop(t, plainDay)
	const header = "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Vendor\n"
	s.post("text/csv", header+"#1,paid,"+s.in(0)+",2,Mug,5,M,Acme\n#1,,,1,Engraving for Jane Doe,5,EXTRA,\n").want(t)
	s.run()
	same(t, s.shown(""), "1 M, 2 EXTRA of 2")
	same(t, strings.Contains(s.ok("GET /v1/rankings/all", ""), "Jane"), false)
}
