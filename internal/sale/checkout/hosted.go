package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
)

const (
	maxCheckoutsOfHold = 20
	// providerTimeout is how long a shopper or a webhook waits for the provider. Stripe holds a shopper back for 10 s.
	providerTimeout = 8 * time.Second
	// Stripe keeps a checkout payable for 30 minutes to a day.
	shortestCheckout, longestCheckout = 35 * time.Minute, 23 * time.Hour
)

// hostedSale returns the sale of a hold that is paid through the provider.
func (s *Hosted) hostedSale(ctx context.Context, holdID string) (*live.Sale, error) {
	id, err := s.Sales.Stores.Ledger.SaleOf(ctx, holdID)
	if err != nil {
		return nil, err
	}
	r, err := s.Holds.saleOfHold(id)
	if err == nil && r.Rules().Payment == "" {
		return nil, ledger.ErrUnknownHold
	}
	return r, err
}

// GoToCheckout returns where to send a hold's shopper: to its checkout, which it makes when first asked, or else back
// to the waiting room. server is Brisk's URL. The error is a *NeedsAddress where the shopper must first give one.
func (s *Hosted) GoToCheckout(ctx context.Context, holdID, token, server string) (address string, _ error) {
	return s.GoToCheckoutWith(ctx, holdID, token, server, nil)
}

// GoToCheckoutWith is GoToCheckout for a shopper who may have given their address.
func (s *Hosted) GoToCheckoutWith(
	ctx context.Context, holdID, token, server string, to *platform.Recipient,
) (address string, _ error) {
	r, err := s.hostedSale(ctx, holdID)
	if err != nil {
		return "", err
	}
	if err := s.Sales.Policy().Shop.CheckCheckoutToken(holdID, token); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	err = s.pacer.withHold(ctx, holdID, func() (err error) {
		address, err = s.findCheckout(ctx, r, holdID, server, to)
		return err
	})
	if err == nil || refusal.CodeOf(err) != "" || errors.As(err, new(*NeedsAddress)) {
		return address, err
	}
	s.noteFailure(r, err)
	pause := time.Second + time.Duration(random.Uint64()%uint64(3*time.Second))
	return "", refusal.After(pause, refusal.Unavailable, "the checkout cannot be opened just now; try again shortly")
}

func (s *Hosted) findCheckout(
	ctx context.Context, r *live.Sale, holdID, server string, to *platform.Recipient,
) (address string, _ error) {
	hold, err := s.Holds.Hold(ctx, holdID, nil)
	if err != nil || !hold.IsPayable() {
		return roomURL(r, server), err
	}
	known, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{HoldID: holdID})
	if err != nil {
		return "", err
	}
	if shop := shopOf(s.Sales, r.Rules().Payment); shop != nil {
		address, err = shop.open(ctx, r, hold, known, to)
		if need, is := errors.AsType[*NeedsAddress](err); is {
			need.Name = r.Rules().ItemName(hold.SKU)
		}
		return address, err
	}
	for _, c := range known {
		if !c.IsSettled && c.URL != "" && c.ExpiresAt > order.TimeOf(s.Sales.Now()) {
			return c.URL, nil
		}
	}
	if len(known) >= maxCheckoutsOfHold {
		return "", errManyCheckouts
	}
	return s.openCheckout(ctx, r, hold, server)
}

func (s *Hosted) openCheckout(
	ctx context.Context, r *live.Sale, hold *ledger.Reservation, server string,
) (address string, _ error) {
	provider, err := s.providerOf(r)
	if err != nil {
		return "", err
	}
	rules := r.Rules()
	now := s.Sales.Now()
	index, _ := rules.Item(hold.SKU) // items are frozen once there is a hold
	purchase, err := rules.PaymentOrder(r.ID, index, hold.Quantity)
	if err != nil {
		return "", err
	}
	purchase.HoldID = hold.ID
	purchase.ReturnURL = server + checkoutPath(hold.ID, "return")
	purchase.CancelURL = roomURL(r, server)
	purchase.ExpiresAt = now.Add(min(max(hold.ExpiresAt.Sub(now), shortestCheckout), longestCheckout))
	session, err := provider.Open(ctx, purchase)
	if err != nil {
		return "", err
	}
	err = s.Sales.Ledger.PutCheckout(context.WithoutCancel(ctx), r.ID, checkoutOf(hold.ID, session))
	return session.URL, err
}

func checkoutOf(holdID string, session *payment.Session) ledger.Checkout {
	return ledger.Checkout{
		ID:        session.ID,
		HoldID:    holdID,
		URL:       session.URL,
		CreatedAt: order.TimeOf(session.CreatedAt),
		ExpiresAt: order.TimeOf(session.ExpiresAt),
	}
}

// ReturnFromCheckout settles the checkout that a shopper comes back from, and returns where to send them.
// Only a purchase leads to success_url.
func (s *Hosted) ReturnFromCheckout(ctx context.Context, holdID, checkoutID, server string) (string, error) {
	r, err := s.hostedSale(ctx, holdID)
	if err != nil {
		return "", err
	}
	known, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{ID: checkoutID, HoldID: holdID})
	if err != nil || len(known) == 0 || checkoutID == "" || r.Rules().IsPaidInShop() {
		return "", cmp.Or(err, refusal.New(refusal.WrongToken, "the checkout is not one of this hold's"))
	}
	s.settleSoon(ctx, r, known[0], false)
	hold, err := s.Holds.Hold(ctx, holdID, nil)
	if success := r.Rules().SuccessURL; err == nil && hold.State == ledger.Sold && success != "" {
		return success, nil
	}
	return roomURL(r, server), nil
}

// TakeWebhook takes a webhook. It only makes Brisk ask the provider sooner, so neither its order nor a repeat matters.
func (s *Hosted) TakeWebhook(ctx context.Context, event *payment.Event) error {
	r, err := s.hostedSale(ctx, event.HoldID)
	if errors.Is(err, ledger.ErrUnknownHold) || err == nil && r.Rules().IsPaidInShop() {
		s.Sales.Logger.Warn("the payment provider tells of a hold that this server does not have, " +
			"so nothing is captured for it")
		return nil
	}
	if err != nil {
		return err
	}
	if event.Session == nil {
		return s.noteRefund(ctx, r, event)
	}
	// A restored backup may lack the checkout.
	checkout := checkoutOf(event.HoldID, event.Session)
	if err := s.Sales.Ledger.PutCheckout(ctx, r.ID, checkout); err != nil {
		return err
	}
	s.settleSoon(ctx, r, checkout, true)
	return nil
}

// noteRefund takes one that was made at the provider. Its units stay sold until the operator restocks.
func (s *Hosted) noteRefund(ctx context.Context, r *live.Sale, event *payment.Event) error {
	open, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{HoldID: event.HoldID, IsOpen: true})
	for i := 0; i < len(open) && err == nil; i++ {
		if s.settle(ctx, r, open[i], true) != nil {
			return refusal.New(refusal.Unavailable, "the refund has come before its payment is settled; send it again")
		}
	}
	if err != nil {
		return err
	}
	return s.losePayment(ctx, event.HoldID, event.RefundedPayment, false)
}

// Hosted sends shoppers to a provider's checkout, and settles what they pay there.
type Hosted struct {
	Sales *live.Sales
	Holds *Holds

	pacer pacer
}

// providerOf returns a sale's, which a reload may have taken away.
func (s *Hosted) providerOf(r *live.Sale) (payment.Gateway, error) {
	name := r.Rules().Payment
	if provider, isSet := s.Sales.Policy().Providers[name].(payment.Gateway); isSet {
		return provider, nil
	}
	return nil, fmt.Errorf("%s.secret_key is not set", name)
}
