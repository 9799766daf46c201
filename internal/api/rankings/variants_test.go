package rankings_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestTheCapFollowsAVariantThatMovesWithinABucket(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, buyer_cap: 5}}")
	at := s.Now().Format(time.RFC3339)
	s.SendRows("sale,o1,S,4,ann,," + at + "\nsale,o1,M,3,ann,," + at + "\n")
	testenv.Same(t, s.Top(), "S 4, M 3")
	s.OK("PUT /v1/catalog/products", "product_id,parent_id\ntee,\nS,tee\n")
	testenv.Same(t, s.Top(), "tee 4, M 3")
	s.OK("PATCH /v1/catalog/products", "product_id,parent_id\nM,tee\n")
	testenv.Same(t, s.Top(), "tee 5")
	testenv.Same(t, s.Audit("live").Differing, 0)
}
