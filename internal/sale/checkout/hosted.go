package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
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
// to the waiting room. server is Brisk's URL.
func (s *Hosted) GoToCheckout(ctx context.Context, holdID, token, server string) (address string, _ error) {
	r, err := s.hostedSale(ctx, holdID)
	if err != nil {
		return "", err
	}
	if err := s.Sales.Policy().Shop.CheckCheckoutToken(holdID, token); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	err = s.pacer.withHold(ctx, holdID, func() error {
		hold, err := s.Holds.Hold(ctx, holdID, nil)
		address = roomURL(r, server)
		if err != nil || !hold.IsPayable() {
			return err
		}
		all, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{HoldID: holdID})
		open := slices.IndexFunc(all, func(c ledger.Checkout) bool {
			return !c.IsSettled && c.URL != "" && c.ExpiresAt > order.TimeOf(s.Sales.Now())
		})
		switch {
		case err != nil:
		case open >= 0:
			address = all[open].URL
		case len(all) >= maxCheckoutsOfHold:
			err = refusal.New(refusal.OverLimit, "the hold has had the limit of %d checkouts", maxCheckoutsOfHold)
		default:
			address, err = s.openCheckout(ctx, r, hold, server)
		}
		return err
	})
	if err == nil || refusal.CodeOf(err) != "" {
		return address, err
	}
	s.noteFailure(r, err)
	return "", refusal.After(time.Second+time.Duration(random.Uint64()%uint64(3*time.Second)), refusal.Unavailable,
		"the checkout cannot be opened just now; try again shortly")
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
	purchase.HoldID, purchase.ReturnURL, purchase.CancelURL = hold.ID, server+checkoutPath(hold.ID,
		"return"), roomURL(r, server)
	purchase.ExpiresAt = now.Add(min(max(hold.ExpiresAt.Sub(now), shortestCheckout), longestCheckout))
	session, err := provider.Open(ctx, purchase)
	if err != nil {
		return "", err
	}
	return session.URL, s.Sales.Ledger.PutCheckout(context.WithoutCancel(ctx), r.ID, checkoutOf(hold.ID, session))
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
	if err != nil || len(known) == 0 || checkoutID == "" {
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
	if errors.Is(err, ledger.ErrUnknownHold) {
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
	return s.losePayment(ctx, event.HoldID, event.RefundedPayment)
}

// Hosted sends shoppers to a provider's checkout, and settles what they pay there.
type Hosted struct {
	Sales *live.Sales
	Holds *Holds

	pacer pacer
}

// providerOf returns a sale's, which a reload may have taken away.
func (s *Hosted) providerOf(r *live.Sale) (payment.Provider, error) {
	name := r.Rules().Payment
	if provider := s.Sales.Policy().Providers[name]; provider != nil {
		return provider, nil
	}
	return nil, fmt.Errorf("%s.secret_key is not set", name)
}
