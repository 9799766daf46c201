package operator

import (
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// MaxPurchases bounds those of one request, which are one transaction.
const MaxPurchases = 500

// MarkReconciled takes the operator's word that a restored sale's counts are right, so that it can be resumed.
func (s *Service) MarkReconciled(ctx context.Context, id string) error {
	return s.operate(ctx, id, "reconciled", func(ctx context.Context, _ *live.Sale) error {
		return s.Sales.Ledger.MarkReconciled(ctx, id)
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
	err := s.operate(ctx, id, "told of lost purchases", func(ctx context.Context, r *live.Sale) (err error) {
		for i := range request.Purchases {
			if err := s.checkPurchase(ctx, r, &request.Purchases[i]); err != nil {
				return err
			}
		}
		added, err = s.Sales.Ledger.Record(ctx, id, request.Purchases)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Recorded{Added: added, Known: len(request.Purchases) - added}, nil
}

// checkPurchase also fills in a quantity that can only be 1.
func (s *Service) checkPurchase(ctx context.Context, r *live.Sale, p *ledger.Purchase) error {
	rules := r.Rules()
	if rules.PerBuyer == 1 && p.Quantity == 0 {
		p.Quantity = 1
	}
	switch {
	case !guard.IsID(p.PaymentID):
		return checkout.ErrPaymentID
	case !rule.IsName(p.UserID) || p.HoldID != "" && !rule.IDSyntax.MatchString(p.HoldID):
		return refusal.New(refusal.InvalidBody, "payment %q: its user_id or hold_id is not an id", p.PaymentID)
	case p.Quantity < 0 || p.Quantity > rules.PerBuyer:
		return refusal.New(refusal.InvalidQuantity,
			"payment %q: quantity must be from 1 to %d, the sale's per_buyer", p.PaymentID, rules.PerBuyer)
	}
	if err := rules.CheckPaymentID(p.PaymentID); err != nil || p.HoldID == "" {
		return err
	}
	owner, err := s.Sales.Stores.Ledger.SaleOf(ctx, p.HoldID)
	if owner != "" && owner != r.ID {
		return refusal.New(refusal.InvalidBody, "payment %q: its hold is of sale %s", p.PaymentID, owner)
	}
	return err
}
