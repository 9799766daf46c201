package checkout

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
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
)

const (
	checkPaymentsEvery = 5 * time.Second
	maxSettling        = 16
)

// Run calls CheckPayments every few seconds, until the context ends.
func (s *Hosted) Run(ctx context.Context) {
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

// CheckPayments settles the checkouts that are paid, whether or not a webhook has said so, and ends those whose holds
// have ended.
func (s *Hosted) CheckPayments(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	slots := make(chan struct{}, maxSettling)
	for _, r := range s.Sales.All() {
		if r.State().OpenCheckouts == 0 {
			continue
		}
		due, err := s.dueCheckouts(ctx, r)
		s.noteFailure(r, err)
		for _, checkout := range due {
			slots <- struct{}{}
			work.Go(func() {
				defer func() { <-slots }()
				s.noteFailure(r, supervise.Catch(func() error { return s.settle(ctx, r, checkout, false) }))
			})
		}
	}
}

// dueCheckouts returns some, paid ones first, even with an error.
// One list stands in for a question about each open checkout.
func (s *Hosted) dueCheckouts(ctx context.Context, r *live.Sale) ([]ledger.Checkout, error) {
	if shop := shopOf(s.Sales, r.Rules().Payment); shop != nil {
		return shop.dueCheckouts(ctx, r)
	}
	now := s.Sales.Now()
	open, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{IsOpen: true})
	open = slices.DeleteFunc(open, func(c ledger.Checkout) bool { return s.pacer.isResting(c.ID, now) })
	if err != nil || len(open) == 0 {
		return nil, err
	}
	provider, err := s.providerOf(r)
	if err != nil {
		return nil, err
	}
	isPayable, err := s.heldHolds(ctx, r)
	if err != nil {
		return nil, err
	}
	isComplete, err := provider.Completed(ctx, open[0].CreatedAt.UTC())
	var paid, ended []ledger.Checkout
	for _, c := range open {
		if payable, isHeld := isPayable[c.HoldID]; isComplete[c.ID] || isHeld && !payable {
			paid = append(paid, c)
		} else if !payable || c.ExpiresAt <= order.TimeOf(now) {
			ended = append(ended, c)
		}
	}
	return append(paid, withinRate(ended, provider)...), err
}

// heldHolds says for each open hold whether it can be paid.
func (s *Hosted) heldHolds(ctx context.Context, r *live.Sale) (isPayable map[string]bool, _ error) {
	holds, err := s.Sales.Ledger.Holds(ctx, r.ID, ledger.HoldFilter{State: ledger.Held})
	isPayable = map[string]bool{}
	for _, hold := range holds {
		isPayable[hold.ID] = hold.IsPayable()
	}
	return isPayable, err
}

// withinRate returns the first checkouts. The rest wait, so that the next look for payments is not late.
func withinRate(checkouts []ledger.Checkout, provider payment.Provider) []ledger.Checkout {
	most := provider.Rate() * int(checkPaymentsEvery/time.Second) / 2
	return checkouts[:min(len(checkouts), most)]
}

// settleSoon leaves to CheckPayments what it cannot do while somebody waits.
func (s *Hosted) settleSoon(ctx context.Context, r *live.Sale, checkout ledger.Checkout, breaksRest bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providerTimeout)
	defer cancel()
	s.noteFailure(r, s.settle(ctx, r, checkout, breaksRest))
}

// settle takes a checkout as far as it can go now.
// It goes by what the provider and the ledger say, so it can stop anywhere and begin again.
func (s *Hosted) settle(ctx context.Context, r *live.Sale, checkout ledger.Checkout, breaksRest bool) error {
	return s.pacer.withHold(ctx, checkout.HoldID, func() error {
		if !breaksRest && s.pacer.isResting(checkout.ID, s.Sales.Now()) {
			return nil
		}
		open, err := s.Sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{ID: checkout.ID, IsOpen: true})
		if err != nil || len(open) == 0 {
			return err
		}
		stage, err := s.advanceCheckout(ctx, r, &checkout)
		checkout.IsSettled = err == nil && stage == payment.Ended
		if checkout.IsSettled {
			s.pacer.forget(checkout.ID)
			return s.Sales.Ledger.PutCheckout(context.WithoutCancel(ctx), r.ID, checkout)
		}
		// A hold that is running out cannot wait longer each time.
		hold, unread := s.Holds.Hold(ctx, checkout.HoldID, nil)
		isUrgent := unread == nil && hold.IsPayable()
		isStuck := stage != payment.Payable && !isUrgent && !errors.Is(err, payment.ErrBusy)
		s.pacer.rest(checkout.ID, s.Sales.Now(), isStuck)
		return err
	})
}

// paymentStep is the ledger's Authorise or Confirm.
type paymentStep func(context.Context, ledger.Key, string, ledger.Queues) (*ledger.Reservation, error)

// advanceCheckout returns Ended once nothing is left to do.
func (s *Hosted) advanceCheckout(ctx context.Context, r *live.Sale, checkout *ledger.Checkout) (payment.Stage, error) {
	if shop := shopOf(s.Sales, r.Rules().Payment); shop != nil {
		return shop.advanceCheckout(ctx, r, checkout)
	}
	provider, err := s.providerOf(r)
	if err != nil {
		return payment.Pending, err
	}
	key := ledger.Key{Sale: r.ID, Hold: checkout.HoldID, IsGivenBack: true}
	session, err := provider.Session(ctx, checkout.ID)
	if err == nil && r.State().IsRestored() {
		if session.Stage == payment.Captured {
			err = s.recordCaptured(ctx, r, checkout.HoldID, session.PaymentID)
		}
		return payment.Pending, err
	}
	if errors.Is(err, payment.ErrUnknown) && checkout.ExpiresAt <= order.TimeOf(s.Sales.Now()) {
		hold, unread := s.Holds.Hold(ctx, key.Hold, nil)
		if unread == nil && (hold.State != ledger.Held || hold.PaymentID == nil) {
			s.Sales.Logger.Warn("an expired checkout is given up, since it is another account's than the key's", "sale",
				r.ID, "checkout", checkout.ID)
			return payment.Ended, nil
		}
	}
	if err == nil && session.Stage == payment.Payable {
		var hold *ledger.Reservation
		hold, err = s.Holds.Hold(ctx, key.Hold, nil)
		if err == nil && !hold.IsPayable() {
			session, err = provider.Expire(ctx, checkout.ID)
		}
	}
	if err != nil {
		return payment.Pending, err
	}
	// tell reports whether the ledger has refused the payment for good.
	tell := func(step paymentStep) (isRefused bool, _ error) {
		_, err := s.Holds.onHold(ctx, key.Hold, func(r *live.Sale, _ ledger.Key) (*ledger.Reservation, error) {
			return step(ctx, key, session.PaymentID, s.Holds.queuesOf(ctx, r))
		})
		if code := refusal.CodeOf(err); code != "" && code != refusal.Unavailable {
			return true, nil
		}
		return false, err
	}
	stage := session.Stage
	isRefused := false
	if stage == payment.Authorised {
		isRefused, err = tell(s.Sales.Ledger.Authorise)
		if isRefused {
			stage, err = provider.Void(ctx, session.PaymentID)
		} else if err == nil {
			stage, err = provider.Capture(ctx, session.PaymentID)
		}
	}
	switch {
	case err != nil:
		return payment.Pending, err
	case stage == payment.Captured:
		isRefused, err = tell(s.Sales.Ledger.Confirm)
		if isRefused {
			err = provider.Refund(ctx, session.PaymentID)
		}
		return payment.Ended, err
	case stage == payment.Ended && session.PaymentID != "" && !isRefused:
		err = s.losePayment(ctx, key.Hold, session.PaymentID, false)
	}
	return stage, err
}

// losePayment undoes what the ledger has been told of a payment that is voided or refunded.
func (s *Hosted) losePayment(ctx context.Context, holdID, paymentID string, restock bool) error {
	hold, err := s.Holds.Hold(ctx, holdID, nil)
	switch {
	case err != nil || hold.PaymentID == nil || *hold.PaymentID != paymentID:
	case hold.State == ledger.Sold:
		_, err = s.Holds.Refund(ctx, holdID, &Refunding{Restock: restock})
	case hold.State == ledger.Held:
		_, err = s.Holds.Capture(ctx, holdID, &Capturing{PaymentID: paymentID, HasFailed: true})
	}
	return err
}

// noteFailure counts a failure, and logs one every few seconds.
func (s *Hosted) noteFailure(r *live.Sale, err error) {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, payment.ErrBusy) {
		return
	}
	s.pacer.failures.Add(1)
	if s.pacer.failureLog.Allow(s.Sales.Now(), 10*time.Second) {
		s.Sales.Logger.Error("a step with the payment provider has failed, and is tried again", "provider",
			r.Rules().Payment, "sale", r.ID, "error", err)
	}
}

// Failures counts the steps with the provider that have failed since the start.
func (s *Hosted) Failures() int64 { return s.pacer.failures.Load() }

// recordCaptured is all that becomes of a restored sale's checkout.
// Money that the provider has captured proves a purchase.
// To capture, void or refund must wait until the sale's counts are right.
func (s *Hosted) recordCaptured(ctx context.Context, r *live.Sale, holdID, paymentID string) error {
	_, err := s.Sales.Ledger.Record(ctx, r.ID, []ledger.Purchase{{PaymentID: paymentID, HoldID: holdID}})
	return err
}
