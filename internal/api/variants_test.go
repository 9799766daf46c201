package api_test

import (
	"testing"
	"time"
)

func TestTheCapFollowsAVariantThatMovesWithinABucket(t *testing.T) {
	s := newShop(t, "boards: {default: {window: 24h, buyer_cap: 5}}")
	at := s.now().Format(time.RFC3339)
	s.sendRows("sale,o1,S,4,ann,," + at + "\nsale,o1,M,3,ann,," + at + "\n")
	same(t, s.top(), "S 4, M 3")
	s.ok("PUT /v1/catalog/products", "product_id,parent_id\ntee,\nS,tee\n")
	same(t, s.top(), "tee 4, M 3")
	s.ok("PATCH /v1/catalog/products", "product_id,parent_id\nM,tee\n")
	same(t, s.top(), "tee 5")
	same(t, s.audit("live").Differing, 0)
}
