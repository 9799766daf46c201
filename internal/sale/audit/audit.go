// Package audit checks each sale's counters against its holds, and reports on the sales.
// A sale whose counters differ is paused.
package audit

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

// queueInUse returns a sale's queue, or nil if it cannot be read. It loads none that is not in use.
func (s *Service) queueInUse(ctx context.Context, r *live.Sale) *queue.State {
	state := r.State()
	now := s.Sales.Now()
	if state.IsErased || state.IsOver() && r.IsQueueIdle(now) || r.IsFailing(now) {
		return nil
	}
	entries, err := s.Sales.Stores.Intake.Open(ctx, state.QueueKey)
	if err != nil || s.Sales.Stores.Intake.Sync(ctx, state.QueueKey, "") != nil {
		return nil
	}
	return entries
}

// tallyOf returns the ledger's, with the queue's counts.
func (s *Service) tallyOf(ctx context.Context, r *live.Sale) ledger.Tally {
	counted := r.State().Tally
	if entries := s.queueInUse(ctx, r); entries != nil {
		counts := entries.Counts()
		counted.Passes = counts.Passes
		counted.Entries = counts.Entries
	}
	return counted
}

// SaveTally stores the counts that only this server has. The allocator also stores those of the queue.
func (s *Service) SaveTally(ctx context.Context, r *live.Sale) error {
	counted := s.tallyOf(ctx, r)
	isAllocator := s.Allocator.IsActive.Load()
	return r.Tally.Flush(func(unsaved ledger.Tally) error {
		kept := r.State().Tally
		hasQueueChanged := counted.Passes != kept.Passes || counted.Entries != kept.Entries
		if unsaved.NewAccounts == 0 && len(unsaved.Refusals) == 0 && (!isAllocator || !hasQueueChanged) {
			return nil
		}
		return s.Sales.Ledger.Amend(ctx, r.ID, nil, func(state *ledger.Sale) {
			state.Tally = state.Tally.Plus(unsaved)
			if isAllocator {
				state.Tally.Passes = counted.Passes
				state.Tally.Entries = counted.Entries
			}
		})
	})
}

// AuditIfDue audits a sale that is going on every few seconds, and any other after each change.
func (s *Service) AuditIfDue(ctx context.Context, r *live.Sale) error {
	if !live.HasPassed(auditEvery, r.Upkeep.AuditedAt, s.Sales.Now()) {
		return nil
	}
	if state := r.State(); !state.IsOver() || state.Version+1 != r.Upkeep.AuditedVersion {
		if _, err := s.auditNow(ctx, r); err != nil {
			return err
		}
		r.Upkeep.AuditedVersion = state.Version + 1
	}
	// A write would pass for a heartbeat, and let the holds' time run while the sale shows as paused.
	r.Upkeep.AuditedAt = s.Sales.Now()
	if r.IsFailing(r.Upkeep.AuditedAt) {
		return nil
	}
	return s.SaveTally(ctx, r)
}

func (s *Service) auditNow(ctx context.Context, r *live.Sale) (*ledger.Sale, error) {
	state, divergence, err := s.Sales.Ledger.Audit(ctx, r.ID)
	if state == nil {
		return nil, err
	}
	// A commit that has seemed to fail may have been made.
	s.Sales.NoteChange(state)
	if r.Divergence.Swap(int64(divergence)) == 0 && divergence > 0 {
		s.Sales.Logger.Error("the counters differ from the holds, so the sale is paused", "sale", r.ID, "divergence",
			divergence)
	}
	return state, err
}

// Audit is a sale's counts, checked against its holds.
type Audit struct {
	ID              string                 `json:"id"`
	Name            string                 `json:"name"`
	State           live.State             `json:"state" enum:"scheduled,registering,open,all_held,paused,sold_out,closed"`
	OpensAt         time.Time              `json:"opens_at"`
	Items           []AuditItem            `json:"items"`
	Passes          int                    `json:"passes" doc:"Accounts that have had one."`
	Entries         int                    `json:"entries" doc:"Without those who have left."`
	Divergence      int                    `json:"divergence" doc:"By how many units the counters differ from the holds. Anything but 0 pauses the sale."`
	RefundsRequired int64                  `json:"refunds_required" doc:"Payments that got no unit, and are yours to give back."`
	GivenBack       int64                  `json:"given_back" doc:"Payments at Stripe that got no unit, which Brisk voids or refunds."`
	OpenCheckouts   int                    `json:"open_checkouts" doc:"Checkouts at Stripe that are not settled."`
	NewAccounts     int64                  `json:"new_accounts" doc:"Requests for a first pass from accounts under a week old, or under min_account_age."`
	Refusals        map[refusal.Code]int64 `json:"refusals" doc:"Of shoppers and checkouts, by their codes."`
	IsPractice      bool                   `json:"practice"`
	IsErased        bool                   `json:"erased" doc:"Whether the personal data is deleted."`
	IsFailing       bool                   `json:"failing" doc:"Whether a store has failed in the last seconds."`
	IsUnreadable    bool                   `json:"unreadable,omitempty" doc:"Whether the sale's stored data cannot be read. Only the list of sales shows such a one, by its id alone."`
	Beacon          *live.BeaconStatus     `json:"beacon,omitempty" doc:"In a sale that draws by public randomness."`
	Restored        *Restored              `json:"restored,omitempty" doc:"Set while the sale has come from a backup, and waits to be reconciled."`
}

// AuditItem is one item's counters.
type AuditItem struct { //nolint:revive // its name in the OpenAPI document
	SKU       string `json:"sku"`
	Stock     int    `json:"stock"`
	Available int    `json:"available"`
	Held      int    `json:"held"`
	Sold      int    `json:"sold"`
	Waiting   *int   `json:"waiting,omitempty" doc:"The shoppers who have yet to have their turn. The list of sales leaves it out."`
}

// Audit checks a sale's counters against its holds, now.
func (s *Service) Audit(ctx context.Context, id string) (*Audit, error) {
	r, err := s.Sales.FindFresh(id)
	if err != nil {
		return nil, err
	}
	state, err := s.auditNow(ctx, r)
	if err != nil {
		return nil, err
	}
	described := s.describe(ctx, r, state)
	if entries := s.queueInUse(ctx, r); entries != nil {
		var served []int
		for _, item := range state.Items {
			served = append(served, item.Cursor)
		}
		for i, waiting := range entries.Waiting(served) {
			described.Items[i].Waiting = &waiting
		}
	}
	return described, nil
}

// List returns every sale's counts, as of its last audit and change.
func (s *Service) List(ctx context.Context) []*Audit {
	audits := []*Audit{}
	for _, r := range s.Sales.All() {
		audits = append(audits, s.describe(ctx, r, r.State()))
	}
	for _, id := range s.Sales.UnreadableIDs() {
		if s.Sales.Known(id) == nil {
			audits = append(audits, &Audit{
				ID: id, State: live.Paused, Items: []AuditItem{}, Refusals: map[refusal.Code]int64{}, IsUnreadable: true,
			})
		}
	}
	return audits
}

func (s *Service) describe(ctx context.Context, r *live.Sale, state *ledger.Sale) *Audit {
	counted := s.tallyOf(ctx, r)
	total := r.Tally.Total(r)
	rules := r.Rules()
	now := s.Sales.Now()
	a := &Audit{
		ID:              r.ID,
		Name:            rules.Name,
		State:           r.PublicState(now),
		OpensAt:         rules.OpensAt,
		Passes:          counted.Passes,
		Entries:         counted.Entries,
		Divergence:      int(r.Divergence.Load()),
		RefundsRequired: state.RefundsRequired,
		NewAccounts:     total.NewAccounts,
		Refusals:        total.Refusals,
		GivenBack:       state.GivenBack,
		OpenCheckouts:   state.OpenCheckouts,
		IsPractice:      rules.Practice,
		IsErased:        state.IsErased,
		IsFailing:       r.IsFailing(now),
		Beacon:          live.BeaconStatusOf(state, s.Sales.Now()),
		Restored:        restoredOf(state),
	}
	for _, item := range state.Items {
		a.Items = append(a.Items, AuditItem{
			SKU: item.SKU, Stock: item.Stock, Available: item.Available, Held: item.Held, Sold: item.Sold,
		})
	}
	return a
}

// Verify is Audit after a replay of the sale's whole queue. Its error says what of the sale cannot be read.
func (s *Service) Verify(ctx context.Context, id string) (*Audit, error) {
	r, err := s.Sales.FindFresh(id)
	if err != nil {
		return nil, err
	}
	if state := r.State(); !state.IsErased {
		defer s.Sales.Stores.Intake.Unload(state.QueueKey)
		if _, err := s.Sales.Queue(ctx, r); err != nil {
			return nil, err
		}
	}
	return s.Audit(ctx, id)
}

// auditEvery is how often a sale that is going on is audited.
const auditEvery = 2 * time.Second

// Service audits sales, and reports on them.
type Service struct {
	Sales     *live.Sales
	Allocator *allocator.Allocator
}
