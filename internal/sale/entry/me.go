package entry

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Standing is a shopper's state.
type Standing string

// The standings. The last two are also a sale's states.
const (
	Registered Standing = "registered"
	Waiting    Standing = "waiting"
	Standby    Standing = "standby"
	Holding    Standing = "holding"
	Purchased  Standing = "purchased"
	Expired    Standing = "expired"
	Released   Standing = "released"
	MissedOut           = Standing(live.SoldOut)
	ClosedOut           = Standing(live.Closed)
)

var standings = map[ledger.State]Standing{
	ledger.Held:     Holding,
	ledger.Sold:     Purchased,
	ledger.Refunded: Released,
	ledger.Released: Released,
	ledger.Expired:  Expired,
}

// Me is how one shopper stands.
type Me struct {
	EntryID          string   `json:"entry_id"`
	Receipt          string   `json:"receipt" doc:"The server's signed word that it has taken the entry."`
	State            Standing `json:"state" enum:"registered,waiting,standby,holding,purchased,expired,released,sold_out,closed"`
	SKU              string   `json:"sku"`
	Quantity         int      `json:"quantity" doc:"As asked for. A hold may have fewer."`
	Position         *int     `json:"position" doc:"From 1. Null before the draw, and after leaving."`
	EstimatedWaitSec *int     `json:"estimated_wait_sec" doc:"Null where there is no honest one: those ahead want all that is unsold, or the shopper is not in line."`
	Hold             *MyHold  `json:"hold,omitempty" doc:"Once the shopper has had their turn."`
}

// MyHold is a hold as its shopper sees it.
type MyHold struct {
	ID          string    `json:"id"`
	Quantity    int       `json:"quantity"`
	ExpiresAt   time.Time `json:"expires_at"`
	CheckoutURL string    `json:"checkout_url,omitempty" doc:"While the hold is open, if the sale has one."`
	IsPaying    bool      `json:"paying,omitempty" doc:"A payment is authorised and not yet captured. The hold cannot expire meanwhile."`
}

// hasHadTurn spares all who wait a look at the ledger.
func hasHadTurn(shopper *queue.Shopper, state *ledger.Sale) bool {
	return shopper.IsQueued() && shopper.Position > 0 && shopper.Position <= state.Items[shopper.Entry.Item].Cursor
}

func (v *visit) describe(ctx context.Context, shopper *queue.Shopper) (*Me, error) {
	if !shopper.HasEntered {
		return nil, refusal.New(refusal.NoEntry, "the account has a pass, but has not entered")
	}
	state := v.sale.State()
	rules := v.sale.Rules()
	entry := &shopper.Entry
	item := &state.Items[entry.Item]
	me := &Me{
		EntryID:  entry.ID.String(),
		Receipt:  v.policy.Signer.Receipt(v.sale.ID, state.QueueKey, entry),
		SKU:      item.SKU,
		Quantity: int(entry.Quantity),
	}
	if shopper.Position > 0 && !shopper.HasLeft {
		me.Position = new(shopper.Position)
	}
	// A purchase that was recorded after a restore has not waited for its turn.
	if state.Recorded > 0 {
		if err := v.describeHold(ctx, me); !errors.Is(err, ledger.ErrUnknownHold) {
			return me, err
		}
	}
	switch {
	case shopper.HasLeft:
		me.State = Released
	case hasHadTurn(shopper, state):
		return me, v.describeHold(ctx, me)
	case state.IsClosed || rules.HasClosed(v.Sales.Now()):
		me.State = ClosedOut
	case shopper.Position == 0:
		me.State = Registered
	case item.IsSoldOut():
		me.State = MissedOut
	default:
		me.State = Waiting
		if item.Available == 0 {
			me.State = Standby
		}
		me.EstimatedWaitSec = estimate(rules, item, v.entries.Wanted(int(entry.Item), item.Cursor, shopper.Position-1),
			shopper.Position-item.Cursor)
	}
	return me, nil
}

// estimate takes the units that those ahead want, and how many places there are up to the shopper's own.
func estimate(rules *rule.Rules, item *ledger.Item, unitsAhead, places int) *int {
	seconds := (min(places, unitsAhead+1) + rules.Rate - 1) / rules.Rate
	switch {
	case unitsAhead < item.Available:
		return &seconds
	case unitsAhead < item.Available+item.Held:
		// By then each hold that is open now has ended, one way or the other.
		return new(seconds + int(time.Duration(rules.Hold)/time.Second))
	}
	return nil
}

func (v *visit) describeHold(ctx context.Context, me *Me) error {
	hold, err := v.Sales.Ledger.Fetch(ctx, ledger.Key{Sale: v.sale.ID, User: v.pass.Account})
	if err != nil {
		return err
	}
	me.State, me.Hold = standings[hold.State], &MyHold{
		ID:        hold.ID,
		Quantity:  hold.Quantity,
		ExpiresAt: hold.ExpiresAt,
		IsPaying:  hold.State == ledger.Held && !hold.IsPayable(),
	}
	if hold.State != ledger.Held {
		return nil
	}
	me.EstimatedWaitSec = new(0)
	me.Hold.CheckoutURL, err = checkout.URLFor(hold, v.sale, v.policy)
	return err
}
