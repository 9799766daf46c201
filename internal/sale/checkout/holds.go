// Package checkout turns holds into purchases, through a shop's own checkout or a provider's hosted one.
//
// # The states of a payment
//
// A hosted checkout goes from payable through pending and authorised to captured, or at any point to ended. Brisk asks
// the provider only to authorise. It then tells the ledger, which stops the hold's clock or refuses the payment. Only
// after the ledger has said yes is the money captured, and after a no the payment is voided. If money is found to be
// captured that the ledger refuses, it is refunded.
//
// The invariant is that a shopper's money is kept if and only if the ledger has sold them the units. It holds because
// settle keeps no state of its own. Each time it reads what the provider and the ledger say, and takes the next step,
// and every step may be repeated. A checkout stays open in the ledger until nothing is left to do, so after a crash
// any server takes it up again. Webhooks and the shopper's return only make that happen sooner.
//
// The connected shop's checkout cannot authorise first. Type Shop says how the same is promised there.
package checkout

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Confirming tells of a payment for a hold.
type Confirming struct {
	PaymentID    string `json:"payment_id"`
	IsAuthorised bool   `json:"authorised,omitempty" doc:"The money is only authorised. After a 200, capture it and say how that went; after a 409, void it."`
}

// Capturing tells how the capture of an authorised payment went.
type Capturing struct {
	PaymentID string `json:"payment_id"`
	HasFailed bool   `json:"failed,omitempty"`
}

// Refunding tells of a refund.
type Refunding struct {
	Restock bool `json:"restock,omitempty" doc:"Put the units on sale again."`
}

// onHold runs work on a hold.
// Units that it frees go to the next in line, and a sell-out to the streams, before it returns.
func (s *Holds) onHold(
	ctx context.Context, id string, work func(*live.Sale, ledger.Key) (*ledger.Reservation, error),
) (_ *ledger.Reservation, err error) {
	saleID, err := s.Sales.Stores.Ledger.SaleOf(ctx, id)
	if err != nil {
		return nil, err
	}
	// The hold may be one that a backup lacks, and a shop refunds the payment for an unknown hold.
	if saleID == "" && s.Sales.HasRestored() {
		return nil, ledger.ErrRestored
	}
	r, err := s.saleOfHold(saleID)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	before := r.State().Total()
	hold, err := work(r, ledger.Key{Sale: saleID, Hold: id})
	after := r.State().Total()
	isLastHold := after.Held == 0 && before.Held > 0
	if after.Available > before.Available || isLastHold || after.IsSoldOut() != before.IsSoldOut() {
		s.Allocator.Step(context.WithoutCancel(ctx), r)
	}
	return hold, err
}

// saleOfHold takes what the ledger's SaleOf has returned.
func (s *Holds) saleOfHold(id string) (*live.Sale, error) {
	if id == "" {
		return nil, ledger.ErrUnknownHold
	}
	r, err := s.Sales.Find(id)
	if errors.Is(err, ledger.ErrUnknownSale) {
		return nil, ledger.ErrUnknownHold
	}
	return r, err
}

// Hold returns a hold, and claims it. token, unless it is nil, must be the one in the hold's checkout URL.
func (s *Holds) Hold(ctx context.Context, id string, token *string) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(r *live.Sale, key ledger.Key) (*ledger.Reservation, error) {
		if token != nil {
			if err := s.Sales.Policy().Shop.CheckCheckoutToken(id, *token); err != nil {
				return nil, err
			}
		}
		hold, err := s.Sales.Ledger.Fetch(ctx, key)
		// A checkout that saw an open hold would take money for it.
		if err == nil && hold.IsPayable() && r.State().IsRestored() {
			return nil, ledger.ErrRestored
		}
		return hold, err
	})
}

// ErrPaymentID is the refusal of a payment's id that is none.
var ErrPaymentID = refusal.New(refusal.InvalidBody, "payment_id takes the payment's id, as text of 1 to 256 bytes")

// Confirm takes a payment. It gets the hold's units, or a refusal that says to give the money back.
func (s *Holds) Confirm(ctx context.Context, id string, request *Confirming) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(r *live.Sale, key ledger.Key) (*ledger.Reservation, error) {
		if !guard.IsID(request.PaymentID) {
			return nil, ErrPaymentID
		}
		queues := s.queuesOf(ctx, r)
		if request.IsAuthorised {
			return s.Sales.Ledger.Authorise(ctx, key, request.PaymentID, queues)
		}
		return s.Sales.Ledger.Confirm(ctx, key, request.PaymentID, queues)
	})
}

// queuesOf gives a closed sale an empty queue, since nobody waits in it.
// It returns nil if the queue cannot be read, which only a late payment needs.
func (s *Holds) queuesOf(ctx context.Context, r *live.Sale) ledger.Queues {
	if r.State().IsClosed {
		return queue.NewState()
	}
	entries, err := s.Sales.Queue(ctx, r)
	if err == nil {
		err = s.Sales.Stores.Intake.Sync(ctx, r.State().QueueKey, "")
	}
	s.Sales.Failed(r, err)
	if err != nil {
		return nil
	}
	return entries
}

// Capture completes an authorised payment, or frees its units.
func (s *Holds) Capture(ctx context.Context, id string, request *Capturing) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *live.Sale, key ledger.Key) (*ledger.Reservation, error) {
		if !guard.IsID(request.PaymentID) {
			return nil, ErrPaymentID
		}
		return s.Sales.Ledger.Capture(ctx, key, request.PaymentID, request.HasFailed)
	})
}

// Release gives up a hold that is not paid.
func (s *Holds) Release(ctx context.Context, id string) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *live.Sale, key ledger.Key) (*ledger.Reservation, error) {
		return s.Sales.Ledger.Release(ctx, key)
	})
}

// Refund notes that a purchase's money has gone back.
func (s *Holds) Refund(ctx context.Context, id string, request *Refunding) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *live.Sale, key ledger.Key) (*ledger.Reservation, error) {
		return s.Sales.Ledger.Refund(ctx, key, request.Restock)
	})
}

// List lists a sale's holds, live from the ledger.
func (s *Holds) List(ctx context.Context, id string, filter ledger.HoldFilter) ([]*ledger.Reservation, error) {
	holds, err := s.Sales.Ledger.Holds(ctx, id, filter)
	return holds, s.explainUnreadable(id, err)
}

// RefusedPayments lists a sale's payments that got no unit.
func (s *Holds) RefusedPayments(ctx context.Context, id string, after int64, limit int) ([]ledger.Payment, error) {
	payments, err := s.Sales.Ledger.RefusedPayments(ctx, id, after, limit)
	return payments, s.explainUnreadable(id, err)
}

// explainUnreadable words the failure of a report. Reports are tried even on an unreadable sale, to save what can be.
func (s *Holds) explainUnreadable(id string, err error) error {
	if refused := s.Sales.CheckReadable(id); err != nil && refused != nil {
		return refused
	}
	return err
}

// Holds takes what a checkout says of a hold.
type Holds struct {
	Sales     *live.Sales
	Allocator *allocator.Allocator
}
