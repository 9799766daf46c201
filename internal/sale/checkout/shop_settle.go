package checkout

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
	"github.com/brisk/brisk/internal/sale/rule"
)

const (
	// abandonAfter is how long a checkout waits for its shop to be connected again.
	abandonAfter = 30 * 24 * time.Hour
	// copiesAfter is the time past a hold's end from which a further order with its mark is taken for a copy.
	copiesAfter = time.Hour
)

// advanceCheckout is Hosted.advanceCheckout for a sale that is paid in the shop.
func (s *Shop) advanceCheckout(ctx context.Context, r *live.Sale, checkout *ledger.Checkout) (payment.Stage, error) {
	ctx, cancel := context.WithTimeout(ctx, shopTimeout)
	defer cancel()
	t, err := taskOf(checkout)
	if err != nil {
		return payment.Pending, err
	}
	shop, err := s.shopFor(ctx, r, t.shop)
	if errors.Is(err, errOtherShop) && s.now() > checkout.ExpiresAt+order.Millis(abandonAfter) {
		s.hosted.Sales.Logger.Error("a checkout is given up, since its shop has not been connected for 30 days; "+
			"look in the shop whether it was paid", "sale", r.ID, "hold", t.holdID, "shop", t.shop, "order", t.ref)
		return payment.Ended, nil
	}
	switch {
	case err != nil:
		return payment.Pending, err
	case t.kind == watchTask:
		return payment.Ended, nil
	case t.kind == attemptTask:
		return s.advanceAttempt(ctx, r, shop, checkout)
	}
	v, err := s.readOrder(ctx, r, shop, t)
	if err != nil {
		return payment.Pending, err
	}
	stage, err := v.advance(ctx)
	if err == nil && v.outcome == ledger.Confirmed {
		s.hosted.pacer.restFor(awaitedKey(checkout), s.hosted.Sales.Now(), awaitedRest)
	}
	return stage, err
}

// advanceAttempt looks for the orders of an ended hold, until none can turn up any more.
func (s *Shop) advanceAttempt(
	ctx context.Context, r *live.Sale, shop *connector.Shop, attempt *ledger.Checkout,
) (payment.Stage, error) {
	hold, err := s.hosted.Holds.Hold(ctx, attempt.HoldID, nil)
	if err != nil {
		return payment.Pending, err
	}
	isLastLook := !hold.IsPayable() && s.hosted.Sales.Now().After(hold.ExpiresAt.Add(graceTime))
	if _, err := s.adoptOrders(ctx, r, shop, attempt); err != nil || !isLastLook {
		return payment.Pending, err
	}
	return payment.Ended, nil
}

// tellLedgerOf is the part of a task that any server may do.
func (s *Shop) tellLedgerOf(ctx context.Context, r *live.Sale, t task) error {
	shop, err := s.shopFor(ctx, r, t.shop)
	if err != nil {
		return err
	}
	v, err := s.readOrder(ctx, r, shop, t)
	if err != nil || v.isCopy {
		return err
	}
	return v.tellLedger(ctx, false)
}

// orderView is one order, as the shop and the ledger have just shown it.
type orderView struct {
	checkout *Shop
	shop     *connector.Shop
	sale     *live.Sale
	key      ledger.Key
	hold     *ledger.Reservation
	order    *platform.HoldOrder
	// outcome is what the ledger has made of the order's payment, if anything.
	outcome ledger.Outcome
	// isCopy is set for an order that the owner has made by duplicating the hold's, as for a replacement.
	isCopy bool
}

func (s *Shop) readOrder(ctx context.Context, r *live.Sale, shop *connector.Shop, t task) (*orderView, error) {
	v := &orderView{checkout: s, shop: shop, sale: r, key: ledger.Key{Sale: r.ID, Hold: t.holdID}}
	var err error
	v.order, err = shop.HoldOrder(ctx, t.ref)
	if err != nil {
		return nil, err
	}
	v.hold, err = s.hosted.Sales.Ledger.Fetch(ctx, v.key)
	if err != nil {
		return nil, err
	}
	outcomes, err := s.hosted.Sales.Ledger.PaymentsOf(ctx, v.key)
	v.outcome = outcomes[v.order.PaymentID]
	isLate := v.order.CreatedAt.UTC().After(v.hold.ExpiresAt.Add(copiesAfter))
	v.isCopy = t.kind == changeTask && isLate && v.outcome == "" && len(outcomes) > 0
	return v, err
}

// advance returns Ended once nothing is left to do for the order as it is.
func (v *orderView) advance(ctx context.Context) (payment.Stage, error) {
	if v.isCopy {
		return payment.Ended, nil
	}
	if err := v.tellLedger(ctx, true); err != nil || v.sale.State().IsRestored() {
		return payment.Pending, err
	}
	switch {
	case v.outcome.NeedsRemedy():
		isRefunded, err := v.shop.GiveBack(ctx, v.order)
		if err != nil {
			return payment.Pending, err
		}
		return payment.Ended, v.checkout.hosted.Sales.Ledger.NoteRemedy(ctx, v.key, v.order.PaymentID, isRefunded)
	case v.order.Stage == platform.Ended:
		return payment.Ended, nil
	case v.outcome == ledger.Confirmed:
		return payment.Pending, v.shop.Accept(ctx, v.order)
	case v.outcome == ledger.Captured:
		return payment.Ended, v.shop.Accept(ctx, v.order)
	case v.order.Stage != platform.Payable:
		return payment.Ended, nil // it is refused, and has had its remedy
	case v.hold.IsPayable():
		return payment.Payable, nil
	}
	return v.withdraw(ctx)
}

// tellLedger passes on a payment, or its loss. mayReopen lets a refused order that is paid again get another remedy.
func (v *orderView) tellLedger(ctx context.Context, mayReopen bool) error {
	hosted := v.checkout.hosted
	o := v.order
	switch {
	case v.sale.State().IsRestored():
		if o.Stage != platform.Paid || o.WasCancelledByBrisk {
			return nil
		}
		return hosted.recordCaptured(ctx, v.sale, v.key.Hold, o.PaymentID)
	case o.Stage == platform.Ended || o.Stage == platform.Payable && v.outcome == ledger.Confirmed:
		if v.outcome == ledger.Confirmed {
			v.outcome = ""
		}
		return hosted.losePayment(ctx, v.key.Hold, o.PaymentID, o.IsRestocked)
	case o.Stage == platform.Payable:
		return nil
	}
	paid := ledger.ShopPayment{
		ID: o.PaymentID, IsPaid: o.Stage == platform.Paid, ExceedsHold: exceedsHold(o, v.hold, v.sale.Rules()),
		IsRevived: mayReopen && o.WasCancelledByBrisk && !o.IsCancelled,
	}
	_, err := hosted.Holds.onHold(ctx, v.key.Hold, func(r *live.Sale, key ledger.Key) (_ *ledger.Reservation, err error) {
		v.outcome, err = hosted.Sales.Ledger.TakeShopPayment(ctx, key, paid, hosted.Holds.queuesOf(ctx, r))
		return nil, err
	})
	return err
}

// exceedsHold reports whether an order has units of the sale that its hold does not. Other products do not matter.
func exceedsHold(o *platform.HoldOrder, hold *ledger.Reservation, rules *rule.Rules) bool {
	for _, sku := range rules.SKUs() {
		if units := o.Units[sku]; units > hold.Quantity || units > 0 && sku != hold.SKU {
			return true
		}
	}
	return false
}

func (v *orderView) withdraw(ctx context.Context) (payment.Stage, error) {
	watch := task{kind: watchTask, holdID: v.key.Hold, ref: v.order.Ref, shop: v.shop.Address}
	if _, err := v.checkout.putTask(ctx, v.sale.ID, watch, ""); err != nil {
		return payment.Pending, err
	}
	if err := v.shop.Withdraw(ctx, v.order); err != nil {
		return payment.Pending, err
	}
	// The shopper may have paid between the look and the call.
	after, err := v.shop.HoldOrder(ctx, v.order.Ref)
	if err != nil || after.Stage != platform.Ended {
		return payment.Pending, err
	}
	return payment.Ended, nil
}
