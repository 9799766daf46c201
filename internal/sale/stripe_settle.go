package sale

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/payment"
)

const (
	checkPaymentsEvery = 5 * time.Second
	settlers           = 16
)

func (s *Service) runPayments(ctx context.Context) {
	ticker := time.NewTicker(checkPaymentsEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		s.CheckPayments(ctx)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// CheckPayments settles the checkouts that are paid, whether or not a webhook has said so, and ends those whose holds have ended.
func (s *Service) CheckPayments(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	slots := make(chan struct{}, settlers)
	for _, r := range s.all() {
		if r.state.Load().OpenCheckouts == 0 {
			continue
		}
		due, err := s.dueCheckouts(ctx, r)
		s.stripeFailed(r, err)
		for _, checkout := range due {
			slots <- struct{}{}
			work.Go(func() {
				defer func() { <-slots }()
				s.stripeFailed(r, supervise.Catch(func() error { return s.settle(ctx, r, checkout, false) }))
			})
		}
	}
}

// dueCheckouts returns some, paid ones first, even with an error. One list stands in for a question about each open checkout.
func (s *Service) dueCheckouts(ctx context.Context, r *running) ([]ledger.Checkout, error) {
	policy, now := s.policy.Load(), s.now()
	open, err := s.ledger.Checkouts(ctx, r.id, ledger.CheckoutFilter{IsOpen: true})
	if open = slices.DeleteFunc(open, func(c ledger.Checkout) bool { return s.cashier.isResting(c.ID, now) }); err != nil || len(open) == 0 {
		return nil, err
	} else if policy.stripe == nil {
		return nil, errNoKey
	}
	holds, err := s.ledger.Holds(ctx, r.id, ledger.HoldFilter{State: ledger.Held})
	if err != nil {
		return nil, err
	}
	isPayable := map[string]bool{}
	for _, hold := range holds {
		isPayable[hold.ID] = hold.IsPayable()
	}
	isComplete, err := policy.stripe.Completed(ctx, open[0].CreatedAt.UTC())
	var paid, ended []ledger.Checkout
	for _, c := range open {
		if payable, isHeld := isPayable[c.HoldID]; isComplete[c.ID] || isHeld && !payable {
			paid = append(paid, c)
		} else if !payable || c.ExpiresAt <= order.TimeOf(now) {
			ended = append(ended, c)
		}
	}
	// The rest waits, so that the next look for payments is not late.
	return append(paid, ended[:min(len(ended), policy.Stripe.Rate*int(checkPaymentsEvery/time.Second)/2)]...), err
}

// settleSoon leaves to CheckPayments what it cannot do while somebody waits.
func (s *Service) settleSoon(ctx context.Context, r *running, checkout ledger.Checkout, breaksRest bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	s.stripeFailed(r, s.settle(ctx, r, checkout, breaksRest))
}

// settle takes a checkout as far as it can go now. It goes by what Stripe and the ledger say, so it can stop anywhere and begin again.
func (s *Service) settle(ctx context.Context, r *running, checkout ledger.Checkout, breaksRest bool) error {
	return s.cashier.withHold(ctx, checkout.HoldID, func() error {
		if !breaksRest && s.cashier.isResting(checkout.ID, s.now()) {
			return nil
		}
		if open, err := s.ledger.Checkouts(ctx, r.id, ledger.CheckoutFilter{ID: checkout.ID, IsOpen: true}); err != nil || len(open) == 0 {
			return err
		}
		stage, err := s.advanceCheckout(ctx, r, &checkout)
		if checkout.IsSettled = err == nil && stage == payment.Ended; checkout.IsSettled {
			s.cashier.forget(checkout.ID)
			return s.ledger.PutCheckout(context.WithoutCancel(ctx), r.id, checkout)
		}
		// A hold that is running out cannot wait longer each time.
		hold, unread := s.Hold(ctx, checkout.HoldID, nil)
		isUrgent := unread == nil && hold.IsPayable()
		s.cashier.rest(checkout.ID, s.now(), stage != payment.Payable && !isUrgent && !errors.Is(err, payment.ErrBusy))
		return err
	})
}

// advanceCheckout returns Ended once nothing is left to do.
func (s *Service) advanceCheckout(ctx context.Context, r *running, checkout *ledger.Checkout) (payment.Stage, error) {
	stripe, key := s.policy.Load().stripe, ledger.Key{Sale: r.id, Hold: checkout.HoldID, IsGivenBack: true}
	if stripe == nil {
		return payment.Pending, errNoKey
	}
	session, err := stripe.Session(ctx, checkout.ID)
	if err == nil && r.state.Load().IsRestored() {
		return payment.Pending, s.recordCaptured(ctx, r, checkout.HoldID, session)
	}
	if payment.IsUnknown(err) && checkout.ExpiresAt <= order.TimeOf(s.now()) {
		if hold, unread := s.Hold(ctx, key.Hold, nil); unread == nil && (hold.State != ledger.Held || hold.PaymentID == nil) {
			s.logger.Warn("an expired checkout is given up, since it is another Stripe account's than the key's", "sale", r.id, "checkout", checkout.ID)
			return payment.Ended, nil
		}
	}
	if err == nil && session.Stage == payment.Payable {
		var hold *ledger.Reservation
		if hold, err = s.Hold(ctx, key.Hold, nil); err == nil && !hold.IsPayable() {
			session, err = stripe.Expire(ctx, checkout.ID)
		}
	}
	if err != nil {
		return payment.Pending, err
	}
	// tell reports whether the ledger has refused the payment for good.
	tell := func(step func(context.Context, ledger.Key, string, ledger.Queues) (*ledger.Reservation, error)) (isRefused bool, _ error) {
		_, err := s.onHold(ctx, key.Hold, func(r *running, _ ledger.Key) (*ledger.Reservation, error) {
			return step(ctx, key, session.PaymentID, s.linesOf(ctx, r))
		})
		if code := refusal.CodeOf(err); code != "" && code != refusal.Unavailable {
			return true, nil
		}
		return false, err
	}
	stage, isRefused := session.Stage, false
	if stage == payment.Authorised {
		if isRefused, err = tell(s.ledger.Authorise); isRefused {
			stage, err = stripe.Void(ctx, session.PaymentID)
		} else if err == nil {
			stage, err = stripe.Capture(ctx, session.PaymentID)
		}
	}
	switch {
	case err != nil:
		return payment.Pending, err
	case stage == payment.Captured:
		if isRefused, err = tell(s.ledger.Confirm); isRefused {
			err = stripe.Refund(ctx, session.PaymentID)
		}
		return payment.Ended, err
	case stage == payment.Ended && session.PaymentID != "" && !isRefused:
		err = s.losePayment(ctx, key.Hold, session.PaymentID)
	}
	return stage, err
}

// losePayment undoes what the ledger has been told of a payment that is voided or refunded.
func (s *Service) losePayment(ctx context.Context, holdID, paymentID string) error {
	hold, err := s.Hold(ctx, holdID, nil)
	switch {
	case err != nil || hold.PaymentID == nil || *hold.PaymentID != paymentID:
	case hold.State == ledger.Sold:
		_, err = s.Refund(ctx, holdID, &Refunding{})
	case hold.State == ledger.Held:
		_, err = s.Capture(ctx, holdID, &Capturing{PaymentID: paymentID, HasFailed: true})
	}
	return err
}

// stripeFailed counts a failure, and logs one every few seconds.
func (s *Service) stripeFailed(r *running, err error) {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, payment.ErrBusy) {
		return
	}
	s.cashier.failures.Add(1)
	if period := s.now().Unix() / 10; s.cashier.loggedIn.Swap(period) != period {
		s.logger.Error("a step with Stripe has failed, and is tried again", "sale", r.id, "error", err)
	}
}

// StripeFailures counts the steps with Stripe that have failed since the start.
func (s *Service) StripeFailures() int64 { return s.cashier.failures.Load() }
