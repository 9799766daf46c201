package events_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestGiftCardsAndTipsInJSONAreNotRanked(t *testing.T) {
	const card = `"product_id": "card", "product_name": "Gift Card", "units": 1`
	const tip = `"product_id": "tip", "product_name": "Trinkgeld", "units": 1`
	s := apitest.NewShop(t, apitest.PlainDay)
	for id, fields := range []string{
		card,
		`"items": [{` + card + `}, {` + tip + `}]`,
		`"items": [{` + tip + `}, {"product_id": "mug", "units": 2}]`,
		`"type": "order", "version": 1, "items": [{` + card + `}, {"product_id": "T-12", "product_name": "Tip", "units": 1}]`,
	} {
		s.Post("application/json", fmt.Sprintf(`{"order_id": %d, "ts": %q, %s}`, id+1, s.In(0), fields)).Want(t)
	}
	s.Run()
	testenv.Same(t, s.Shown(""), "1 mug, 2 T-12 of 2")
}

func TestTheTextOfALineWithASKUAndNoProductInShopifysExportIsNotShown(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	const header = "Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Vendor\n"
	s.Post("text/csv", header+"#1,paid,"+s.In(0)+",2,Mug,5,M,Acme\n#1,,,1,Engraving for Jane Doe,5,EXTRA,\n").Want(t)
	s.Run()
	testenv.Same(t, s.Shown(""), "1 M, 2 EXTRA of 2")
	testenv.Same(t, strings.Contains(s.OK("GET /v1/rankings/all", ""), "Jane"), false)
}
