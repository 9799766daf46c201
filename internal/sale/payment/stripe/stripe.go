// Package stripe is the calls to Stripe Checkout, and its webhooks.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/stripe/stripe-go/v85"
	"golang.org/x/time/rate"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/payment"
)

// Stripe is one account.
type Stripe struct {
	client                                                   *sdk.Client
	creating, reading, listing, capturing, ending, refunding limits
	// lacksTaxDefault is set once Stripe has asked for a tax behavior.
	lacksTaxDefault atomic.Bool
}

// limits are an endpoint's and the account's.
type limits [2]*rate.Limiter

const requestTimeout = 20 * time.Second

// New returns nil without a key. Every call has an idempotency key of its own, since Stripe would replay even a
// failure. That is safe: a checkout is shown only once it is stored, and a payment is captured, voided or refunded only
// once.
func New(settings *config.Stripe) *Stripe {
	if settings.SecretKey == "" {
		return nil
	}
	backends := sdk.NewBackendsWithConfig(&sdk.BackendConfig{
		URL:               new(strings.TrimSuffix(settings.URL, "/")),
		HTTPClient:        &http.Client{Timeout: requestTimeout},
		MaxNetworkRetries: new(int64(0)),
		EnableTelemetry:   new(false),
		LeveledLogger:     &sdk.LeveledLogger{Level: sdk.LevelNull},
	})
	s := &Stripe{client: sdk.NewClient(settings.SecretKey, sdk.WithBackends(backends))}
	// Stripe gives a live account four times what it gives one endpoint, and a test account no more.
	account := newLimiter(4 * settings.Rate)
	if strings.Contains(settings.SecretKey, "_test_") {
		account = newLimiter(settings.Rate)
	}
	for _, endpoint := range []*limits{&s.creating, &s.reading, &s.listing, &s.capturing, &s.ending, &s.refunding} {
		*endpoint = limits{newLimiter(settings.Rate), account}
	}
	return s
}

func newLimiter(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), max(perSecond/10, 1))
}

// Error is Stripe's answer, without the parts that may tell of a buyer.
type Error struct {
	Status      int
	Code, Param string
	// Message is kept only of a request that has named no buyer.
	Message string
}

func (e *Error) Error() string {
	return strings.Join(strings.Fields(fmt.Sprint("Stripe answers ", e.Status, " ", e.Code, " ", e.Param, " ",
		e.Message)), " ")
}

// statusOf returns the status that Stripe has refused a call with, or 0.
func statusOf(err error) int {
	if refused, is := errors.AsType[*Error](err); is {
		return refused.Status
	}
	return 0
}

func call[T any](ctx context.Context, endpoint limits, request func() (T, error)) (reply T, err error) {
	if endpoint[0].Wait(ctx) != nil || endpoint[1].Wait(ctx) != nil {
		return reply, cmp.Or(ctx.Err(), payment.ErrBusy)
	}
	reply, err = request()
	if answer, is := errors.AsType[*sdk.Error](err); is {
		failure := &Error{Status: answer.HTTPStatusCode, Code: string(answer.Code), Param: answer.Param}
		// Of a wrong key, Stripe's message shows a part.
		if answer.HTTPStatusCode == http.StatusBadRequest && answer.Type == sdk.ErrorTypeInvalidRequest {
			failure.Message = answer.Msg
		}
		return reply, failure
	}
	if broken, is := errors.AsType[*url.Error](err); is {
		return reply, fmt.Errorf("there is no answer from Stripe: %w", broken.Err)
	}
	if err != nil {
		return reply, cmp.Or(ctx.Err(), errors.New("the answer from Stripe cannot be read"))
	}
	return reply, nil
}

func stageAfter(intent *sdk.PaymentIntent, err error) (payment.Stage, error) {
	if err != nil {
		return payment.Pending, err
	}
	return stageOf(intent), nil
}

// Capture takes an authorised payment's money. Where Stripe refuses that for good, it voids the payment.
func (s *Stripe) Capture(ctx context.Context, id string) (payment.Stage, error) {
	stage, err := stageAfter(call(ctx, s.capturing, func() (*sdk.PaymentIntent, error) {
		return s.client.V1PaymentIntents.Capture(ctx, id, nil)
	}))
	if refused, is := errors.AsType[*Error](err); is && (refused.Status == http.StatusPaymentRequired ||
		refused.Status == http.StatusBadRequest) && refused.Code != "rate_limit" {
		return s.Void(ctx, id)
	}
	return stage, err
}

// Void releases an authorised payment. It fails for one that is captured.
func (s *Stripe) Void(ctx context.Context, id string) (payment.Stage, error) {
	return stageAfter(call(ctx, s.ending, func() (*sdk.PaymentIntent, error) {
		return s.client.V1PaymentIntents.Cancel(ctx, id, nil)
	}))
}

// Refund gives all of a captured payment back, unless that has been done.
func (s *Stripe) Refund(ctx context.Context, id string) error {
	_, err := call(ctx, s.refunding, func() (*sdk.Refund, error) {
		return s.client.V1Refunds.Create(ctx, &sdk.RefundCreateParams{PaymentIntent: &id})
	})
	if refused, is := errors.AsType[*Error](err); is && refused.Code == string(sdk.ErrorCodeChargeAlreadyRefunded) {
		return nil
	}
	return err
}

// Is lets a 404 count as payment.ErrUnknown.
func (e *Error) Is(target error) bool {
	return target == payment.ErrUnknown && e.Status == http.StatusNotFound
}

// Rate implements payment.Provider.
func (s *Stripe) Rate() int { return int(s.ending[0].Limit()) }
