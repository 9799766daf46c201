// Package operator carries out what the person who runs a sale asks for: creating it, changing its rules, pausing it,
// restocking it, inviting shoppers, and reconciling it after a restore.
package operator

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/random"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// maxSales bounds those that are kept.
const maxSales = 10_000

// Put creates a sale, or changes its rules. The same rules again change nothing.
func (s *Service) Put(ctx context.Context, id string, rules *rule.Rules) error {
	return s.setRules(ctx, id, rules, true)
}

// Create is Put, but refuses other rules for a sale that exists.
func (s *Service) Create(ctx context.Context, id string, rules *rule.Rules) error {
	return s.setRules(ctx, id, rules, false)
}

// keepStock takes a stock that a restock has led to for the one that the sale began with, so that either changes
// nothing.
func keepStock(r *live.Sale, rules *rule.Rules) *rule.Rules {
	kept := *rules
	old := r.Rules()
	state := r.State()
	kept.Items = slices.Clone(rules.Items)
	for i := range min(len(kept.Items), len(old.Items)) {
		if item := &kept.Items[i]; item.SKU == old.Items[i].SKU && item.Stock == state.Items[i].Stock {
			item.Stock = old.Items[i].Stock
		}
	}
	return &kept
}

// restocked returns the new rules' items. One whose stock they leave as it was declared keeps its restocks.
func restocked(r *live.Sale, rules *rule.Rules, current []ledger.Item) []ledger.Item {
	items := rules.Stock()
	old := r.Rules()
	for i := range items {
		if at, err := old.Item(items[i].SKU); err == nil && old.Items[at].Stock == items[i].Stock {
			items[i].Stock, items[i].Available = current[at].Stock, current[at].Stock
		}
	}
	return items
}

// Rules returns a sale's rules, with the defaults filled in. The caller must not change them.
func (s *Service) Rules(id string) (*rule.Rules, error) {
	r, err := s.Sales.FindFresh(id)
	if err != nil {
		return nil, err
	}
	return r.Rules(), nil
}

// Service carries out an operator's commands.
type Service struct {
	Sales     *live.Sales
	Allocator *allocator.Allocator
	Outbox    outbox.Store
}

func newQueueKey() int64 { return int64(random.Uint64() >> 1) }

func (s *Service) setRules(ctx context.Context, id string, rules *rule.Rules, replaces bool) error {
	// The provider may be slow, so this comes before any lock.
	if err := checkout.TryRules(ctx, s.Sales, id, rules); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	var isChanged bool
	err := s.Sales.Define(ctx, id, func() (err error) {
		isChanged, err = s.put(ctx, id, rules, replaces)
		return err
	})
	if err != nil {
		return err
	}
	r, err := s.Sales.Find(id)
	if err != nil {
		return err
	}
	if isChanged {
		s.Sales.Logger.InfoContext(ctx, "sale set", "sale", id, "opens_at", rules.OpensAt, "seed_sha256",
			draw.SeedSHA256(r.State().Seed))
	}
	s.Allocator.Step(ctx, r)
	return nil
}

func (s *Service) put(ctx context.Context, id string, rules *rule.Rules, replaces bool) (isChanged bool, _ error) {
	if err := s.Sales.CheckReadable(id); err != nil {
		return false, err
	}
	r := s.Sales.Known(id)
	if r != nil {
		rules = keepStock(r, rules)
		changed := rules.Differences(r.Rules()).All()
		if len(changed) == 0 {
			return false, nil
		}
		if !replaces {
			return false, refusal.New(refusal.SaleExists,
				"sale %s exists, and these rules would change its %s; choose another id, or replace them with replace=true",
				id, strings.Join(changed, ", "))
		}
	}
	if err := s.checkSetting(id, rules); err != nil {
		return false, err
	}
	text, err := rules.Encode()
	if err != nil {
		return false, err
	}
	if r == nil {
		return true, s.create(ctx, id, rules, text)
	}
	return true, (&amendment{Sales: s.Sales, sale: r, rules: rules, text: text}).apply(ctx)
}

func (s *Service) create(ctx context.Context, id string, rules *rule.Rules, text []byte) error {
	if s.Sales.Len() >= maxSales {
		return refusal.New(refusal.OverLimit, "the server has the limit of %d sales; delete some that are over", maxSales)
	}
	beacon := announce(s.Sales, rules)
	if err := checkClosing(rules, beacon); err != nil {
		return err
	}
	return s.Sales.Ledger.Create(ctx, &ledger.Sale{
		ID:       id,
		Nonce:    rand.Text(),
		QueueKey: newQueueKey(),
		Seed:     random.Bytes(draw.SeedBytes),
		Beacon:   beacon,
		Terms:    rules.Terms(),
		Items:    rules.Stock(),
	}, text)
}
