package ledger

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
)

// Key names one hold of a sale, by its id or else by its user.
type Key struct {
	Sale, Hold, User string
	// IsGivenBack is set where the caller will void or refund a payment that is refused, so that the shop need not.
	IsGivenBack bool
}

func (k Key) find(tx Tx) (*Hold, error) {
	if k.Hold == "" && k.User == "" {
		return nil, ErrUnknownHold
	}
	found, err := tx.Holds(HoldFilter{ID: k.Hold, User: k.User, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrUnknownHold
	}
	return &found[0], nil
}

func (s *Sale) isDue(hold *Hold, now order.Time) bool {
	return hold.canLapse() && hold.LapsesAt+s.lostTime(now) <= now
}

// onHold runs work on a hold, which has expired by then if it is due, and returns the hold as it is afterwards.
func (l *Ledger) onHold(
	ctx context.Context, key Key, work func(*change, *Hold) error,
) (reservation *Reservation, _ error) {
	err := l.update(ctx, key.Sale, func(c *change) error {
		hold, err := key.find(c.tx)
		if err != nil {
			return err
		}
		if c.sale.isDue(hold, c.now) {
			c.expire(hold)
		}
		err = work(c, hold)
		reservation = c.sale.reservation(hold, c.now)
		return err
	})
	if err != nil {
		return nil, err
	}
	return reservation, nil
}

// Fetch returns a hold, and claims it.
func (l *Ledger) Fetch(ctx context.Context, key Key) (reservation *Reservation, _ error) {
	// Most fetches change nothing, and need not wait for the writer.
	err := l.view(ctx, key.Sale, func(tx Tx, sale *Sale) error {
		hold, err := key.find(tx)
		if now := tx.Now(); err == nil && !hold.needsClaim() && !sale.isDue(hold, now) {
			reservation = sale.reservation(hold, now)
		}
		return err
	})
	if reservation != nil || err != nil {
		return reservation, err
	}
	return l.onHold(ctx, key, func(c *change, hold *Hold) error {
		if hold.needsClaim() {
			c.claim(hold)
		}
		return nil
	})
}

func (c *change) claim(hold *Hold) {
	// A page that nobody looks at claims too, so the shopper keeps the time that their mail gives them.
	// One who comes at the end of that gets the whole time to pay.
	if hold.IsMailed {
		now := c.holdTime()
		promised := min(hold.ExpiresAt, now+c.sale.Terms.mailClaim())
		hold.ExpiresAt = max(promised, now+order.Time(c.sale.Terms.HoldMs))
	}
	hold.LapsesAt = hold.ExpiresAt
	hold.IsUnclaimed = false
	c.move(hold, Held)
}

// Release gives up a hold that is not paid.
func (l *Ledger) Release(ctx context.Context, key Key) (*Reservation, error) {
	return l.onHold(ctx, key, func(c *change, hold *Hold) error {
		if hold.PaymentID != "" {
			return refusal.New(refusal.AlreadyPaid, "the hold is paid, so it cannot be released; "+
				"refund it or, if the payment is only authorised, send a capture with failed")
		}
		if hold.State == Held {
			hold.ExpiresAt += c.sale.lostTime(c.now)
			c.move(hold, Released)
		}
		return nil
	})
}

// Supersede lets the account of an expired hold have another. No payment can buy the expired one from then on, so the
// account never gets the units of both. It reports whether the account is now free to have a hold.
func (l *Ledger) Supersede(ctx context.Context, key Key) (isFree bool, _ error) {
	hold, err := l.onHold(ctx, key, func(c *change, hold *Hold) error {
		if hold.State != Expired {
			return nil
		}
		hold.IsSuperseded = true
		return c.tx.PutHold(hold)
	})
	if errors.Is(err, ErrUnknownHold) {
		return true, nil
	}
	return err == nil && hold.State == Expired, err
}

// Holds lists a sale's holds, and claims none.
func (l *Ledger) Holds(ctx context.Context, id string, filter HoldFilter) (reservations []*Reservation, _ error) {
	err := l.view(ctx, id, func(tx Tx, sale *Sale) error {
		holds, err := tx.Holds(filter)
		now := tx.Now()
		reservations = make([]*Reservation, len(holds))
		for i := range holds {
			reservations[i] = sale.reservation(&holds[i], now)
		}
		return err
	})
	return reservations, err
}

// HasBought reports whether a user has a sold hold. It reads only the holds, so it serves even if the rest is damaged.
func (l *Ledger) HasBought(ctx context.Context, id, user string) (hasBought bool, _ error) {
	err := l.Store.View(ctx, id, func(tx Tx) error {
		holds, err := tx.Holds(HoldFilter{User: user, State: Sold, Limit: 1})
		hasBought = len(holds) > 0
		return err
	})
	return hasBought, err
}
