package ingest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

func TestAddressesAndNamesNeverReachTheLog(t *testing.T) {
	shop := servicetest.NewShop(t)
	for _, buyer := range []string{"ann@shop.example", "Ann Lee", "customer-17"} {
		sale := shop.Sale("order", "mug", 1)
		sale.BuyerID = buyer
		shop.Send(sale)
	}
	batches, err := shop.Stores.Log.Read(t.Context(), 0, 1<<20)
	testenv.Must(t, err)
	var isLegible []bool
	for _, batch := range batches {
		isLegible = append(isLegible, testenv.Mentions(t, batch.Data, "ann@", "Ann Lee", "customer-17"))
	}
	testenv.Same(t, isLegible, []bool{false, false, true})
}

func TestAReceiptCountsRowsAndThoseThatAreTooOld(t *testing.T) {
	shop := servicetest.NewShop(t)
	old := shop.Sale("old", "mug", 1)
	old.Time -= order.Millis(300 * board.Day)
	secondItem := old
	secondItem.ProductID = "cup"
	secondItem.Continues = true

	receipt := shop.Send(shop.Sale("new", "mug", 1), old, secondItem)
	testenv.Same(t, []int{receipt.Accepted, receipt.Late}, []int{2, 1})
}

func TestAdoptingABuyerKey(t *testing.T) {
	diskFull := errors.New("the disk is full")
	for name, c := range map[string]struct {
		hasHashed bool
		saveErr   error
		wantCode  refusal.Code
		wantKey   string
	}{
		"an unused key is replaced":    {wantKey: "new"},
		"a key that has hashed stays":  {hasHashed: true, wantCode: refusal.BuyerKeyInUse, wantKey: "old"},
		"an unsaved key is never used": {saveErr: diskFull, wantKey: "old"},
	} {
		t.Run(name, func(t *testing.T) {
			key := ingest.NewBuyerKey("old", false, func(context.Context, string) error { return c.saveErr })
			if c.hasHashed {
				key.NewHasher()
			}
			err := key.Adopt(t.Context(), "new")
			testenv.Same(t, refusal.CodeOf(err), c.wantCode)
			testenv.Same(t, err == nil, c.wantKey == "new")
			testenv.Same(t, key.Fingerprint(), ingest.Fingerprint(c.wantKey))
		})
	}
}
