// Package spelling finds a mailbox in lists of accounts, however they spell it.
package spelling

import (
	"context"
	"strings"
	"sync"
	"weak"

	"github.com/brisk/brisk/internal/mail/mailbox"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Matcher remembers, for each sale, the mailboxes that its lists spell otherwise than by their ids. The zero value is
// ready.
type Matcher struct {
	mutex sync.Mutex
	// invited is keyed by the rules, and winners by the sale. An entry goes once its key has been freed.
	invited map[weak.Pointer[rule.Rules]]mailboxes
	winners map[weak.Pointer[live.Sale]]winners
}

// mailboxes is a set of their ids.
type mailboxes map[string]bool

func (m mailboxes) addIfRespelled(account string) {
	if id := mailbox.Fold(account); id != account {
		m[id] = true
	}
}

type winners struct {
	mailboxes
	asOf salesMark
}

// salesMark changes whenever the sold holds, or their accounts, may have.
type salesMark struct {
	changedAt, queueVersion int64
	sold                    int
	isErased                bool
}

// IsInvited reports whether the rule invited lets an account take part. An id from the shop must be listed as it is.
func (m *Matcher) IsInvited(rules *rule.Rules, account *guard.Account) bool {
	if rules.Invites(account.ID) {
		return true
	}
	if !account.IsMailed {
		return false
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	respelled, isKnown := m.invited[weak.Make(rules)]
	if !isKnown {
		respelled = mailboxes{}
		for _, listed := range rules.Invited {
			respelled.addIfRespelled(listed)
		}
		m.invited = with(m.invited, rules, respelled)
	}
	return respelled[account.ID]
}

// HasBought reports whether an account, or another spelling of its mailbox, has bought in a sale.
func (m *Matcher) HasBought(ctx context.Context, sales *live.Sales, id, account string) (bool, error) {
	folded := mailbox.Fold(account)
	hasBought, err := sales.Ledger.HasBought(ctx, id, account)
	if !hasBought && err == nil && folded != account {
		hasBought, err = sales.Ledger.HasBought(ctx, id, folded)
	}
	r := sales.Known(id)
	if hasBought || err != nil || r == nil || !strings.Contains(account, "@") {
		return hasBought, err
	}
	respelled, err := m.winnersOf(ctx, sales, r)
	return respelled[folded], err
}

func (m *Matcher) winnersOf(ctx context.Context, sales *live.Sales, r *live.Sale) (mailboxes, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	state := r.State()
	mark := salesMark{int64(state.ChangedAt), state.QueueVersion, state.Total().Sold, state.IsErased}
	if known, isKnown := m.winners[weak.Make(r)]; isKnown && known.asOf == mark {
		return known.mailboxes, nil
	}
	respelled := mailboxes{}
	for filter := (ledger.HoldFilter{State: ledger.Sold, Limit: ledger.MaxBatch}); ; {
		holds, err := sales.Ledger.Holds(ctx, r.ID, filter)
		if err != nil {
			return nil, err
		}
		if len(holds) == 0 {
			m.winners = with(m.winners, r, winners{respelled, mark})
			return respelled, nil
		}
		for _, hold := range holds {
			respelled.addIfRespelled(hold.UserID)
			filter.After = hold.Number
		}
	}
}

// with returns a cache that has one more value, and none whose key has been freed.
func with[K, V any](cache map[weak.Pointer[K]]V, key *K, value V) map[weak.Pointer[K]]V {
	next := map[weak.Pointer[K]]V{}
	for old, kept := range cache {
		if old.Value() != nil {
			next[old] = kept
		}
	}
	next[weak.Make(key)] = value
	return next
}
