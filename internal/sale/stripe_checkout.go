package sale

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/payment"
)

const (
	maxCheckoutsOfHold = 20
	// patience is how long a shopper or a webhook waits for Stripe. Stripe holds a shopper back for 10 s.
	patience = 8 * time.Second
	// Stripe keeps a checkout payable for 30 minutes to a day.
	shortestCheckout, longestCheckout = 35 * time.Minute, 23 * time.Hour
)

func checkoutPath(holdID, step string) string { return "/v1/holds/" + holdID + "/" + step }

func (r *running) roomURL(server string) string {
	return cmp.Or(r.rules.Load().RoomURL, server+"/sales/"+url.PathEscape(r.id))
}

// stripeSale returns the sale of a hold that is paid through Stripe.
func (s *Service) stripeSale(ctx context.Context, holdID string) (*running, error) {
	id, err := s.stores.Ledger.SaleOf(ctx, holdID)
	if err != nil {
		return nil, err
	}
	r, err := s.saleOfHold(id)
	if err == nil && r.rules.Load().Payment != Stripe {
		return nil, ledger.ErrUnknownHold
	}
	return r, err
}

// GoToCheckout returns where to send a hold's shopper: to its checkout, which it makes when first asked, or else back to the waiting room. server is Brisk's URL.
func (s *Service) GoToCheckout(ctx context.Context, holdID, token, server string) (address string, _ error) {
	r, err := s.stripeSale(ctx, holdID)
	if err != nil {
		return "", err
	} else if err := s.policy.Load().shop.CheckCheckoutToken(holdID, token); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = s.cashier.withHold(ctx, holdID, func() error {
		hold, err := s.Hold(ctx, holdID, nil)
		if address = r.roomURL(server); err != nil || !hold.IsPayable() {
			return err
		}
		all, err := s.ledger.Checkouts(ctx, r.id, ledger.CheckoutFilter{HoldID: holdID})
		open := slices.IndexFunc(all, func(c ledger.Checkout) bool {
			return !c.IsSettled && c.URL != "" && c.ExpiresAt > order.TimeOf(s.now())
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
	s.stripeFailed(r, err)
	return "", refusal.After(time.Second+time.Duration(random64()%uint64(3*time.Second)), refusal.Unavailable, "the checkout cannot be opened just now; try again shortly")
}

var errNoKey = errors.New("stripe.secret_key is not set")

func (s *Service) openCheckout(ctx context.Context, r *running, hold *ledger.Reservation, server string) (address string, _ error) {
	rules, stripe, now := r.rules.Load(), s.policy.Load().stripe, s.now()
	if stripe == nil {
		return "", errNoKey
	}
	index, _ := rules.item(hold.SKU) // items are frozen once there is a hold
	purchase, err := rules.stripeOrder(r.id, index, hold.Quantity)
	if err != nil {
		return "", err
	}
	purchase.HoldID, purchase.ReturnURL, purchase.CancelURL = hold.ID, server+checkoutPath(hold.ID, "return"), r.roomURL(server)
	purchase.ExpiresAt = now.Add(min(max(hold.ExpiresAt.Sub(now), shortestCheckout), longestCheckout))
	session, err := stripe.Open(ctx, purchase)
	if err != nil {
		return "", err
	}
	return session.URL, s.ledger.PutCheckout(context.WithoutCancel(ctx), r.id, checkoutOf(hold.ID, session))
}

// stripeOrder returns the parts of a checkout that the rules settle.
func (r *Rules) stripeOrder(saleID string, index, quantity int) (*payment.Order, error) {
	item := &r.Items[index]
	amount, err := payment.Amount(string(item.Price), r.Currency)
	if err != nil {
		return nil, err
	}
	return &payment.Order{
		SaleID: saleID, SKU: item.SKU, Name: strings.TrimPrefix(r.Name+", "+cmp.Or(item.Name, item.SKU), ", "),
		Currency: r.Currency, UnitAmount: amount, Quantity: int64(quantity),
		Countries: r.ShippingCountries, AddsTax: r.Tax, TaxBehavior: r.TaxBehavior,
	}, nil
}

func checkoutOf(holdID string, session *payment.Session) ledger.Checkout {
	return ledger.Checkout{ID: session.ID, HoldID: holdID, URL: session.URL, CreatedAt: order.TimeOf(session.CreatedAt), ExpiresAt: order.TimeOf(session.ExpiresAt)}
}

// ReturnFromCheckout settles the checkout that a shopper comes back from, and returns where to send them. Only a purchase leads to success_url.
func (s *Service) ReturnFromCheckout(ctx context.Context, holdID, checkoutID, server string) (string, error) {
	r, err := s.stripeSale(ctx, holdID)
	if err != nil {
		return "", err
	}
	known, err := s.ledger.Checkouts(ctx, r.id, ledger.CheckoutFilter{ID: checkoutID, HoldID: holdID})
	if err != nil || len(known) == 0 || checkoutID == "" {
		return "", cmp.Or(err, refusal.New(refusal.WrongToken, "the checkout is not one of this hold's"))
	}
	s.settleSoon(ctx, r, known[0], false)
	hold, err := s.Hold(ctx, holdID, nil)
	if success := r.rules.Load().SuccessURL; err == nil && hold.State == ledger.Sold && success != "" {
		return success, nil
	}
	return r.roomURL(server), nil
}

// StripeSecrets returns those that sign Stripe's webhooks.
func (s *Service) StripeSecrets() []string { return s.policy.Load().Stripe.WebhookSecrets }

// HearFromStripe takes a webhook. It only makes Brisk ask Stripe sooner, so neither its order nor a repeat matters.
func (s *Service) HearFromStripe(ctx context.Context, event *payment.Event) error {
	r, err := s.stripeSale(ctx, event.HoldID)
	if errors.Is(err, ledger.ErrUnknownHold) {
		s.logger.Warn("Stripe tells of a hold that this server does not have, so nothing is captured for it")
		return nil
	} else if err != nil {
		return err
	}
	if event.Session == nil {
		return s.noteRefund(ctx, r, event)
	}
	// A restored backup may lack the checkout.
	checkout := checkoutOf(event.HoldID, event.Session)
	if err := s.ledger.PutCheckout(ctx, r.id, checkout); err != nil {
		return err
	}
	s.settleSoon(ctx, r, checkout, true)
	return nil
}

// noteRefund takes one that was made at Stripe. Its units stay sold until the operator restocks.
func (s *Service) noteRefund(ctx context.Context, r *running, event *payment.Event) error {
	open, err := s.ledger.Checkouts(ctx, r.id, ledger.CheckoutFilter{HoldID: event.HoldID, IsOpen: true})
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
