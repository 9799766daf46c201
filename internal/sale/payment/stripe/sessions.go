package stripe

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/brisk/brisk/internal/sale/payment"
)

func stageOf(intent *sdk.PaymentIntent) payment.Stage {
	switch intent.Status {
	case sdk.PaymentIntentStatusRequiresCapture:
		return payment.Authorised
	case sdk.PaymentIntentStatusSucceeded:
		// A refund leaves the status as it is.
		if intent.LatestCharge != nil && intent.LatestCharge.Refunded {
			return payment.Ended
		}
		return payment.Captured
	case sdk.PaymentIntentStatusCanceled, sdk.PaymentIntentStatusRequiresPaymentMethod:
		return payment.Ended
	}
	return payment.Pending
}

func sessionOf(s *sdk.CheckoutSession, err error) (*payment.Session, error) {
	if err != nil {
		return nil, err
	}
	session := &payment.Session{
		ID:        s.ID,
		URL:       s.URL,
		Stage:     payment.Pending,
		CreatedAt: time.Unix(s.Created, 0),
		ExpiresAt: time.Unix(s.ExpiresAt, 0),
	}
	if s.PaymentIntent != nil {
		session.PaymentID, session.Stage = s.PaymentIntent.ID, stageOf(s.PaymentIntent)
	}
	switch hasMoney := session.Stage == payment.Authorised || session.Stage == payment.Captured; {
	case s.Status == sdk.CheckoutSessionStatusOpen && !hasMoney:
		session.Stage = payment.Payable // after a declined card too
	case s.Status == sdk.CheckoutSessionStatusExpired && !hasMoney:
		session.Stage = payment.Ended
	}
	return session, nil
}

const holdKey = "brisk_hold"

// Open makes a checkout that only authorises.
func (s *Stripe) Open(ctx context.Context, o *payment.Order) (*payment.Session, error) {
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

func (s *Stripe) create(ctx context.Context, o *payment.Order, taxBehavior string) (*payment.Session, error) {
	metadata := map[string]string{
		holdKey:      o.HoldID,
		"brisk_sale": o.SaleID,
		"sku":        o.SKU,
		"quantity":   fmt.Sprint(o.Quantity),
	}
	params := &sdk.CheckoutSessionCreateParams{
		Mode: new("payment"), Metadata: metadata, ExpiresAt: new(o.ExpiresAt.Unix()),
		SuccessURL: new(o.ReturnURL + "?checkout={CHECKOUT_SESSION_ID}"), CancelURL: &o.CancelURL,
		LineItems: []*sdk.CheckoutSessionCreateLineItemParams{{Quantity: &o.Quantity,
			PriceData: &sdk.CheckoutSessionCreateLineItemPriceDataParams{
				Currency:    new(strings.ToLower(o.Currency)),
				UnitAmount:  &o.UnitAmount,
				ProductData: &sdk.CheckoutSessionCreateLineItemPriceDataProductDataParams{Name: &o.Name},
			}}},
		PaymentIntentData: &sdk.CheckoutSessionCreatePaymentIntentDataParams{
			CaptureMethod: new("manual"),
			Metadata:      metadata,
			Description:   new(fmt.Sprintf("%d × %s", o.Quantity, o.Name)),
		},
	}
	if o.HoldID != "" {
		params.ClientReferenceID = &o.HoldID
	}
	if o.AddsTax && taxBehavior != "" {
		params.LineItems[0].PriceData.TaxBehavior = &taxBehavior
	}
	if len(o.Countries) > 0 {
		params.ShippingAddressCollection = &sdk.CheckoutSessionCreateShippingAddressCollectionParams{
			AllowedCountries: sdk.StringSlice(o.Countries),
		}
	}
	if o.AddsTax {
		params.AutomaticTax = &sdk.CheckoutSessionCreateAutomaticTaxParams{Enabled: new(true)}
	}
	// Once it has its turn, the checkout is made and stored even if the shopper has gone.
	return sessionOf(call(ctx, s.creating, func() (*sdk.CheckoutSession, error) {
		return s.client.V1CheckoutSessions.Create(context.WithoutCancel(ctx), params)
	}))
}

// Session asks how a checkout stands.
func (s *Stripe) Session(ctx context.Context, id string) (*payment.Session, error) {
	params := &sdk.CheckoutSessionRetrieveParams{Expand: []*string{new("payment_intent.latest_charge")}}
	return sessionOf(call(ctx, s.reading, func() (*sdk.CheckoutSession, error) {
		return s.client.V1CheckoutSessions.Retrieve(ctx, id, params)
	}))
}

// Expire ends an open checkout. It fails for one that has just been paid.
func (s *Stripe) Expire(ctx context.Context, id string) (*payment.Session, error) {
	params := &sdk.CheckoutSessionExpireParams{Expand: []*string{new("payment_intent.latest_charge")}}
	return sessionOf(call(ctx, s.ending, func() (*sdk.CheckoutSession, error) {
		return s.client.V1CheckoutSessions.Expire(ctx, id, params)
	}))
}

// Completed returns the ids of the account's checkouts that were made since a time and are complete, as far as it got.
func (s *Stripe) Completed(ctx context.Context, since time.Time) (map[string]bool, error) {
	ids := map[string]bool{}
	for after, hasMore := (*string)(nil), true; hasMore; {
		params := &sdk.CheckoutSessionListParams{
			Status:       new("complete"),
			CreatedRange: &sdk.RangeQueryParams{GreaterThanOrEqual: since.Unix()},
		}
		params.Limit = new(int64(100))
		params.StartingAfter = after
		page, err := call(ctx, s.listing, func() (*sdk.V1List[*sdk.CheckoutSession], error) {
			list := s.client.V1CheckoutSessions.List(ctx, params)
			return list, list.Err()
		})
		if err != nil {
			return ids, err
		}
		for _, session := range page.Data() {
			ids[session.ID] = true
			after = &session.ID
		}
		hasMore = page.Meta().HasMore && len(page.Data()) > 0
	}
	return ids, nil
}
