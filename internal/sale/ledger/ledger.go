package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

const (
	// heartbeatMs is how often SeenAt is written while holds are open.
	heartbeatMs = 1000
	// A longer gap than downtimeMs means that the server was down, or that its clock has jumped.
	downtimeMs = 5000
)

// Refusals of an id.
var (
	ErrUnknownSale = refusal.New(refusal.UnknownSale, "there is no such sale; check its id")
	ErrUnknownHold = refusal.New(refusal.UnknownHold, "there is no such hold; check its id")
)

// Ledger applies the rules to a store.
type Ledger struct {
	Store Store
	// OnChange, if not nil, gets a sale once a change to it is durable. Calls may overtake each other.
	OnChange func(*Sale)
}

// change is one transaction. A store's first error is kept, and fails it as a whole.
type change struct {
	tx      Tx
	sale    *Sale
	now     order.Time
	isDirty bool
	// isUndecided is set for a late payment that cannot be judged now.
	isUndecided bool
	isGivenBack bool
	// passedOver counts the entries that have wanted more units than were unsold.
	passedOver int
	err        error
}

func (c *change) try(err error) {
	if c.err == nil {
		c.err = err
	}
}

// lostTime is what open holds are owed, for a pause or for a gap in the heartbeat.
func (s *Sale) lostTime(now order.Time) order.Time {
	if gap := now - s.SeenAt; s.IsPaused || gap > downtimeMs || gap < -downtimeMs {
		return gap
	}
	return 0
}

// catchUp gives open holds the time that they are owed. A pause is paid for when it ends.
func (c *change) catchUp() {
	if c.sale.IsPaused {
		return
	}
	if gap := c.now - c.sale.SeenAt; c.sale.Total().Held > 0 && (gap >= heartbeatMs || gap < 0) {
		c.postpone()
	}
	c.sale.SeenAt = c.now
}

// holdTime returns the present by the clock of the holds' deadlines, which stands still during a pause.
func (c *change) holdTime() order.Time { return c.now - c.sale.lostTime(c.now) }

func (c *change) postpone() {
	if lost := c.sale.lostTime(c.now); lost != 0 {
		c.try(c.tx.Postpone(int64(lost)))
	}
	c.sale.SeenAt = c.now
	c.isDirty = true
}

// undoing is a refusal that also undoes what the work has done before it.
type undoing struct{ error }

// update runs work on a sale. What work has done before it refuses is kept, as a refused payment must be.
func (l *Ledger) update(ctx context.Context, id string, work func(*change) error) error {
	var c *change
	var refused error
	err := l.Store.Update(ctx, id, func(tx Tx) error {
		sale, err := saleIn(tx)
		if err != nil {
			return err
		}
		c = &change{tx: tx, sale: sale, now: tx.Now()}
		before := slices.Clone(sale.Items)
		total := sale.Total()
		c.catchUp()
		refused = work(c)
		if refused != nil && refusal.CodeOf(refused) == "" {
			return refused
		}
		if !slices.Equal(before, sale.Items) {
			// A clock that is set back must not make the sale look old enough to erase.
			sale.ChangedAt = max(sale.ChangedAt, c.now)
			c.isDirty = true
		}
		if after := sale.Total(); after.IsSoldOut() && !total.IsSoldOut() {
			c.notify(outbox.SaleSoldOut, map[string]any{"sale_id": id, "sold": after.Sold})
		}
		if c.isDirty {
			sale.Version++
			c.try(tx.PutSale(sale))
		}
		return c.err
	})
	if undone, is := errors.AsType[undoing](err); is {
		return undone.error
	}
	if err != nil {
		return err
	}
	if c.isDirty && l.OnChange != nil {
		l.OnChange(c.sale)
	}
	return refused
}

func saleIn(tx Tx) (*Sale, error) {
	sale, err := tx.Sale()
	if sale == nil && err == nil {
		return nil, ErrUnknownSale
	}
	return sale, err
}

func (l *Ledger) view(ctx context.Context, id string, work func(Tx, *Sale) error) error {
	return l.Store.View(ctx, id, func(tx Tx) error {
		sale, err := saleIn(tx)
		if err != nil {
			return err
		}
		return work(tx, sale)
	})
}

func (c *change) notify(kind string, data any) {
	if !c.sale.Terms.IsPractice {
		c.try(c.tx.AddMessage(outbox.Webhook(kind, c.sale.ID, c.now, data)))
	}
}

// counter returns the one that has a hold's units.
func (c *change) counter(hold *Hold) *int {
	switch item := &c.sale.Items[hold.Item]; {
	case hold.State == Held:
		return &item.Held
	case hold.State == Sold, hold.State == Refunded && !hold.IsRestocked:
		return &item.Sold
	default:
		return &item.Available
	}
}

// move is the only way in which a hold's state and the counters change, so they change together.
func (c *change) move(hold *Hold, to State) {
	*c.counter(hold) -= hold.Quantity
	hold.State = to
	*c.counter(hold) += hold.Quantity
	c.try(c.tx.PutHold(hold))
}
