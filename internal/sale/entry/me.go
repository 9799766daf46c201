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
	PassedOver Standing = "passed_over"
	Waitlisted Standing = "waitlisted"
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
	Account          string   `json:"account"`
	EntryID          string   `json:"entry_id"`
	Receipt          string   `json:"receipt" doc:"The server's signed word that it has taken the entry."`
	State            Standing `json:"state" enum:"registered,waiting,standby,holding,purchased,expired,released,passed_over,waitlisted,sold_out,closed"`
	SKU              string   `json:"sku"`
	Quantity         int      `json:"quantity" doc:"As asked for. A hold may have fewer."`
	Position         *int     `json:"position" doc:"From 1. Null before the draw, and after leaving."`
	EstimatedWaitSec *int     `json:"estimated_wait_sec" doc:"Null where there is no honest one: those ahead want all that is unsold, or the shopper is not in line."`
	IsLate           bool     `json:"late,omitempty" doc:"The entry came after a lottery's list was closed, so it is not in the draw."`
	Hold             *MyHold  `json:"hold,omitempty" doc:"Once the shopper has had their turn."`
}

// MyHold is a hold as its shopper sees it.
type MyHold struct {
	ID                string       `json:"id"`
	Quantity          int          `json:"quantity"`
	State             ledger.State `json:"state" enum:"held,sold,released,expired,refunded"`
	Amount            string       `json:"amount,omitempty" doc:"Of all the units, where the item has a price."`
	GrantedAt         time.Time    `json:"granted_at,omitzero"`
	ExpiresAt         time.Time    `json:"expires_at"`
	IsUnclaimed       bool         `json:"unclaimed,omitempty" doc:"The hold has ended before anybody fetched it."`
	HasRefusedPayment bool         `json:"payment_refused,omitempty" doc:"A payment came too late, and is to be given back."`
	CheckoutURL       string       `json:"checkout_url,omitempty" doc:"While the hold is open, if the sale has one."`
	IsPaying          bool         `json:"paying,omitempty" doc:"A payment is authorised and not yet captured. The hold cannot expire meanwhile."`
}

// hasHadTurn spares all who wait a look at the ledger.
func hasHadTurn(shopper *queue.Shopper, state *ledger.Sale) bool {
	return shopper.IsQueued() && shopper.Position > 0 && shopper.Position <= state.Items[shopper.Entry.Item].Cursor
}

// mayHaveHold is also true of one who has left, or left and come back, just as they were given a hold.
// And a purchase that was recorded after a restore has not waited for its turn.
func mayHaveHold(shopper *queue.Shopper, state *ledger.Sale) bool {
	hasLeftOnce := shopper.HasLeft || shopper.IsLate && shopper.Changes > 1
	return hasHadTurn(shopper, state) || hasLeftOnce && shopper.Position > 0 || state.Recorded > 0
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
		Account:  v.pass.Account,
		EntryID:  entry.ID.String(),
		Receipt:  v.policy.Signer.Receipt(v.sale.ID, state.QueueKey, entry),
		SKU:      item.SKU,
		Quantity: int(entry.Quantity),
		IsLate:   shopper.IsLate && rules.Order == rule.Lottery,
	}
	if shopper.Position > 0 && !shopper.HasLeft {
		me.Position = new(shopper.Position)
	}
	if mayHaveHold(shopper, state) {
		if err := v.describeHold(ctx, me); !errors.Is(err, ledger.ErrUnknownHold) {
			return me, err
		}
	}
	me.State = standingWithoutHold(shopper, state, rules, v.Sales.Now())
	if me.State == Waiting || me.State == Standby {
		unitsAhead := v.entries.Wanted(int(entry.Item), item.Cursor, shopper.Position-1)
		if rules.AllOrNothing {
			// All of the shopper's own units but the last must be there too.
			unitsAhead += me.Quantity - 1
		}
		me.EstimatedWaitSec = estimate(rules, item, unitsAhead, shopper.Position-item.Cursor)
	}
	return me, nil
}

func standingWithoutHold(shopper *queue.Shopper, state *ledger.Sale, rules *rule.Rules, now time.Time) Standing {
	item := &state.Items[shopper.Entry.Item]
	switch {
	case shopper.HasLeft:
		return Released
	case hasHadTurn(shopper, state) && rules.AllOrNothing && shopper.Entry.Quantity > 1:
		return PassedOver
	case hasHadTurn(shopper, state):
		// A request to join again has superseded the hold, and has then failed.
		return Expired
	case state.IsClosed || rules.HasClosed(now):
		return ClosedOut
	case shopper.Position == 0:
		return Registered
	case item.IsSoldOut() && rules.WaitingList:
		return Waitlisted
	case item.IsSoldOut():
		return MissedOut
	case item.Available == 0:
		return Standby
	}
	return Waiting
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
	hold, err := v.Sales.Ledger.Fetch(ctx, v.holdKey())
	if err != nil {
		return err
	}
	me.State = standings[hold.State]
	me.Hold = &MyHold{
		ID:          hold.ID,
		Quantity:    hold.Quantity,
		State:       hold.State,
		Amount:      hold.Amount,
		ExpiresAt:   hold.ExpiresAt,
		IsUnclaimed: hold.IsUnclaimed && hold.State == ledger.Expired,
		IsPaying:    hold.State == ledger.Held && !hold.IsPayable(),
	}
	if hold.GrantedAt != 0 {
		me.Hold.GrantedAt = hold.GrantedAt.UTC()
	}
	switch hold.State {
	case ledger.Held:
		me.EstimatedWaitSec = new(0)
		me.Hold.CheckoutURL, err = checkout.URLFor(hold, v.sale, v.policy)
	case ledger.Expired, ledger.Released:
		me.Hold.HasRefusedPayment, err = v.hasRefusedPayment(ctx, hold.ID)
	}
	return err
}

// hasRefusedPayment is for a hold that has ended unpaid, whose payments have all been refused or have failed.
func (v *visit) hasRefusedPayment(ctx context.Context, holdID string) (bool, error) {
	outcomes, err := v.Sales.Ledger.PaymentsOf(ctx, ledger.Key{Sale: v.sale.ID, Hold: holdID})
	for _, outcome := range outcomes {
		if outcome != ledger.Outcome(refusal.CaptureFailed) {
			return true, nil
		}
	}
	return false, err
}

func (v *visit) holdKey() ledger.Key { return ledger.Key{Sale: v.sale.ID, User: v.pass.Account} }
