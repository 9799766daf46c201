package notify

import (
	"context"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
)

// An entry is in the journal, and no transaction of the ledger tells a shopper that they have lost. So this news is
// found by a sweep through each sale's entries, which starts again when an item sells out or the sale closes. A
// contact is marked with its last news in the transaction that queues the mail, so each is queued once, whatever
// crashes. The sweep stops while the queue is long, which keeps its writes to the pace of the mail server.

const (
	// sweepPage is how many entries one transaction covers.
	sweepPage = 200
	// bulkBacklog is the length of the bulk queue at which the sweep waits.
	bulkBacklog = 2000
)

// The types of news.
const (
	entered    = "entered"
	waitlisted = "waitlisted"
	lost       = "lost"
	passedOver = "passed_over"
)

var stages = map[string]int{entered: 1, waitlisted: 2, lost: 3, passedOver: 3}

func newsOf(kind string, shopper *queue.Shopper) ledger.News {
	return ledger.News{Type: kind, Entry: shopper.Entry.ID.String(), Stage: stages[kind]}
}

// Sweep queues the news that is due, as far as there is room, and deletes the sign-ins that have expired.
func (s *Service) Sweep(ctx context.Context) error {
	var failures error
	hasAddresses := false
	for _, r := range s.Sales.All() {
		state := r.State()
		if !state.Mail.HasContacts || state.IsErased {
			continue
		}
		hasAddresses = true
		if err := s.sweepSale(ctx, r); err != nil {
			failures = errors.Join(failures, fmt.Errorf("sale %s: %w", r.ID, err))
		}
	}
	if !hasAddresses {
		return nil
	}
	expired := s.Sales.Clock.Settled(s.Sales.Now(), ledger.SignInLife).Add(-ledger.SignInLife)
	return errors.Join(failures, s.Sales.Stores.Ledger.TrimSignIns(ctx, order.TimeOf(expired)))
}

// phaseOf sums up all that can change the news of an entry that has been looked at.
func phaseOf(state *ledger.Sale, rules *rule.Rules) string {
	text := fmt.Appendln(nil, state.QueueKey, state.QueueVersion, state.IsClosed, rules.WaitingList)
	for i := range state.Items {
		item := &state.Items[i]
		text = fmt.Appendln(text, item.IsSoldOut())
		// Only among the last units can the line pass a party over.
		if rules.AllOrNothing && item.Stock-item.Sold < rules.PerBuyer {
			text = fmt.Appendln(text, item.Cursor)
		}
	}
	return fmt.Sprintf("%016x", xxh3.Hash(text))
}

func (s *Service) sweepSale(ctx context.Context, r *live.Sale) error {
	state := r.State()
	rules := r.Rules()
	sweep := state.Mail.Sweep
	if phase := phaseOf(state, rules); phase != sweep.Phase {
		sweep = ledger.Sweep{Phase: phase}
	}
	takesEntries := !state.IsClosed && (!state.IsOver() || rules.WaitingList)
	if sweep.IsComplete && !takesEntries || state.IsRestored() || r.IsFailing(s.Sales.Now()) {
		return nil
	}
	entries, err := s.Sales.Queue(ctx, r)
	if err != nil {
		return err
	}
	if err := s.Sales.Stores.Intake.Sync(ctx, state.QueueKey, ""); err != nil {
		return err
	}
	if sweep.IsComplete && sweep.Entries >= entries.Counts().Made {
		return nil
	}
	backlog, err := s.Outbox.CountMessages(ctx, outbox.BulkMail, outbox.Pending)
	sweep.IsComplete = false
	for err == nil && backlog < bulkBacklog && !sweep.IsComplete && ctx.Err() == nil {
		shoppers := entries.Entrants(sweep.Entries, sweepPage)
		sweep.Entries += len(shoppers)
		sweep.IsComplete = len(shoppers) < sweepPage
		var queued int
		queued, err = s.tell(ctx, r, shoppers, sweep)
		backlog += queued
	}
	return err
}

// tell queues some shoppers' news. It writes nothing for a page without any, unless that is the last.
func (s *Service) tell(ctx context.Context, r *live.Sale, shoppers []queue.Shopper, sweep ledger.Sweep) (int, error) {
	news := map[string]ledger.News{}
	for i := range shoppers {
		kind, err := newsFor(ctx, s.Sales.Ledger, r.State(), r.Rules(), &shoppers[i])
		if err != nil {
			return 0, err
		}
		if kind != "" {
			news[shoppers[i].Entry.Account] = newsOf(kind, &shoppers[i])
		}
	}
	if !sweep.IsComplete {
		hasUntold, err := s.Sales.Ledger.HasUntold(ctx, r.ID, news)
		if err != nil || !hasUntold {
			return 0, err
		}
	}
	return s.Sales.Ledger.Tell(ctx, r.ID, news, sweep)
}

// newsFor returns the type of news that is true of a shopper now. It is empty for one who hears of their hold instead.
func newsFor(
	ctx context.Context, book *ledger.Ledger, state *ledger.Sale, rules *rule.Rules, shopper *queue.Shopper,
) (string, error) {
	if !shopper.IsQueued() || int(shopper.Entry.Item) >= len(state.Items) {
		return "", nil
	}
	item := &state.Items[shopper.Entry.Item]
	hasHadTurn := shopper.Position > 0 && shopper.Position <= item.Cursor
	mayBePassedOver := hasHadTurn && rules.AllOrNothing && shopper.Entry.Quantity > 1
	// After a restore, a purchase may have been recorded out of turn.
	if mayBePassedOver || state.Recorded > 0 {
		holds, err := book.Holds(ctx, state.ID, ledger.HoldFilter{User: shopper.Entry.Account, Limit: 1})
		if err != nil || len(holds) > 0 {
			return "", err
		}
	}
	switch {
	case mayBePassedOver:
		return passedOver, nil
	case hasHadTurn:
		return "", nil
	case state.IsClosed, item.IsSoldOut() && !rules.WaitingList:
		return lost, nil
	case item.IsSoldOut():
		return waitlisted, nil
	}
	return entered, nil
}
