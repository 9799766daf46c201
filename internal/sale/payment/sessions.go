package payment

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"
)

// Order is what one checkout sells. A trial has no HoldID.
type Order struct {
	SaleID, HoldID, SKU, Name string
	Currency                  string
	// UnitAmount is what Amount returns.
	UnitAmount, Quantity int64
	Countries            []string
	AddsTax              bool
	// TaxBehavior is inclusive or exclusive, or empty for the account's default.
	TaxBehavior string
	// ReturnURL gets the checkout's id added as its query.
	ReturnURL, CancelURL string
	ExpiresAt            time.Time
}

// Stage is how far a checkout has come.
type Stage uint8

// The stages.
const (
	// Payable is a checkout that is open.
	Payable Stage = iota
	// Pending is one that is complete, though its payment is not yet authorised.
	Pending
	Authorised
	Captured
	// Ended has no money, and never will.
	Ended
)

// Session is a checkout as Stripe has it.
type Session struct {
	ID, URL, PaymentID   string
	Stage                Stage
	CreatedAt, ExpiresAt time.Time
}

func stageOf(intent *stripe.PaymentIntent) Stage {
	switch intent.Status {
	case stripe.PaymentIntentStatusRequiresCapture:
		return Authorised
	case stripe.PaymentIntentStatusSucceeded:
		// A refund leaves the status as it is.
		if intent.LatestCharge != nil && intent.LatestCharge.Refunded {
			return Ended
		}
		return Captured
	case stripe.PaymentIntentStatusCanceled, stripe.PaymentIntentStatusRequiresPaymentMethod:
		return Ended
	}
	return Pending
}

func sessionOf(s *stripe.CheckoutSession, err error) (*Session, error) {
	if err != nil {
		return nil, err
	}
	session := &Session{ID: s.ID, URL: s.URL, Stage: Pending, CreatedAt: time.Unix(s.Created, 0), ExpiresAt: time.Unix(s.ExpiresAt, 0)}
	if s.PaymentIntent != nil {
		session.PaymentID, session.Stage = s.PaymentIntent.ID, stageOf(s.PaymentIntent)
	}
	switch hasMoney := session.Stage == Authorised || session.Stage == Captured; {
	case s.Status == stripe.CheckoutSessionStatusOpen && !hasMoney:
		session.Stage = Payable // after a declined card too
	case s.Status == stripe.CheckoutSessionStatusExpired && !hasMoney:
		session.Stage = Ended
	}
	return session, nil
}

const holdKey = "brisk_hold"

// Open makes a checkout that only authorises.
func (s *Stripe) Open(ctx context.Context, o *Order) (*Session, error) {
	if !o.AddsTax || o.TaxBehavior != "" {
		return s.create(ctx, o, o.TaxBehavior)
	}
	// Stripe refuses a price without a tax behavior unless the account has a default, which Brisk must not override.
	if !s.lacksTaxDefault.Load() {
		session, err := s.create(ctx, o, "")
		if statusOf(err) != http.StatusBadRequest {
			return session, err
		}
	}
	session, err := s.create(ctx, o, usualTaxBehavior(o.Currency))
	if err == nil {
		s.lacksTaxDefault.Store(true)
	}
	return session, err
}

// usualTaxBehavior follows custom: shops in the USA and Canada add tax to their prices, and others include it.
func usualTaxBehavior(currency string) string {
	if currency == "USD" || currency == "CAD" {
		return "exclusive"
	}
	return "inclusive"
}

func (s *Stripe) create(ctx context.Context, o *Order, taxBehavior string) (*Session, error) {
	metadata := map[string]string{holdKey: o.HoldID, "brisk_sale": o.SaleID, "sku": o.SKU, "quantity": fmt.Sprint(o.Quantity)}
	params := &stripe.CheckoutSessionCreateParams{
		Mode: new("payment"), Metadata: metadata, ExpiresAt: new(o.ExpiresAt.Unix()),
		SuccessURL: new(o.ReturnURL + "?checkout={CHECKOUT_SESSION_ID}"), CancelURL: &o.CancelURL,
		LineItems: []*stripe.CheckoutSessionCreateLineItemParams{{Quantity: &o.Quantity, PriceData: &stripe.CheckoutSessionCreateLineItemPriceDataParams{
			Currency: new(strings.ToLower(o.Currency)), UnitAmount: &o.UnitAmount, ProductData: &stripe.CheckoutSessionCreateLineItemPriceDataProductDataParams{Name: &o.Name},
		}}},
		PaymentIntentData: &stripe.CheckoutSessionCreatePaymentIntentDataParams{CaptureMethod: new("manual"), Metadata: metadata, Description: new(fmt.Sprintf("%d × %s", o.Quantity, o.Name))},
	}
	if o.HoldID != "" {
		params.ClientReferenceID = &o.HoldID
	}
	if o.AddsTax && taxBehavior != "" {
		params.LineItems[0].PriceData.TaxBehavior = &taxBehavior
	}
	if len(o.Countries) > 0 {
		params.ShippingAddressCollection = &stripe.CheckoutSessionCreateShippingAddressCollectionParams{AllowedCountries: stripe.StringSlice(o.Countries)}
	}
	if o.AddsTax {
		params.AutomaticTax = &stripe.CheckoutSessionCreateAutomaticTaxParams{Enabled: new(true)}
	}
	// Once it has its turn, the checkout is made and stored even if the shopper has gone.
	return sessionOf(call(ctx, s.creating, func() (*stripe.CheckoutSession, error) {
		return s.client.V1CheckoutSessions.Create(context.WithoutCancel(ctx), params)
	}))
}

// Session asks how a checkout stands.
func (s *Stripe) Session(ctx context.Context, id string) (*Session, error) {
	params := &stripe.CheckoutSessionRetrieveParams{Expand: []*string{new("payment_intent.latest_charge")}}
	return sessionOf(call(ctx, s.reading, func() (*stripe.CheckoutSession, error) { return s.client.V1CheckoutSessions.Retrieve(ctx, id, params) }))
}

// Expire ends an open checkout. It fails for one that has just been paid.
func (s *Stripe) Expire(ctx context.Context, id string) (*Session, error) {
	params := &stripe.CheckoutSessionExpireParams{Expand: []*string{new("payment_intent.latest_charge")}}
	return sessionOf(call(ctx, s.ending, func() (*stripe.CheckoutSession, error) { return s.client.V1CheckoutSessions.Expire(ctx, id, params) }))
}

// Completed returns the ids of the account's checkouts that were made since a time and are complete, as far as it got.
func (s *Stripe) Completed(ctx context.Context, since time.Time) (map[string]bool, error) {
	ids := map[string]bool{}
	for after, hasMore := (*string)(nil), true; hasMore; {
		params := &stripe.CheckoutSessionListParams{Status: new("complete"), CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: since.Unix()}}
		params.Limit, params.StartingAfter = new(int64(100)), after
		page, err := call(ctx, s.listing, func() (*stripe.V1List[*stripe.CheckoutSession], error) {
			list := s.client.V1CheckoutSessions.List(ctx, params)
			return list, list.Err()
		})
		if err != nil {
			return ids, err
		}
		for _, session := range page.Data() {
			ids[session.ID], after = true, &session.ID
		}
		hasMore = page.Meta().HasMore && len(page.Data()) > 0
	}
	return ids, nil
}
