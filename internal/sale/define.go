package sale

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// maxSales bounds those that are kept.
const maxSales = 10_000

func randomBytes(size int) []byte {
	random := make([]byte, size)
	_, _ = rand.Read(random) // it never fails
	return random
}

func random64() uint64 { return binary.LittleEndian.Uint64(randomBytes(8)) }

func newLineKey() int64 { return int64(random64() >> 1) }

// Put creates a sale, or changes its rules. The same rules again change nothing.
func (s *Service) Put(ctx context.Context, id string, rules *Rules) error {
	return s.setRules(ctx, id, rules, true)
}

// Create is Put, but refuses other rules for a sale that exists.
func (s *Service) Create(ctx context.Context, id string, rules *Rules) error {
	return s.setRules(ctx, id, rules, false)
}

func (s *Service) setRules(ctx context.Context, id string, rules *Rules, replaces bool) error {
	if err := s.tryStripe(ctx, id, rules); err != nil {
		return err
	}
	s.defining.Lock()
	defer s.defining.Unlock()
	ctx = context.WithoutCancel(ctx)
	err := s.define(ctx, func() error { return s.put(ctx, id, rules, replaces) })
	if r := s.known(id); err == nil && r != nil {
		s.step(ctx, r)
	}
	return err
}

func (s *Service) put(ctx context.Context, id string, rules *Rules, replaces bool) error {
	if err := s.unreadable.check(id); err != nil {
		return err
	}
	r := s.known(id)
	if r != nil {
		rules = r.keepStock(rules)
		changed := slices.Concat(slices.Collect(maps.Values(rules.differences(r.rules.Load())))...)
		if len(changed) == 0 {
			return nil
		}
		if !replaces {
			slices.Sort(changed)
			return refusal.New(refusal.SaleExists,
				"sale %s exists, and these rules would change its %s; choose another id, or replace them with replace=true",
				id, strings.Join(changed, ", "))
		}
	}
	err := s.checkSetting(id, rules)
	if err == nil && r == nil {
		err = s.create(ctx, id, rules)
	} else if err == nil {
		err = s.amend(ctx, r, rules)
	}
	if err == nil {
		r, err = s.findFresh(id)
	}
	if err == nil {
		s.logger.Info("sale set", "sale", id, "opens_at", rules.OpensAt, "seed_sha256", draw.SeedSHA256(r.state.Load().Seed))
	} else if refusal.CodeOf(err) == "" && !s.hasPeers() {
		s.reload(ctx, id)
	}
	return err
}

// reload takes a sale from the ledger after a commit that has seemed to fail, and may have been made. It needs defining.
func (s *Service) reload(ctx context.Context, id string) {
	state, rules, err := loadSale(ctx, s.ledger, id)
	if err != nil {
		if !errors.Is(err, ledger.ErrUnknownSale) {
			s.logger.Warn("a sale cannot be read back after a change", "sale", id, "error", err)
		}
		return
	}
	if r := s.known(id); r != nil {
		r.editing.Lock()
		defer r.editing.Unlock()
		s.noteChange(state)
		r.rules.Store(rules)
	} else {
		s.add(state, rules)
	}
}

func (s *Service) add(state *ledger.Sale, rules *Rules) *running {
	sales := maps.Clone(*s.sales.Load())
	sales[state.ID] = s.newRunning(state, rules)
	s.sales.Store(&sales)
	s.unreadable.remove(state.ID)
	return sales[state.ID]
}

func (s *Service) remove(id string) {
	if r := s.known(id); r != nil {
		sales := maps.Clone(*s.sales.Load())
		delete(sales, id)
		s.sales.Store(&sales)
		r.published.Load().replace()
		s.stores.Intake.Unload(r.state.Load().QueueKey)
	}
}

// checkSetting refuses rules that this server cannot carry out.
func (s *Service) checkSetting(id string, rules *Rules) error {
	if !idSyntax.MatchString(id) {
		return refusal.New(refusal.InvalidRules, "a sale's id has up to 64 letters, digits, dots, dashes and underscores, and begins with a letter or a digit")
	}
	if turnstile := s.policy.Load().Turnstile; rules.Challenge == Turnstile && (turnstile.Secret == "" || turnstile.SiteKey == "") {
		return refusal.New(refusal.InvalidRules, "challenge is turnstile, which needs turnstile.site_key and turnstile.secret in the server's config")
	}
	if rules.Payment == Stripe && s.policy.Load().stripe == nil {
		return refusal.New(refusal.InvalidRules, "payment is stripe, which needs stripe.secret_key in the server's config")
	}
	for _, earlier := range rules.ExcludeWinnersOf {
		if r := s.known(earlier); r == nil || earlier == id || r.state.Load().IsErased {
			return refusal.New(refusal.InvalidRules, "exclude_winners_of names %.80q, which is not another sale whose winners are still known", earlier)
		}
	}
	return nil
}

func (s *Service) create(ctx context.Context, id string, rules *Rules) error {
	if len(*s.sales.Load()) >= maxSales {
		return refusal.New(refusal.OverLimit, "the server has the limit of %d sales; delete some that are over", maxSales)
	}
	state := &ledger.Sale{
		ID: id, Nonce: rand.Text(), QueueKey: newLineKey(), Seed: randomBytes(draw.SeedBytes),
		Terms: rules.terms(), Items: rules.stock(),
	}
	text, err := rules.stored()
	if err == nil {
		err = s.ledger.Create(ctx, state, text)
	}
	if err == nil && !s.hasPeers() {
		s.add(state, rules)
	}
	return err
}

// keepStock takes a stock that a restock has led to for the one that the sale began with, so that either changes nothing.
func (r *running) keepStock(rules *Rules) *Rules {
	kept, old, state := *rules, r.rules.Load(), r.state.Load()
	kept.Items = slices.Clone(rules.Items)
	for i := range min(len(kept.Items), len(old.Items)) {
		if item := &kept.Items[i]; item.SKU == old.Items[i].SKU && item.Stock == state.Items[i].Stock {
			item.Stock = old.Items[i].Stock
		}
	}
	return &kept
}

func (s *Service) amend(ctx context.Context, r *running, rules *Rules) error {
	text, err := rules.stored()
	if err != nil {
		return err
	}
	if r.state.Load().IsClosed {
		return refusal.New(refusal.SaleClosed, "the sale is closed, so its rules stay; make a new one under another id")
	}
	changed := rules.differences(r.rules.Load())
	frozen := slices.Concat(changed[""], changed["admission"])
	edit, key := func(*ledger.Sale) {}, r.state.Load().QueueKey
	if len(frozen) > 0 && r.state.Load().Recorded > 0 {
		return refusal.New(refusal.RulesFrozen,
			"someone has bought, so these rules can no longer change: %s", strings.Join(frozen, ", "))
	}
	if len(frozen) > 0 {
		r.editing.Lock()
		defer r.editing.Unlock()
		book, err := s.book(ctx, r)
		if err == nil {
			err = s.stores.Intake.Sync(ctx, key, "")
		}
		if err != nil {
			return err
		}
		// A seed that a draw has shown cannot serve another.
		needsSeed, changesItems := book.Drawn() != nil && s.now().Before(rules.OpensAt), slices.Contains(frozen, "items")
		voidsPasses := needsSeed || len(changed["admission"]) > 0
		// Another server may be taking an entry by the old rules just now.
		needsSeal := s.hasPeers() && (voidsPasses || changesItems)
		if needsSeal && book.Counts().Made == 0 {
			if _, err := s.stores.Intake.Submit(ctx, key, &queue.Record{Kind: queue.Seal}); err != nil {
				return err
			}
		}
		if book.Counts().Made > 0 {
			return refusal.New(refusal.RulesFrozen, "someone has entered, so these rules can no longer change: %s. Stock changes by restock", strings.Join(frozen, ", "))
		}
		edit = func(state *ledger.Sale) {
			if state.Terms = rules.terms(); changesItems {
				state.Items = r.restocked(rules, state.Items)
			}
		}
		if needsSeal {
			return s.renewLine(ctx, r, key, book, text, edit)
		} else if voidsPasses {
			if err := s.stores.Intake.Delete(ctx, key); err != nil {
				return err
			}
			edit = onNewLine(edit, needsSeed)
		}
	}
	if err := s.ledger.AmendIfQueue(ctx, r.id, key, text, edit); err != nil || s.hasPeers() {
		return err
	}
	r.rules.Store(rules)
	return nil
}

// onNewLine adds to a change the key of another line, which voids all passes.
func onNewLine(edit func(*ledger.Sale), needsSeed bool) func(*ledger.Sale) {
	return func(state *ledger.Sale) {
		edit(state)
		if state.QueueKey, state.ListSHA256 = newLineKey(), ""; needsSeed {
			state.Seed = randomBytes(draw.SeedBytes)
		}
	}
}

// restocked returns the new rules' items. One whose stock they leave as it was declared keeps its restocks.
func (r *running) restocked(rules *Rules, current []ledger.Item) []ledger.Item {
	items, old := rules.stock(), r.rules.Load()
	for i := range items {
		if at, err := old.item(items[i].SKU); err == nil && old.Items[at].Stock == items[i].Stock {
			items[i].Stock, items[i].Available = current[at].Stock, current[at].Stock
		}
	}
	return items
}

// Rules returns a sale's rules, with the defaults filled in. The caller must not change them.
func (s *Service) Rules(id string) (*Rules, error) {
	r, err := s.findFresh(id)
	if err != nil {
		return nil, err
	}
	return r.rules.Load(), nil
}
