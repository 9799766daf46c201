package operator

import (
	"context"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// amendment gives a sale other rules.
type amendment struct {
	*live.Sales
	sale  *live.Sale
	rules *rule.Rules
	// text is the rules as they are stored.
	text []byte
}

func (a *amendment) apply(ctx context.Context) error {
	state := a.sale.State()
	if state.IsClosed {
		return refusal.New(refusal.SaleClosed, "the sale is closed, so its rules stay; make a new one under another id")
	}
	changed := a.rules.Differences(a.sale.Rules())
	frozen := slices.Concat(changed.Frozen, changed.Admission)
	switch {
	case len(frozen) == 0:
		return a.store(ctx, state.QueueKey, func(state *ledger.Sale) { state.Terms = a.rules.Terms() })
	case state.Recorded > 0:
		return refusal.New(refusal.RulesFrozen,
			"someone has bought, so these rules can no longer change: %s", strings.Join(frozen, ", "))
	}
	return a.sale.Edit(func() error { return a.applyBeforeEntries(ctx, changed) })
}

// applyBeforeEntries changes rules that are frozen once someone has entered.
func (a *amendment) applyBeforeEntries(ctx context.Context, changed rule.Differences) error {
	key := a.sale.State().QueueKey
	intake := a.Stores.Intake
	entries, err := a.Queue(ctx, a.sale)
	if err != nil {
		return err
	}
	if err := intake.Sync(ctx, key, ""); err != nil {
		return err
	}
	// A seed that a draw has shown cannot serve another.
	isListClosed := entries.ClosedList() != nil
	changesBeacon := slices.Contains(changed.Frozen, "beacon")
	needsSeed := isListClosed && (a.Now().Before(a.rules.OpensAt) || changesBeacon)
	voidsPasses := needsSeed || len(changed.Admission) > 0
	changesItems := slices.Contains(changed.Frozen, "items")
	movesRound := changesBeacon || a.rules.Beacon != "" && !isListClosed && slices.Contains(changed.Frozen, "opens_at")
	beacon := announce(a.Sales, a.rules)
	if movesRound || needsSeed {
		if err := checkClosing(a.rules, beacon); err != nil {
			return err
		}
	}
	if (voidsPasses || changesItems || movesRound) && entries.Counts().Made == 0 {
		// Another server may be taking an entry by the old rules just now.
		if err := intake.Fence(ctx, key); err != nil {
			return err
		}
	}
	if entries.Counts().Made > 0 {
		return refusal.New(refusal.RulesFrozen,
			"someone has entered, so these rules can no longer change: %s. Stock changes by restock",
			strings.Join(slices.Concat(changed.Frozen, changed.Admission), ", "))
	}
	edit := func(state *ledger.Sale) {
		state.Terms = a.rules.Terms()
		if movesRound {
			state.Beacon = beacon
		}
		if changesItems {
			state.Items = restocked(a.sale, a.rules, state.Items)
		}
	}
	switch {
	case entries.IsSealed():
		// The seal must stay until no server can still be using the old queue's key.
		if err := a.store(ctx, key, onNewQueue(edit, entries.ClosedList() != nil, beacon)); err != nil {
			return err
		}
		return intake.Delete(ctx, key)
	case voidsPasses:
		// The old queue goes first, so that a crash leaves no accounts in a queue that no sale has.
		if err := intake.Delete(ctx, key); err != nil {
			return err
		}
		return a.store(ctx, key, onNewQueue(edit, needsSeed, beacon))
	}
	return a.store(ctx, key, edit)
}

// store puts the rules and an edit of the sale's state into one transaction.
func (a *amendment) store(ctx context.Context, key int64, edit func(*ledger.Sale)) error {
	if err := a.Ledger.AmendIfQueue(ctx, a.sale.ID, key, a.text, edit); err != nil {
		return err
	}
	a.sale.SetRules(a.rules)
	return nil
}

// onNewQueue adds to an edit the key of another queue, which voids all passes.
// If the old queue's list was closed, the new one gets the given beacon, since the old round may be known.
func onNewQueue(edit func(*ledger.Sale), needsSeed bool, beacon ledger.Beacon) func(*ledger.Sale) {
	return func(state *ledger.Sale) {
		edit(state)
		state.QueueKey = newQueueKey()
		if needsSeed || state.ListSHA256 != "" {
			state.Beacon = beacon
		}
		state.ListSHA256 = ""
		if needsSeed {
			state.Seed = random.Bytes(draw.SeedBytes)
		}
	}
}

// ReplaceSealedQueue gives a sale a new queue, if a server has sealed its old one and then stopped.
func (s *Service) ReplaceSealedQueue(ctx context.Context, r *live.Sale) error {
	key := r.State().QueueKey
	entries, err := s.Sales.Queue(ctx, r)
	if err != nil || !entries.IsSealed() {
		return err
	}
	return s.Sales.TryDefine(ctx, r, func() error {
		if r.State().QueueKey != key {
			return nil
		}
		edit := onNewQueue(func(*ledger.Sale) {}, entries.ClosedList() != nil, announce(s.Sales, r.Rules()))
		if err := s.Sales.Ledger.AmendIfQueue(ctx, r.ID, key, nil, edit); err != nil {
			return err
		}
		return s.Sales.Stores.Intake.Delete(ctx, key)
	})
}
