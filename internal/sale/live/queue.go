package live

import (
	"context"
	"fmt"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
)

var errErased = refusal.New(refusal.SaleErased, "the sale is over, and its personal data has been deleted")

// Queue returns the state of a sale's queue. It fails if that lacks what the ledger knows it to have had.
func (s *Sales) Queue(ctx context.Context, r *Sale) (*queue.State, error) {
	state := r.State()
	if state.IsErased {
		return nil, errErased
	}
	// Storing once a second keeps the cores from contending for the time.
	if now := s.Now().UnixMilli(); now/1000 != r.usedAt.Load()/1000 {
		r.usedAt.Store(now)
	}
	entries, err := s.Stores.Intake.Open(ctx, state.QueueKey)
	if err == nil && isBehind(entries, state) {
		err = s.Stores.Intake.Sync(ctx, state.QueueKey, "")
	}
	if err != nil {
		return nil, fmt.Errorf("the line of sale %s: %w", r.ID, err)
	}
	drawn := entries.Drawn()
	if state.Holds > state.Recorded && (drawn == nil || drawn.ListSHA256 != state.ListSHA256) {
		const fault = "the line of sale %s %w: it is not the one that the holds were made from; restore a backup"
		return nil, fmt.Errorf(fault, r.ID, stored.ErrDamaged)
	}
	return entries, nil
}

// isBehind reports whether the ledger knows of a step of the draw that a queue lacks.
func isBehind(entries *queue.State, state *ledger.Sale) bool {
	return state.ListSHA256 != "" && entries.ClosedList() == nil || state.IsDrawn() && entries.Drawn() == nil
}

// isListDue reports whether it is time to close a sale's list.
func (s *Sales) isListDue(state *ledger.Sale, rules *rule.Rules) bool {
	// A restored lottery lacks entries, and their shoppers can make them again until it is resumed.
	isPutOff := state.IsRestored() && rules.Order == rule.Lottery
	return !state.IsClosed && !isPutOff && !s.Now().Before(rules.OpensAt) && !s.Clock.Doubts(rules.OpensAt)
}

// DrawnQueue is Queue, and first makes the draw if the sale has opened. With a beacon it only closes the list, and
// AdvanceBeacon does the rest. The caller has the rules pinned.
func (s *Sales) DrawnQueue(ctx context.Context, r *Sale) (*queue.State, error) {
	entries, err := s.Queue(ctx, r)
	state := r.State()
	if err != nil || state.IsDrawn() && entries.Drawn() != nil {
		return entries, err
	}
	if state.HasBeacon() {
		return entries, s.closeList(ctx, r, entries)
	}
	if entries.Drawn() == nil {
		rules := r.Rules()
		if !s.isListDue(state, rules) {
			return entries, nil
		}
		isLottery := rules.Order == rule.Lottery
		marker := &queue.Record{Kind: queue.Draw, Seed: state.Seed, SKUs: rules.SKUs(), IsLottery: isLottery}
		if _, err := s.Stores.Intake.Submit(ctx, state.QueueKey, marker); err != nil {
			return nil, err
		}
	}
	return s.noteDraw(ctx, r, state.QueueKey)
}

// noteDraw lets one of the many who may have come at this moment tell the ledger.
func (s *Sales) noteDraw(ctx context.Context, r *Sale, key int64) (*queue.State, error) {
	r.notingDraw.Lock()
	defer r.notingDraw.Unlock()
	entries, err := s.Queue(ctx, r)
	if err != nil || r.State().ListSHA256 != "" {
		return entries, err
	}
	drawn := entries.Drawn()
	if drawn == nil {
		// Another server has deleted the queue.
		return nil, queue.ErrRulesChanged
	}
	s.Logger.Info("sale opened", "sale", r.ID, "entries", drawn.List.Len, "list_sha256", drawn.ListSHA256)
	return entries, s.Ledger.AmendIfQueue(ctx, r.ID, key, nil, func(state *ledger.Sale) {
		state.ListSHA256 = drawn.ListSHA256
		state.Drawn = drawn.List.Len
	})
}

// Draw returns a lottery's record.
func (s *Sales) Draw(ctx context.Context, id string) (*queue.Drawn, error) {
	r, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	r.PinRules()
	defer r.UnpinRules()
	if r.Rules().Order != rule.Lottery {
		return nil, refusal.New(refusal.NoDraw, "the sale goes by order of arrival, so it has no draw")
	}
	entries, err := s.DrawnQueue(ctx, r)
	if err != nil {
		return nil, err
	}
	if entries.Drawn() == nil && entries.ClosedList() != nil {
		return nil, refusal.New(refusal.NoDraw, "the list is closed, and the draw waits for round %d of drand",
			r.State().Beacon.Round)
	}
	if entries.Drawn() == nil {
		return nil, refusal.New(refusal.NoDraw,
			"the draw has not been made; it is when the sale opens, unless that is closed before")
	}
	return entries.Drawn(), nil
}
