package sale

import (
	"context"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// tally counts what has happened before the ledger, until that gets it with the next audit.
type tally struct {
	saving, mutex sync.Mutex
	unsaved       ledger.Tally
}

func (t *tally) add(more ledger.Tally) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.unsaved = t.unsaved.Plus(more)
}

func (t *tally) take() (unsaved ledger.Tally) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	unsaved, t.unsaved = t.unsaved, unsaved
	return unsaved
}

// total returns what the ledger has of a sale, with what it has yet to get.
func (t *tally) total(r *running) ledger.Tally {
	t.saving.Lock()
	defer t.saving.Unlock()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return r.state.Load().Tally.Plus(t.unsaved)
}

func (t *tally) addRefusal(code refusal.Code) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.unsaved.Refusals == nil {
		t.unsaved.Refusals = map[refusal.Code]int64{}
	}
	t.unsaved.Refusals[code]++
}

// record counts a refusal by its reason, and notes a store's failure.
func (s *Service) record(r *running, err *error) {
	if code := refusal.CodeOf(*err); !s.failed(r, *err) && code != "" {
		r.tally.addRefusal(code)
	}
}

// CountRefusal records one that was made before the service was asked.
func (s *Service) CountRefusal(id string, code refusal.Code) {
	if r := s.known(id); r != nil {
		r.tally.addRefusal(code)
	}
}

// tallyOf returns the ledger's, with the book's counts. It loads no book that is not in use.
func (s *Service) tallyOf(ctx context.Context, r *running) ledger.Tally {
	state := r.state.Load()
	counted := state.Tally
	if !state.IsErased && (!state.IsOver() || s.now().Sub(time.UnixMilli(r.usedAt.Load())) < idleBook) && !r.isFailing(s.now()) {
		if book, err := s.stores.Intake.Open(ctx, state.QueueKey); err == nil && s.stores.Intake.Sync(ctx, state.QueueKey, "") == nil {
			counts := book.Counts()
			counted.Passes, counted.Entries = counts.Passes, counts.Entries
		}
	}
	return counted
}

// saveTally holds saving, so that nobody sees a count in both places or in neither.
func (s *Service) saveTally(ctx context.Context, r *running) error {
	counted := s.tallyOf(ctx, r)
	r.tally.saving.Lock()
	defer r.tally.saving.Unlock()
	news, kept := r.tally.take(), r.state.Load().Tally
	isAllocator := s.IsAllocator()
	if news.NewAccounts == 0 && len(news.Refusals) == 0 && (!isAllocator || counted.Passes == kept.Passes && counted.Entries == kept.Entries) {
		return nil
	}
	err := s.ledger.Amend(ctx, r.id, nil, func(state *ledger.Sale) {
		if state.Tally = state.Tally.Plus(news); isAllocator {
			state.Tally.Passes, state.Tally.Entries = counted.Passes, counted.Entries
		}
	})
	if err != nil {
		r.tally.add(news)
	}
	return err
}

// audit is the running audit.
func (s *Service) audit(ctx context.Context, r *running) error {
	if !hasPassed(auditEvery, r.auditedAt, s.now()) {
		return nil
	}
	if state := r.state.Load(); !state.IsOver() || state.Version+1 != r.auditedVersion {
		if _, err := s.auditNow(ctx, r); err != nil {
			return err
		}
		r.auditedVersion = state.Version + 1
	}
	// A write would pass for a heartbeat, and let the holds' time run while the sale shows as paused.
	if r.auditedAt = s.now(); r.isFailing(r.auditedAt) {
		return nil
	}
	return s.saveTally(ctx, r)
}

func (s *Service) auditNow(ctx context.Context, r *running) (*ledger.Sale, error) {
	state, divergence, err := s.ledger.Audit(ctx, r.id)
	if state == nil {
		return nil, err
	}
	// A commit that has seemed to fail may have been made.
	if s.noteChange(state); r.divergence.Swap(int64(divergence)) == 0 && divergence > 0 {
		s.logger.Error("the counters differ from the holds, so the sale is paused", "sale", r.id, "divergence", divergence)
	}
	return state, err
}

// Audit is a sale's books.
type Audit struct {
	ID              string                 `json:"id"`
	Name            string                 `json:"name"`
	State           State                  `json:"state" enum:"scheduled,registering,open,all_held,paused,sold_out,closed"`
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
	Restored        *Restored              `json:"restored,omitempty" doc:"Set while the sale has come from a backup, and waits to be reconciled."`
}

// AuditItem is one item's counters.
type AuditItem struct {
	SKU       string `json:"sku"`
	Stock     int    `json:"stock"`
	Available int    `json:"available"`
	Held      int    `json:"held"`
	Sold      int    `json:"sold"`
}

// Audit checks a sale's counters against its holds, now.
func (s *Service) Audit(ctx context.Context, id string) (*Audit, error) {
	r, err := s.findFresh(id)
	if err != nil {
		return nil, err
	}
	state, err := s.auditNow(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, r, state), nil
}

// List returns every sale's books, as of its last audit and change.
func (s *Service) List(ctx context.Context) []*Audit {
	audits := []*Audit{}
	for _, r := range s.all() {
		audits = append(audits, s.describe(ctx, r, r.state.Load()))
	}
	for _, id := range s.unreadable.ids() {
		if s.known(id) == nil {
			audits = append(audits, &Audit{
				ID: id, State: Paused, Items: []AuditItem{}, Refusals: map[refusal.Code]int64{}, IsUnreadable: true,
			})
		}
	}
	return audits
}

func (s *Service) describe(ctx context.Context, r *running, state *ledger.Sale) *Audit {
	counted, total, rules, now := s.tallyOf(ctx, r), r.tally.total(r), r.rules.Load(), s.now()
	a := &Audit{
		ID: r.id, Name: rules.Name, State: r.frame(now).status.State, OpensAt: rules.OpensAt, Passes: counted.Passes, Entries: counted.Entries,
		Divergence: int(r.divergence.Load()), RefundsRequired: state.RefundsRequired, NewAccounts: total.NewAccounts, Refusals: total.Refusals,
		GivenBack: state.GivenBack, OpenCheckouts: state.OpenCheckouts, IsPractice: rules.Practice, IsErased: state.IsErased, IsFailing: r.isFailing(now),
		Restored: restoredOf(state),
	}
	for _, item := range state.Items {
		a.Items = append(a.Items, AuditItem{item.SKU, item.Stock, item.Available, item.Held, item.Sold})
	}
	return a
}
