// Package entry serves the shoppers who have a pass: it puts them in a sale's queue, says how they stand, and lets
// them leave.
package entry

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
)

// EntryRequest asks for a place in one item's queue.
type EntryRequest struct { //nolint:revive // its name in the OpenAPI document
	Device   string `json:"device" doc:"The one that the pass was given to."`
	SKU      string `json:"sku,omitempty" doc:"Needed where there are several items."`
	Quantity *int   `json:"quantity,omitempty" minimum:"1" doc:"Without it, 1, or what the entry has."`
	Receipt  string `json:"receipt,omitempty" doc:"That of an entry which the sale no longer shows, to make it again as it was."`
	IsAgain  bool   `json:"again,omitempty" doc:"Joins the back of the line, if the shopper's hold has expired or they were passed over."`
}

func (e *EntryRequest) isWhole(rules *rule.Rules) bool {
	return (e.SKU != "" || len(rules.Items) == 1) && (e.Quantity != nil || rules.PerBuyer == 1)
}

// visit is one request with a pass.
type visit struct {
	Sales   *live.Sales
	sale    *live.Sale
	policy  *live.Policy
	pass    guard.Pass
	entries *queue.State
}

// Me returns how a pass's shopper stands, and claims their hold.
func (s *Service) Me(ctx context.Context, id, pass string) (*Me, error) {
	return s.withPass(ctx, id, pass, nil, func(_ *visit, shopper queue.Shopper) (queue.Shopper, error) {
		return shopper, nil
	})
}

// Enter makes an entry or, before the draw, changes it. A repeat returns the same place.
func (s *Service) Enter(ctx context.Context, id, pass string, request *EntryRequest) (*Me, error) {
	return s.withPass(ctx, id, pass, request, func(v *visit, shopper queue.Shopper) (queue.Shopper, error) {
		shopper, err := v.enter(ctx, shopper, request)
		return shopper, s.Admission.CountFailure(ctx, id, v.pass.Account, err)
	})
}

func (v *visit) enter(ctx context.Context, shopper queue.Shopper, request *EntryRequest) (queue.Shopper, error) {
	record, err := v.entryOf(request, v.sale.Rules(), &shopper)
	if err != nil {
		return shopper, err
	}
	if request.IsAgain && shopper.Position > 0 {
		return v.enterAgain(ctx, shopper, record)
	}
	isSame := record.Item == shopper.Entry.Item && record.Quantity == shopper.Entry.Quantity
	if shopper.IsQueued() && (v.entries.ClosedList() != nil || isSame) {
		return shopper, nil
	}
	if err := v.checkEntry(ctx, record); err != nil {
		return shopper, err
	}
	return v.Sales.Stores.Intake.Submit(ctx, v.pass.QueueKey, record)
}

// enterAgain puts a shopper whose turn has passed at the back of a line, and leaves any other as they are.
// Each of its steps may be repeated, so a request that has failed halfway can be sent again.
func (v *visit) enterAgain(ctx context.Context, shopper queue.Shopper, record *queue.Record) (queue.Shopper, error) {
	if err := v.refreshState(ctx); err != nil {
		return shopper, err
	}
	if shopper.IsQueued() && !hasHadTurn(&shopper, v.sale.State()) {
		return shopper, nil
	}
	if err := v.checkEntry(ctx, record); err != nil {
		return shopper, err
	}
	isFree, err := v.Sales.Ledger.Supersede(ctx, v.holdKey())
	if err != nil || !isFree {
		return shopper, err
	}
	if _, err := v.submitLeave(ctx); err != nil {
		return shopper, err
	}
	return v.Sales.Stores.Intake.Submit(ctx, v.pass.QueueKey, record)
}

// checkEntry refuses an entry that the sale cannot take now.
func (v *visit) checkEntry(ctx context.Context, record *queue.Record) error {
	rules := v.sale.Rules()
	now := v.Sales.Now()
	// A lottery takes the entry of whoever has a pass, and an invited shopper may get that before registration opens.
	var from time.Time
	if v.entries.ClosedList() == nil {
		if rules.Order == rule.FIFO {
			from = rules.OpensAt
		}
		// Opening time may have come since the queue was looked at, and the marker must go first.
		if !now.Before(rules.OpensAt) {
			if _, err := v.Sales.DrawnQueue(ctx, v.sale); err != nil {
				return err
			}
		}
	}
	if err := v.sale.CheckOpen(from, now); err != nil {
		return err
	}
	if order.TimeOf(now) >= v.pass.Expires {
		return refusal.New(refusal.PassExpired, "the pass can no longer enter; ask for a new one, which needs no challenge")
	}
	if v.sale.State().Items[record.Item].IsSoldOut() && !rules.WaitingList {
		return refusal.New(refusal.SoldOut, "the item is sold out")
	}
	return nil
}

// entryOf fills in what a request leaves out from the entry that stands.
func (v *visit) entryOf(request *EntryRequest, rules *rule.Rules, shopper *queue.Shopper) (*queue.Record, error) {
	device, err := guard.DeviceOf(v.sale.ID, request.Device)
	if err != nil {
		return nil, err
	}
	if device != v.pass.Device {
		return nil, refusal.New(refusal.WrongDevice, "the pass was given to another device; ask for a pass from this one")
	}
	record := &queue.Record{
		Kind:     queue.Enter,
		Account:  v.pass.Account,
		Score:    v.pass.Score,
		ID:       queue.EntryID(random.Uint64()),
		Device:   device,
		Quantity: 1,
	}
	if rules.Order == rule.Lottery && rules.Suspects(v.pass.Score) {
		record.Tier = 1
	}
	if request.Receipt != "" && !shopper.HasEntered {
		return v.policy.Signer.OpenReceipt(v.sale.ID, &v.pass, request.Receipt)
	}
	if shopper.IsQueued() {
		record.Item = shopper.Entry.Item
		record.Quantity = shopper.Entry.Quantity
	}
	if request.SKU != "" || !shopper.IsQueued() {
		index, err := rules.Item(request.SKU)
		record.Item = uint16(index)
		if err != nil {
			return nil, err
		}
	}
	if quantity := request.Quantity; quantity != nil {
		record.Quantity = uint16(*quantity)
		if *quantity < 1 || *quantity > rules.PerBuyer {
			return nil, refusal.New(refusal.InvalidQuantity, "quantity must be from 1 to %d, the sale's per_buyer",
				rules.PerBuyer)
		}
	}
	return record, nil
}

// Service takes the requests of shoppers who have a pass.
type Service struct {
	Sales     *live.Sales
	Admission *admission.Service
	Allocator *allocator.Allocator
}

// withPass runs work for the holder of a pass, and returns how the shopper that it gives stands.
// entry is nil unless work enters.
func (s *Service) withPass(
	ctx context.Context, id, token string, entry *EntryRequest, work func(*visit, queue.Shopper) (queue.Shopper, error),
) (_ *Me, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	v := &visit{Sales: s.Sales, sale: r, policy: s.Sales.Policy()}
	v.pass, err = v.policy.Signer.OpenPass(id, token)
	if err != nil {
		return nil, err
	}
	if v.pass.QueueKey != r.State().QueueKey {
		_ = s.Sales.Refresh() // the pass is judged by what is known
	}
	r.PinRules()
	defer r.UnpinRules()
	v.entries, err = s.Sales.DrawnQueue(ctx, r)
	if err != nil {
		return nil, err
	}
	if v.pass.QueueKey != r.State().QueueKey {
		return nil, refusal.New(refusal.PassExpired,
			"the sale's rules have changed since the pass was given; ask for a new one")
	}
	shopper := v.entries.Find(v.pass.Account)
	// A first entry that takes nothing from an earlier one needs no sync, since the intake finds out if there is one.
	if entry == nil || entry.IsAgain || shopper.HasEntered || !entry.isWhole(r.Rules()) {
		if err := s.Sales.Stores.Intake.Sync(ctx, v.pass.QueueKey, v.pass.Account); err != nil {
			return nil, err
		}
		shopper = v.entries.Find(v.pass.Account)
	}
	shopper, err = work(v, shopper)
	if err != nil {
		return nil, err
	}
	return v.describe(ctx, &shopper)
}
