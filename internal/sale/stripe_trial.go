package sale

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/payment"
)

// trialTimeout bounds all the calls of one trial.
const trialTimeout = 20 * time.Second

// trialURL stands for the addresses that a checkout leads back to. Nobody follows a trial's.
const trialURL = "https://example.com/"

// extremeOrders returns the smallest and the largest checkout that a sale can lead to, or one if they are the same.
func (r *Rules) extremeOrders(saleID string) ([]*payment.Order, error) {
	if r.Payment != Stripe {
		return nil, nil
	}
	orders := make([]*payment.Order, len(r.Items))
	for i := range r.Items {
		order, err := r.stripeOrder(saleID, i, 1)
		if err != nil {
			return nil, err
		}
		order.ReturnURL, order.CancelURL = trialURL, cmp.Or(r.RoomURL, trialURL)
		orders[i] = order
	}
	byPrice := func(a, b *payment.Order) int { return cmp.Compare(a.UnitAmount, b.UnitAmount) }
	smallest, largest := slices.MinFunc(orders, byPrice), *slices.MaxFunc(orders, byPrice)
	largest.Quantity = int64(r.PerBuyer)
	if largest.UnitAmount*largest.Quantity == smallest.UnitAmount {
		return []*payment.Order{smallest}, nil
	}
	return []*payment.Order{smallest, &largest}, nil
}

// TryCheckouts has Stripe make the smallest and the largest checkout of a sale, and ends them at once.
// What Stripe refuses is a *payment.Rejection.
func (r *Rules) TryCheckouts(ctx context.Context, stripe *payment.Stripe, saleID string, now time.Time) error {
	orders, err := r.extremeOrders(saleID)
	if err != nil {
		return err
	}
	for _, order := range orders {
		order.ExpiresAt = now.Add(shortestCheckout)
		if err := stripe.Try(ctx, order); err != nil {
			return err
		}
	}
	return nil
}

// tryStripe refuses rules that Stripe would refuse a winner. It must not run under a lock, since Stripe may be slow.
func (s *Service) tryStripe(ctx context.Context, id string, rules *Rules) error {
	stripe := s.policy.Load().stripe
	if rules.Payment != Stripe || stripe == nil || s.hasSameCheckouts(id, rules) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	err := stripe.CheckKey(ctx)
	if err == nil {
		err = rules.TryCheckouts(ctx, stripe, id, s.now())
	}
	if rejection, is := errors.AsType[*payment.Rejection](err); is {
		return refusal.New(refusal.InvalidRules, "%v", rejection)
	}
	if err != nil {
		return refusal.After(5*time.Second, refusal.Unavailable,
			"nothing is changed, since the rules cannot be tried at Stripe just now (%v); try again shortly", err)
	}
	return nil
}

// hasSameCheckouts reports whether new rules leave a sale's checkouts as they are. Such a change, as of its rate, must
// work while Stripe is down.
func (s *Service) hasSameCheckouts(id string, rules *Rules) bool {
	r, err := s.findFresh(id)
	if err != nil {
		return false
	}
	// ParseRules has refused the prices that would fail here.
	before, _ := r.rules.Load().extremeOrders(id)
	after, _ := rules.extremeOrders(id)
	return reflect.DeepEqual(before, after)
}
