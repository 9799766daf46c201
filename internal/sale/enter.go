package sale

import (
	"context"
	"errors"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// EntryRequest asks for a place in one item's line.
type EntryRequest struct {
	Device   string `json:"device" doc:"The one that the pass was given to."`
	SKU      string `json:"sku,omitempty" doc:"Needed where there are several items."`
	Quantity *int   `json:"quantity,omitempty" minimum:"1" doc:"Without it, 1, or what the entry has."`
	Receipt  string `json:"receipt,omitempty" doc:"That of an entry which the sale no longer shows, to make it again as it was."`
}

func (e *EntryRequest) isWhole(rules *Rules) bool {
	return (e.SKU != "" || len(rules.Items) == 1) && (e.Quantity != nil || rules.PerBuyer == 1)
}

// visit is one request with a pass.
type visit struct {
	*Service
	sale   *running
	policy *policy
	pass   guard.Pass
	book   *queue.State
}

// withPass runs work for the holder of a pass, and returns how the shopper that it gives stands.
// entry is nil unless work enters. If it leaves nothing to an earlier one, a shopper who seems not to have entered is left for the intake to judge.
func (s *Service) withPass(ctx context.Context, id, token string, entry *EntryRequest, work func(*visit, queue.Shopper) (queue.Shopper, error)) (_ *Me, err error) {
	r, err := s.find(id)
	if err != nil {
		return nil, err
	}
	defer s.record(r, &err)
	v := &visit{Service: s, sale: r, policy: s.policy.Load()}
	if v.pass, err = v.policy.keys.OpenPass(id, token); err != nil {
		return nil, err
	}
	if v.pass.QueueKey != r.state.Load().QueueKey {
		_ = s.refresh() // the pass is judged by what is known
	}
	r.editing.RLock()
	defer r.editing.RUnlock()
	if v.book, err = s.drawnBook(ctx, r); err != nil {
		return nil, err
	}
	if v.pass.QueueKey != r.state.Load().QueueKey {
		return nil, refusal.New(refusal.PassExpired, "the sale's rules have changed since the pass was given; ask for a new one")
	}
	shopper := v.book.Find(v.pass.Account)
	if s.hasPeers() && (entry == nil || shopper.HasEntered || !entry.isWhole(r.rules.Load())) {
		if err := s.stores.Intake.Sync(ctx, v.pass.QueueKey, v.pass.Account); err != nil {
			return nil, err
		}
		shopper = v.book.Find(v.pass.Account)
	}
	if shopper, err = work(v, shopper); err != nil {
		return nil, err
	}
	return v.describe(ctx, &shopper)
}

// Me returns how a pass's shopper stands, and claims their hold.
func (s *Service) Me(ctx context.Context, id, pass string) (*Me, error) {
	return s.withPass(ctx, id, pass, nil, func(_ *visit, shopper queue.Shopper) (queue.Shopper, error) { return shopper, nil })
}

// Enter makes an entry or, before the draw, changes it. A repeat returns the same place.
func (s *Service) Enter(ctx context.Context, id, pass string, request *EntryRequest) (*Me, error) {
	return s.withPass(ctx, id, pass, request, func(v *visit, shopper queue.Shopper) (queue.Shopper, error) {
		shopper, err := v.enter(ctx, shopper, request)
		return shopper, s.countFailure(ctx, id, v.pass.Account, err)
	})
}

func (v *visit) enter(ctx context.Context, shopper queue.Shopper, request *EntryRequest) (queue.Shopper, error) {
	rules, now := v.sale.rules.Load(), v.now()
	act, err := v.entryOf(request, rules, &shopper)
	if err != nil {
		return shopper, err
	}
	if shopper.IsQueued() && (shopper.Position > 0 || act.Item == shopper.Entry.Item && act.Quantity == shopper.Entry.Quantity) {
		return shopper, nil
	}
	from := *rules.RegistrationOpensAt
	if v.book.Drawn() != nil {
		from = time.Time{}
	} else if rules.Order == FIFO || !now.Before(rules.OpensAt) {
		// Opening time may have come since the book was looked at, and the marker must go first.
		if from = rules.OpensAt; !now.Before(from) {
			_, err = v.drawnBook(ctx, v.sale)
		}
	}
	switch closed := v.sale.checkOpen(from, now); {
	case err != nil:
		return shopper, err
	case closed != nil:
		return shopper, closed
	case order.TimeOf(now) >= v.pass.Expires:
		return shopper, refusal.New(refusal.PassExpired, "the pass can no longer enter; ask for a new one, which needs no challenge")
	case v.sale.state.Load().Items[act.Item].IsSoldOut():
		return shopper, refusal.New(refusal.SoldOut, "the item is sold out")
	}
	return v.stores.Intake.Submit(ctx, v.pass.QueueKey, act)
}

// entryOf fills in what a request leaves out from the entry that stands.
func (v *visit) entryOf(request *EntryRequest, rules *Rules, shopper *queue.Shopper) (*queue.Record, error) {
	device, err := guard.DeviceOf(v.sale.id, request.Device)
	if err != nil {
		return nil, err
	} else if device != v.pass.Device {
		return nil, refusal.New(refusal.WrongDevice, "the pass was given to another device; ask for a pass from this one")
	}
	act := &queue.Record{Kind: queue.Enter, Account: v.pass.Account, Score: v.pass.Score, ID: queue.EntryID(random64()), Device: device, Quantity: 1}
	if rules.Order == Lottery && rules.suspects(v.pass.Score) {
		act.Tier = 1
	}
	if request.Receipt != "" && !shopper.HasEntered {
		return v.policy.keys.OpenReceipt(v.sale.id, &v.pass, request.Receipt)
	}
	if shopper.IsQueued() {
		act.Item, act.Quantity = shopper.Entry.Item, shopper.Entry.Quantity
	}
	if request.SKU != "" || !shopper.IsQueued() {
		index, err := rules.item(request.SKU)
		if act.Item = uint16(index); err != nil {
			return nil, err
		}
	}
	if quantity := request.Quantity; quantity != nil {
		if act.Quantity = uint16(*quantity); *quantity < 1 || *quantity > rules.PerBuyer {
			return nil, refusal.New(refusal.InvalidQuantity, "quantity must be from 1 to %d, the sale's per_buyer", rules.PerBuyer)
		}
	}
	return act, nil
}

// Leave gives up a shopper's place or, once they have had their turn, their hold.
func (s *Service) Leave(ctx context.Context, id, pass string) (*Me, error) {
	var freed *running
	me, err := s.withPass(ctx, id, pass, nil, func(v *visit, _ queue.Shopper) (queue.Shopper, error) {
		v.sale.turn.RLock()
		defer v.sale.turn.RUnlock()
		if s.hasPeers() {
			state, err := s.ledger.State(ctx, id)
			if err != nil {
				return queue.Shopper{}, err
			}
			s.noteChange(state)
		}
		if shopper := v.book.Find(v.pass.Account); hasHadTurn(&shopper, v.sale.state.Load()) {
			_, err := s.ledger.Release(ctx, ledger.Key{Sale: id, User: v.pass.Account})
			freed = v.sale
			return shopper, err
		}
		shopper, err := s.stores.Intake.Submit(ctx, v.pass.QueueKey, &queue.Record{Kind: queue.Leave, Account: v.pass.Account})
		if err == nil && s.hasPeers() && shopper.Position > 0 {
			// Another server may have given the shopper their turn meanwhile.
			if _, err = s.ledger.Release(ctx, ledger.Key{Sale: id, User: v.pass.Account}); errors.Is(err, ledger.ErrUnknownHold) {
				err = nil
			}
		}
		return shopper, err
	})
	if freed != nil {
		s.step(context.WithoutCancel(ctx), freed)
	}
	return me, err
}
