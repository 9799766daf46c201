package sale

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/payment"
)

// MaxPurchases bounds those of one request, which are one transaction.
const MaxPurchases = 500

// Restored says what to reconcile in a sale that has come from a backup.
type Restored struct {
	Since  time.Time `json:"since" doc:"The sale has all that happened before this, and may lack what came after."`
	Advice string    `json:"advice" doc:"What to do, for a person."`
}

// restoredOf returns nil for a sale that has nothing to reconcile.
func restoredOf(state *ledger.Sale) *Restored {
	if !state.IsRestored() {
		return nil
	}
	since, total := state.RestoredFrom.UTC().Truncate(time.Second), state.Total()
	return &Restored{Since: since, Advice: fmt.Sprintf(
		"The sale was restored from a backup, and may lack the payments, entries and changes since %[1]s UTC. "+
			"It counts %[2]d sold and %[3]d held of %[4]d. To reconcile it, compare that with your payments, "+
			"and record those that it lacks (brisk sale record %[5]s FILE) "+
			"or take their units away (brisk sale restock %[5]s --add -N). "+
			"Then run: brisk sale resume %[5]s --reconciled",
		since.Format(time.DateTime), total.Sold, total.Held, total.Stock, state.ID)}
}

// hasRestored reports whether any sale waits to be reconciled.
func (s *Service) hasRestored() bool {
	for _, r := range *s.sales.Load() {
		if r.state.Load().IsRestored() {
			return true
		}
	}
	return false
}

// logRestored tells the operator once for each restore.
func (s *Service) logRestored(r *running) {
	state := r.state.Load()
	if state.IsRestored() && state.RestoredFrom != r.loggedRestore {
		s.logger.Error("a restored sale is paused until it is reconciled",
			"sale", r.id, "advice", restoredOf(state).Advice)
	}
	r.loggedRestore = state.RestoredFrom
}

// MarkReconciled takes the operator's word that a restored sale's counts are right, so that it can be resumed.
func (s *Service) MarkReconciled(ctx context.Context, id string) error {
	return s.operate(ctx, id, "reconciled", func(ctx context.Context, _ *running) error {
		return s.ledger.MarkReconciled(ctx, id)
	})
}

// Recording tells a restored sale of purchases.
type Recording struct {
	Purchases []ledger.Purchase `json:"purchases" nullable:"false" doc:"Those that the sale has already are passed over."`
}

// Recorded is the reply to a Recording.
type Recorded struct {
	Added int `json:"added"`
	Known int `json:"known" doc:"Payments that the sale had already."`
}

// Record adds to a restored sale the purchases that it lacks, all or none.
func (s *Service) Record(ctx context.Context, id string, request *Recording) (*Recorded, error) {
	if len(request.Purchases) == 0 || len(request.Purchases) > MaxPurchases {
		return nil, refusal.New(refusal.InvalidBody, "purchases takes 1 to %d at a time", MaxPurchases)
	}
	var added int
	err := s.operate(ctx, id, "told of lost purchases", func(ctx context.Context, r *running) (err error) {
		for i := range request.Purchases {
			if err := s.checkPurchase(ctx, r, &request.Purchases[i]); err != nil {
				return err
			}
		}
		added, err = s.ledger.Record(ctx, id, request.Purchases)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Recorded{Added: added, Known: len(request.Purchases) - added}, nil
}

// checkPurchase also fills in a quantity that can only be 1.
func (s *Service) checkPurchase(ctx context.Context, r *running, p *ledger.Purchase) error {
	rules := r.rules.Load()
	if rules.PerBuyer == 1 && p.Quantity == 0 {
		p.Quantity = 1
	}
	switch {
	case !guard.IsID(p.PaymentID):
		return errPaymentID
	case !isName(p.UserID) || p.HoldID != "" && !idSyntax.MatchString(p.HoldID):
		return refusal.New(refusal.InvalidBody, "payment %q: its user_id or hold_id is not an id", p.PaymentID)
	case p.Quantity < 0 || p.Quantity > rules.PerBuyer:
		return refusal.New(refusal.InvalidQuantity,
			"payment %q: quantity must be from 1 to %d, the sale's per_buyer", p.PaymentID, rules.PerBuyer)
	case rules.Payment == Stripe && !strings.HasPrefix(p.PaymentID, "pi_"):
		// Under any other id, the real payment would later pass for a second one, and be refunded.
		return refusal.New(refusal.InvalidBody,
			"payment %q: in a sale with Stripe, payment_id is the PaymentIntent's id, which begins with pi_", p.PaymentID)
	case p.HoldID == "":
		return nil
	}
	owner, err := s.stores.Ledger.SaleOf(ctx, p.HoldID)
	if owner != "" && owner != r.id {
		return refusal.New(refusal.InvalidBody, "payment %q: its hold is of sale %s", p.PaymentID, owner)
	}
	return err
}

// recordCaptured is all that becomes of a restored sale's checkout. Money that Stripe has captured proves a purchase.
// To capture, void or refund must wait until the sale's counts are right.
func (s *Service) recordCaptured(ctx context.Context, r *running, holdID string, session *payment.Session) error {
	if session.Stage != payment.Captured {
		return nil
	}
	_, err := s.ledger.Record(ctx, r.id, []ledger.Purchase{{PaymentID: session.PaymentID, HoldID: holdID}})
	return err
}
