package retention

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/mail/mailbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
)

// A buyer is erased from a sale by replacing their account and their devices with random ones throughout its journal.
// The replacement is one to one, so a replay makes the same decisions, and gives the same entry ids, positions and
// draw as before. The journal, the holds and the rules change in one transaction, which also raises the queue's
// edition, and every server that sees that reads its queue again. A buyer who can still get a unit is left alone:
// their hold would go to nobody, and a server that still has the old queue could write their account once more.

// Erasure is what the erasure of some buyers has done in the sales.
type Erasure struct {
	Sales     []string    `json:"sales" doc:"The ids of the sales that a buyer was removed from."`
	Webhooks  int         `json:"webhooks" doc:"The stored webhooks that a buyer was removed from."`
	Unreached []Unreached `json:"unreached"`
}

// Unreached is a sale that still has one of the buyers, or may have.
type Unreached struct {
	Sale   string `json:"sale"`
	Reason string `json:"reason" doc:"Why, and what to do before erasing again."`
}

// EraseBuyers removes some account ids or addresses from all sales and their webhooks. Counts, stock and draws stay
// as they are. It is safe to repeat.
func (s *Service) EraseBuyers(ctx context.Context, ids []string) (*Erasure, error) {
	ctx = context.WithoutCancel(ctx)
	report := &Erasure{Sales: []string{}, Unreached: []Unreached{}}
	served := newBuyerEraser(&s.Sales.Stores, s.Sales.Ledger, ids, report)
	served.exclusively = s.exclusively
	if err := served.run(ctx); err != nil {
		return nil, err
	}
	if left := s.Sales.Stores.LeftBehind; left != nil {
		if err := newBuyerEraser(left, &ledger.Ledger{Store: left.Ledger}, ids, report).run(ctx); err != nil {
			return nil, fmt.Errorf("the sales that stayed in the data folder: %w", err)
		}
	}
	return report, nil
}

// buyerEraser is one erasure in one set of stores.
type buyerEraser struct {
	stores *live.Stores
	ledger *ledger.Ledger
	// exclusively is nil for stores that no server runs, where nobody can still get a unit.
	exclusively func(ctx context.Context, id string, change func() error) error
	ids         []string
	// isWanted has the ids as foldAddress gives them.
	isWanted map[string]bool
	// isSpared has the accounts that are left alone in a sale, by the sale and the account.
	isSpared map[[2]string]bool
	report   *Erasure
}

func newBuyerEraser(stores *live.Stores, sales *ledger.Ledger, ids []string, report *Erasure) *buyerEraser {
	e := &buyerEraser{
		stores: stores, ledger: sales, ids: slices.Clone(ids), report: report,
		isWanted: map[string]bool{}, isSpared: map[[2]string]bool{},
	}
	for _, id := range ids {
		folded := foldAddress(id)
		e.isWanted[folded] = true
		if folded != id {
			e.ids = append(e.ids, folded)
		}
	}
	return e
}

// foldAddress gives an address as its mailbox's id. In any other id the letter case tells accounts apart.
func foldAddress(account string) string {
	if !strings.Contains(account, "@") {
		return account
	}
	if parsed, err := mailbox.Parse(account); err == nil {
		return parsed.ID
	}
	return strings.ToLower(strings.TrimSpace(account))
}

func (e *buyerEraser) isBuyer(account string) bool {
	return account != "" && e.isWanted[foldAddress(account)]
}

func (e *buyerEraser) leave(sale, reason string) {
	e.report.Unreached = append(e.report.Unreached, Unreached{sale, reason})
}

func (e *buyerEraser) run(ctx context.Context) error {
	ids, err := e.stores.Ledger.Sales(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := e.eraseFrom(ctx, id)
		if errors.Is(err, stored.ErrDamaged) {
			e.leave(id, "its data cannot be read; delete the sale with force")
		} else if err != nil && !errors.Is(err, ledger.ErrUnknownSale) {
			return fmt.Errorf("sale %s: %w", id, err)
		}
	}
	edited, err := e.stores.Ledger.EditWebhooks(ctx, e.withoutBuyer)
	if err != nil {
		return err
	}
	e.report.Webhooks += edited
	return e.stores.Ledger.Scrub(ctx)
}

// trace is what a sale has of one account.
type trace struct {
	devices              []queue.Device
	hasHold, hasOpenHold bool
}

func (e *buyerEraser) eraseFrom(ctx context.Context, id string) error {
	traces, err := e.findTraces(ctx, id)
	if err != nil || len(traces) == 0 {
		return err
	}
	if e.exclusively == nil {
		return e.rewrite(ctx, id, traces)
	}
	return e.exclusively(ctx, id, func() error {
		// A buyer may have moved on since the first look, which has held up no shopper.
		traces, err := e.findTraces(ctx, id)
		if err != nil {
			return err
		}
		if err := e.spareActive(ctx, id, traces); err != nil || len(traces) == 0 {
			return err
		}
		return e.rewrite(ctx, id, traces)
	})
}

// findTraces returns the buyers' accounts in a sale, as the sale spells them.
func (e *buyerEraser) findTraces(ctx context.Context, id string) (map[string]*trace, error) {
	state, rules, err := live.LoadSale(ctx, e.ledger, id)
	if err != nil || state.QueueKey == 0 {
		return nil, err
	}
	traces := map[string]*trace{}
	traceOf := func(account string) *trace {
		if traces[account] == nil {
			traces[account] = &trace{}
		}
		return traces[account]
	}
	for _, account := range rules.Invited {
		if e.isBuyer(account) {
			traceOf(account)
		}
	}
	withAddress, err := e.findAddresses(ctx, state)
	if err != nil {
		return nil, err
	}
	for _, account := range withAddress {
		traceOf(account)
	}
	// Before the draw, an entry may still be on its way to the journal.
	for i := 0; i < len(e.ids) && state.ListSHA256 == "" && e.exclusively != nil; i++ {
		if err := e.stores.Intake.Sync(ctx, state.QueueKey, e.ids[i]); err != nil {
			return nil, err
		}
	}
	err = e.eachBatch(ctx, state.QueueKey, func(_ int64, records []queue.Record) {
		for i := range records {
			if record := &records[i]; e.isBuyer(record.Account) {
				found := traceOf(record.Account)
				if record.Kind == queue.Enter || record.Kind == queue.Join {
					found.devices = append(found.devices, record.Device)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for filter := (ledger.HoldFilter{Limit: ledger.MaxBatch}); ; {
		holds, err := e.ledger.Holds(ctx, id, filter)
		if err != nil || len(holds) == 0 {
			return traces, err
		}
		for _, hold := range holds {
			filter.After = hold.Number
			if e.isBuyer(hold.UserID) {
				found := traceOf(hold.UserID)
				found.hasHold = !hold.IsSuperseded
				found.hasOpenHold = hold.State == ledger.Held
			}
		}
	}
}

// findAddresses returns the buyers' accounts that a sale has an address for. They may never have had a pass.
func (e *buyerEraser) findAddresses(ctx context.Context, state *ledger.Sale) (accounts []string, _ error) {
	for account := range e.isWanted {
		if !state.Mail.HasContacts || !strings.Contains(account, "@") {
			continue
		}
		contacts, err := e.ledger.Contacts(ctx, state.ID, ledger.ContactFilter{Accounts: []string{account}})
		if err != nil {
			return nil, err
		}
		signIns, err := e.ledger.SignIns(ctx, state.ID, ledger.SignInFilter{Account: account})
		if err != nil {
			return nil, err
		}
		if len(contacts) > 0 || len(signIns) > 0 {
			accounts = append(accounts, account)
		}
	}
	return accounts, nil
}

func (e *buyerEraser) eachBatch(
	ctx context.Context, key int64, visit func(position int64, records []queue.Record),
) error {
	for position := int64(0); ; {
		batches, err := e.stores.Intake.Journal().ReadBatches(ctx, key, position)
		if err != nil {
			return err
		}
		for _, batch := range batches {
			position++
			records, err := queue.Decode(batch)
			if err != nil {
				return fmt.Errorf("batch %d %w", position, err)
			}
			visit(position, records)
		}
		if len(batches) < queue.MaxBatchesRead {
			return nil
		}
	}
}

// spareActive takes out of traces those who have an open hold, or may yet get one.
func (e *buyerEraser) spareActive(ctx context.Context, id string, traces map[string]*trace) error {
	state, err := e.ledger.State(ctx, id)
	if err != nil {
		return err
	}
	entries := queue.NewState()
	if !state.IsClosed && !state.IsOver() {
		if err := e.stores.Intake.Sync(ctx, state.QueueKey, ""); err != nil {
			return err
		}
		entries, err = e.stores.Intake.Open(ctx, state.QueueKey)
		if err != nil {
			return err
		}
	}
	count := len(traces)
	for account, found := range traces {
		shopper := entries.Find(account)
		isWaiting := shopper.IsQueued() && !found.hasHold && !state.Items[shopper.Entry.Item].IsSoldOut()
		if isWaiting || found.hasOpenHold {
			e.isSpared[[2]string{id, account}] = true
			delete(traces, account)
		}
	}
	if len(traces) < count {
		e.leave(id, "a buyer still waits in its line or has an open hold; "+
			"erase again once they have had their turn, or the sale is over")
	}
	return nil
}

func (e *buyerEraser) rewrite(ctx context.Context, id string, traces map[string]*trace) error {
	state, rules, err := live.LoadSale(ctx, e.ledger, id)
	if err != nil {
		return err
	}
	erasure := &ledger.AccountErasure{
		Accounts: slices.Collect(maps.Keys(traces)), QueueKey: state.QueueKey, Batches: map[int64][]byte{},
	}
	// A copy of an entry that stayed outside the journal would later be added to it again.
	if err := e.stores.Intake.DropCopies(ctx, state.QueueKey, erasure.Accounts); err != nil {
		e.leave(id, fmt.Sprintf("its entries in Valkey cannot be deleted (%v); erase again once that answers", err))
		return nil
	}
	aliases := map[string]string{}
	devices := map[queue.Device]queue.Device{}
	for account, found := range traces {
		aliases[account] = ledger.NewAlias()
		for _, device := range found.devices {
			devices[device] = queue.Device(random.Bytes(len(device)))
		}
	}
	err = e.eachBatch(ctx, state.QueueKey, func(position int64, records []queue.Record) {
		if replaceInRecords(records, aliases, devices) {
			erasure.Batches[position] = queue.Encode(records)
		}
	})
	if err != nil {
		return err
	}
	// The alias keeps its place in the list, since an empty one would admit everybody.
	if replaceInList(rules.Invited, aliases) {
		slices.Sort(rules.Invited)
		erasure.Rules, err = rules.Encode()
		if err != nil {
			return err
		}
	}
	if err := e.ledger.EraseAccounts(ctx, id, erasure); err != nil {
		return err
	}
	e.report.Sales = append(e.report.Sales, id)
	return nil
}

// replaceInRecords also replaces a device in another account's record, whose outcome may have depended on it.
func replaceInRecords(
	records []queue.Record, aliases map[string]string, devices map[queue.Device]queue.Device,
) (isChanged bool) {
	for i := range records {
		if alias, isFound := aliases[records[i].Account]; isFound {
			records[i].Account = alias
			isChanged = true
		}
		if device, isFound := devices[records[i].Device]; isFound {
			records[i].Device = device
			isChanged = true
		}
	}
	return isChanged
}

func replaceInList(accounts []string, aliases map[string]string) (isChanged bool) {
	for i, account := range accounts {
		if alias, isFound := aliases[account]; isFound {
			accounts[i] = alias
			isChanged = true
		}
	}
	return isChanged
}

// withoutBuyer returns a webhook's body with an empty user_id, or nil if it names none of the buyers.
func (e *buyerEraser) withoutBuyer(sale string, body []byte) []byte {
	var webhook struct {
		Data struct {
			UserID json.RawMessage `json:"user_id"`
		}
	}
	var account string
	if json.Unmarshal(body, &webhook) != nil || json.Unmarshal(webhook.Data.UserID, &account) != nil {
		return nil
	}
	if !e.isBuyer(account) || e.isSpared[[2]string{sale, account}] {
		return nil
	}
	field := []byte(`"user_id":`)
	return bytes.Replace(body, slices.Concat(field, webhook.Data.UserID), slices.Concat(field, []byte(`""`)), 1)
}

// exclusively runs a change to a sale while no server changes its rules, and this one adds nothing to its queue.
func (s *Service) exclusively(ctx context.Context, id string, change func() error) error {
	return s.Sales.Define(ctx, id, func() error { return s.editIfLoaded(id, change) })
}
