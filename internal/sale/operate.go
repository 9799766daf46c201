package sale

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
)

// operate makes an operator's change, and lets the line move at once.
func (s *Service) operate(ctx context.Context, id, what string, change func(context.Context, *running) error) error {
	r, err := s.findFresh(id)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	r.editing.RLock()
	err = change(ctx, r)
	r.editing.RUnlock()
	if err == nil {
		s.logger.Info("sale "+what, "sale", id)
		s.step(ctx, r)
	}
	return err
}

// Pause stops allocation and the time of open holds. Entries and payments go on.
func (s *Service) Pause(ctx context.Context, id string) error {
	return s.operate(ctx, id, "paused", func(ctx context.Context, _ *running) error { return s.ledger.Pause(ctx, id) })
}

// Resume ends a pause. recount first sets the counters from the holds.
func (s *Service) Resume(ctx context.Context, id string, recount bool) error {
	return s.operate(ctx, id, "resumed", func(ctx context.Context, r *running) error {
		err := s.ledger.Resume(ctx, id, recount)
		if err == nil {
			r.divergence.Store(0)
		}
		return err
	})
}

// CloseSale ends entry and allocation. Open holds run their course.
func (s *Service) CloseSale(ctx context.Context, id string) error {
	return s.operate(ctx, id, "closed", func(ctx context.Context, _ *running) error { return s.ledger.Close(ctx, id, true) })
}

// Restocking changes one item's stock, by a quantity or to a total.
type Restocking struct {
	SKU      string `json:"sku,omitempty" doc:"Needed where there are several items."`
	Quantity *int32 `json:"quantity,omitempty" doc:"Units to add, or below zero to take away."`
	Total    *int32 `json:"total,omitempty" doc:"The stock to have, sold units included. Unlike quantity, it is safe to send twice."`
}

// Restock changes an item's stock.
func (s *Service) Restock(ctx context.Context, id string, change *Restocking) error {
	return s.operate(ctx, id, "restocked", func(ctx context.Context, r *running) error {
		index, err := r.rules.Load().item(change.SKU)
		if err != nil {
			return err
		}
		if (change.Quantity == nil) == (change.Total == nil) {
			return refusal.New(refusal.InvalidBody, "a restock takes either quantity, the units to add, or total, the stock to have")
		}
		return s.ledger.Restock(ctx, id, index, func(stock int) int {
			if change.Total != nil {
				return int(*change.Total)
			}
			return stock + int(*change.Quantity)
		})
	})
}

// MaxInvitations bounds those of one request.
const MaxInvitations = 10_000

// Inviting asks for invitations.
type Inviting struct {
	UserIDs   []string   `json:"user_ids" nullable:"false" doc:"Whatever the shop knows each person by. One id is one chance."`
	ExpiresAt *time.Time `json:"expires_at,omitempty" doc:"Without it, 30 days after the sale opens, or after now if that is later."`
}

// Invitations stand in for shopper tokens.
type Invitations struct {
	Invitations []Invitation `json:"invitations"`
	ExpiresAt   time.Time    `json:"expires_at"`
}

// Invitation is one person's.
type Invitation struct {
	UserID string `json:"user_id"`
	Token  string `json:"token"`
}

// invitationScope returns what the sale's invitations are signed for, which no other sale of its id shares.
// A sale without a nonce keeps its plain id, so that the invitations that are out stay good.
func (r *running) invitationScope() string {
	if nonce := r.state.Load().Nonce; nonce != "" {
		return r.id + "/" + nonce
	}
	return r.id
}

// Invite signs invitations. Nothing is stored.
func (s *Service) Invite(id string, request *Inviting) (*Invitations, error) {
	r, err := s.findFresh(id)
	if err != nil {
		return nil, err
	}
	rules, scope := r.rules.Load(), r.invitationScope()
	if len(request.UserIDs) == 0 || len(request.UserIDs) > MaxInvitations {
		return nil, refusal.New(refusal.InvalidBody, "user_ids takes 1 to %d ids at a time", MaxInvitations)
	}
	expires := max(order.TimeOf(rules.OpensAt), order.TimeOf(s.now())) + order.Time((30 * day).Milliseconds())
	if request.ExpiresAt != nil {
		expires = order.TimeOf(*request.ExpiresAt)
	}
	if expires <= order.TimeOf(s.now()) {
		return nil, refusal.New(refusal.InvalidBody, "expires_at has passed already")
	}
	made, keys := &Invitations{ExpiresAt: expires.UTC()}, s.policy.Load().keys
	for i, user := range request.UserIDs {
		if !guard.IsID(user) {
			return nil, refusal.New(refusal.InvalidBody, "user_ids[%d] is not one line of 1 to 256 bytes", i)
		}
		made.Invitations = append(made.Invitations, Invitation{user, keys.Invitation(scope, user, expires)})
	}
	return made, nil
}
