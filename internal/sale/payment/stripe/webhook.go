package stripe

import (
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	sdk "github.com/stripe/stripe-go/v85"

	"github.com/brisk/brisk/internal/sale/payment"
)

// IsSigned reports whether one of the secrets has signed a webhook, within the last five minutes.
func IsSigned(body []byte, signature string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return sdk.ValidatePayload(body, signature, secret, sdk.WithTolerance(5*time.Minute)) == nil
	})
}

// ReadEvent returns nil for any other. It reads only what all versions of Stripe's API share.
func ReadEvent(body []byte) *payment.Event {
	var event struct {
		Type string
		Data struct {
			Object struct {
				ID        string
				Created   int64
				ExpiresAt int64 `json:"expires_at"`
				Metadata  map[string]string
				Payment   string `json:"payment_intent"`
				Refunded  bool
			}
		}
	}
	switch err, o := json.Unmarshal(body, &event), &event.Data.Object; {
	case err != nil || o.Metadata[holdKey] == "" || o.ID == "":
	case strings.HasPrefix(event.Type, "checkout.session."):
		return &payment.Event{
			HoldID:  o.Metadata[holdKey],
			Session: &payment.Session{ID: o.ID, CreatedAt: time.Unix(o.Created, 0), ExpiresAt: time.Unix(o.ExpiresAt, 0)},
		}
	case event.Type == "charge.refunded" && o.Refunded && o.Payment != "":
		return &payment.Event{HoldID: o.Metadata[holdKey], RefundedPayment: o.Payment}
	}
	return nil
}
