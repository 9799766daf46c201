package checkout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
)

// open returns the payment page of a hold's order, which it makes if there is none. known are the hold's checkouts.
func (s *Shop) open(
	ctx context.Context, r *live.Sale, hold *ledger.Reservation, known []ledger.Checkout, to *platform.Recipient,
) (link string, _ error) {
	shop, err := s.shopFor(ctx, r, "")
	if err != nil {
		return "", err
	}
	var attempt *ledger.Checkout
	orders := 0
	for _, checkout := range slices.Backward(known) {
		switch {
		case isOfKind(&checkout, orderTask) && !checkout.IsSettled:
			return checkout.URL, nil
		case isOfKind(&checkout, orderTask):
			orders++
		case isOfKind(&checkout, attemptTask) && !checkout.IsSettled:
			attempt = &checkout
		}
	}
	if orders >= maxCheckoutsOfHold {
		return "", errManyCheckouts
	}
	if shop.Platform == platform.WooCommerce {
		if err := s.checkRecipient(ctx, shop, hold, to); err != nil {
			return "", err
		}
	}
	select {
	case s.creating <- struct{}{}:
		defer func() { <-s.creating }()
	case <-ctx.Done():
		return "", payment.ErrBusy
	}
	// Once it has its turn, the order is made and stored even if the shopper has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shopTimeout)
	defer cancel()
	if attempt != nil {
		link, err = s.adoptOrders(ctx, r, shop, attempt)
		if link != "" || err != nil {
			return link, err
		}
	}
	link, err = s.create(ctx, r, shop, hold, to, attempt != nil)
	if errors.Is(err, platform.ErrRecipient) {
		return "", s.askForAddress(ctx, shop, hold, "email")
	}
	return link, err
}

// adoptOrders stores the orders that an attempt has made, and returns the payment page of one that is open, if any.
func (s *Shop) adoptOrders(
	ctx context.Context, r *live.Sale, shop *connector.Shop, attempt *ledger.Checkout,
) (link string, _ error) {
	// The shop's clock may be behind.
	found, err := shop.FindOrders(ctx, attempt.HoldID, attempt.CreatedAt-order.Millis(graceTime))
	if err != nil {
		return "", err
	}
	for _, o := range found {
		t := task{kind: orderTask, holdID: attempt.HoldID, ref: o.Ref, shop: shop.Address}
		if _, err := s.putTask(ctx, r.ID, t, o.URL); err != nil {
			return "", err
		}
		link = o.URL
	}
	return link, nil
}

func (s *Shop) create(
	ctx context.Context, r *live.Sale, shop *connector.Shop, hold *ledger.Reservation,
	to *platform.Recipient, isRetry bool,
) (link string, _ error) {
	variant, err := s.variant(ctx, shop, hold.SKU)
	if err != nil {
		return "", err
	}
	shipping, err := s.shippingOf(ctx, shop, hold, &variant, to)
	if err != nil {
		return "", err
	}
	// All retries share one task, so that an outage adds no more. No retry settles it, since another may have failed.
	t := task{kind: attemptTask, holdID: hold.ID, variety: rand.Text(), shop: shop.Address}
	if isRetry {
		t.variety = "retries"
	}
	attempt, err := s.putTask(ctx, r.ID, t, "")
	if err != nil {
		return "", err
	}
	made, err := shop.CreateOrder(ctx, &platform.NewOrder{
		HoldID: hold.ID, SaleID: r.ID, Variant: variant, Quantity: hold.Quantity, Price: hold.Price, Currency: hold.Currency,
		// Shopify refuses a time that has passed.
		ReserveUntil: hold.ExpiresAt.Add(time.Minute), Recipient: to, Shipping: shipping,
	})
	if err != nil {
		return "", err
	}
	t = task{kind: orderTask, holdID: hold.ID, ref: made.Ref, shop: shop.Address}
	if _, err := s.putTask(ctx, r.ID, t, made.URL); err != nil || isRetry {
		return made.URL, err
	}
	return made.URL, s.settleTask(ctx, r.ID, attempt)
}

func (s *Shop) variant(ctx context.Context, shop *connector.Shop, sku string) (platform.Variant, error) {
	load := func(ctx context.Context, _ string) (platform.Variant, error) {
		found, err := shop.Variants(ctx, []string{sku})
		if err != nil {
			return platform.Variant{}, err
		}
		return onlyVariant(found, sku)
	}
	return s.variants.Get(ctx, shop.Address+"|"+sku, otter.LoaderFunc[string, platform.Variant](load))
}

// onlyVariant returns the one that has a SKU, or a *payment.Rejection.
func onlyVariant(all []platform.Variant, sku string) (platform.Variant, error) {
	found := slices.DeleteFunc(slices.Clone(all), func(v platform.Variant) bool { return v.SKU != sku })
	switch {
	case len(found) == 0:
		return platform.Variant{}, reject("the shop has nothing with the SKU %q; write it exactly as the shop does, "+
			"or take the items from the shop", sku)
	case len(found) > 1:
		return platform.Variant{}, reject("the shop has %d things with the SKU %q; give each its own", len(found), sku)
	case found[0].Unsellable != "":
		return platform.Variant{}, reject("the shop cannot sell the SKU %q, because %s", sku, found[0].Unsellable)
	}
	return found[0], nil
}

func reject(format string, args ...any) error {
	return &payment.Rejection{Reason: fmt.Sprintf(format, args...)}
}

var errManyCheckouts = refusal.New(refusal.OverLimit, "the hold has had the limit of %d checkouts", maxCheckoutsOfHold)
