package stripe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/sale/payment"
)

// keyRejection returns nil unless Stripe has refused the key for some resource.
func keyRejection(err error, resource string) error {
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return &payment.Rejection{
			Reason: "Stripe does not know stripe.secret_key, or it has expired; copy it again from the dashboard",
		}
	case http.StatusForbidden:
		return &payment.Rejection{
			Reason: fmt.Sprintf("stripe.secret_key may not write %s; allow that in Stripe's dashboard", resource),
		}
	}
	return nil
}

// CheckKey finds out whether the key may do all that a sale needs. It asks for changes to objects that do not exist,
// which Stripe answers with 401 or 403 for a key that may not make them.
func (s *Stripe) CheckKey(ctx context.Context) error {
	const session, intent = "cs_brisk_key_check", "pi_brisk_key_check"
	for _, probe := range []struct {
		resource string
		call     func() error
	}{
		{"Checkout Sessions", func() error { _, err := s.Expire(ctx, session); return err }},
		{"Payment Intents", func() error { _, err := s.Void(ctx, intent); return err }},
		{"Charges and Refunds", func() error { return s.Refund(ctx, intent) }},
	} {
		err := probe.call()
		if rejection := keyRejection(err, probe.resource); rejection != nil {
			return rejection
		}
		if err != nil && !errors.Is(err, payment.ErrUnknown) && statusOf(err) != http.StatusBadRequest {
			return err
		}
	}
	return nil
}

// Try has Stripe make a checkout, and ends it at once.
func (s *Stripe) Try(ctx context.Context, o *payment.Order) error {
	session, err := s.Open(ctx, o)
	if rejection := keyRejection(err, "Checkout Sessions"); rejection != nil {
		return rejection
	}
	if refused, is := errors.AsType[*Error](err); is && refused.Status == http.StatusBadRequest {
		return checkoutRejection(o, refused)
	}
	if err != nil {
		return err
	}
	// If this fails the checkout runs out by itself, and nobody has its address.
	_, _ = s.Expire(ctx, session.ID)
	return nil
}

func checkoutRejection(o *payment.Order, refused *Error) *payment.Rejection {
	// Of a country, Stripe names only the place in the list.
	for i, country := range o.Countries {
		if strings.HasSuffix(refused.Param, fmt.Sprintf("[allowed_countries][%d]", i)) {
			return &payment.Rejection{
				Reason: fmt.Sprintf("Stripe takes no addresses in %s; remove it from shipping_countries", country),
			}
		}
	}
	return &payment.Rejection{
		Reason: fmt.Sprintf("a checkout for %d × %q cannot be made: %v", o.Quantity, o.SKU, refused),
	}
}
