package sale

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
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

// onHold runs work on a hold. Units that it frees go to the next in line, and a sell-out to the streams, before it returns.
func (s *Service) onHold(ctx context.Context, id string, work func(*running, ledger.Key) (*ledger.Reservation, error)) (_ *ledger.Reservation, err error) {
	saleID, err := s.stores.Ledger.SaleOf(ctx, id)
	if err != nil {
		return nil, err
	}
	// The hold may be one that a backup lacks, and a shop refunds the payment for an unknown hold.
	if saleID == "" && s.hasRestored() {
		return nil, ledger.ErrRestored
	}
	r, err := s.saleOfHold(saleID)
	if err != nil {
		return nil, err
	}
	defer s.record(r, &err)
	before := r.state.Load().Total()
	hold, err := work(r, ledger.Key{Sale: saleID, Hold: id})
	if after := r.state.Load().Total(); after.Available > before.Available || after.Held == 0 && before.Held > 0 || after.IsSoldOut() != before.IsSoldOut() {
		s.step(context.WithoutCancel(ctx), r)
	}
	return hold, err
}

// saleOfHold takes what the ledger's SaleOf has returned.
func (s *Service) saleOfHold(id string) (*running, error) {
	if id == "" {
		return nil, ledger.ErrUnknownHold
	}
	r, err := s.find(id)
	if errors.Is(err, ledger.ErrUnknownSale) {
		return nil, ledger.ErrUnknownHold
	}
	return r, err
}

// Hold returns a hold, and claims it. token, unless it is nil, must be the one in the hold's checkout URL.
func (s *Service) Hold(ctx context.Context, id string, token *string) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(r *running, key ledger.Key) (*ledger.Reservation, error) {
		if token != nil {
			if err := s.policy.Load().shop.CheckCheckoutToken(id, *token); err != nil {
				return nil, err
			}
		}
		hold, err := s.ledger.Fetch(ctx, key)
		// A checkout that saw an open hold would take money for it.
		if err == nil && hold.IsPayable() && r.state.Load().IsRestored() {
			return nil, ledger.ErrRestored
		}
		return hold, err
	})
}

var errPaymentID = refusal.New(refusal.InvalidBody, "payment_id takes the payment's id, as text of 1 to 256 bytes")

// Confirm takes a payment. It gets the hold's units, or a refusal that says to give the money back.
func (s *Service) Confirm(ctx context.Context, id string, request *Confirming) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(r *running, key ledger.Key) (*ledger.Reservation, error) {
		if !guard.IsID(request.PaymentID) {
			return nil, errPaymentID
		}
		lines := s.linesOf(ctx, r)
		if request.IsAuthorised {
			return s.ledger.Authorise(ctx, key, request.PaymentID, lines)
		}
		return s.ledger.Confirm(ctx, key, request.PaymentID, lines)
	})
}

// linesOf gives a closed sale an empty book, since nobody waits in it. It returns nil if the line cannot be read, which only a late payment needs.
func (s *Service) linesOf(ctx context.Context, r *running) ledger.Queues {
	if r.state.Load().IsClosed {
		return queue.NewState()
	}
	book, err := s.book(ctx, r)
	if err == nil {
		err = s.stores.Intake.Sync(ctx, r.state.Load().QueueKey, "")
	}
	if s.failed(r, err); err != nil {
		return nil
	}
	return book
}

// Capture completes an authorised payment, or frees its units.
func (s *Service) Capture(ctx context.Context, id string, request *Capturing) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *running, key ledger.Key) (*ledger.Reservation, error) {
		if !guard.IsID(request.PaymentID) {
			return nil, errPaymentID
		}
		return s.ledger.Capture(ctx, key, request.PaymentID, request.HasFailed)
	})
}

// Release gives up a hold that is not paid.
func (s *Service) Release(ctx context.Context, id string) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *running, key ledger.Key) (*ledger.Reservation, error) { return s.ledger.Release(ctx, key) })
}

// Refund notes that a purchase's money has gone back.
func (s *Service) Refund(ctx context.Context, id string, request *Refunding) (*ledger.Reservation, error) {
	return s.onHold(ctx, id, func(_ *running, key ledger.Key) (*ledger.Reservation, error) {
		return s.ledger.Refund(ctx, key, request.Restock)
	})
}

// Holds lists a sale's holds, live from the ledger.
func (s *Service) Holds(ctx context.Context, id string, filter ledger.HoldFilter) ([]*ledger.Reservation, error) {
	holds, err := s.ledger.Holds(ctx, id, filter)
	return holds, s.explainUnreadable(id, err)
}

// RefusedPayments lists a sale's payments that got no unit.
func (s *Service) RefusedPayments(ctx context.Context, id string, after int64, limit int) ([]ledger.Payment, error) {
	payments, err := s.ledger.RefusedPayments(ctx, id, after, limit)
	return payments, s.explainUnreadable(id, err)
}

// explainUnreadable words the failure of a report. Reports are tried even on an unreadable sale, to save what can be.
func (s *Service) explainUnreadable(id string, err error) error {
	if refused := s.unreadable.check(id); err != nil && refused != nil {
		return refused
	}
	return err
}
