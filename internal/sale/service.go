// Package sale is the flash-sale service: it admits shoppers, lines them up, and has the ledger
// give them holds. It keeps data only through Stores.
package sale

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/payment"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Options are what a service is started with.
type Options struct {
	Stores   Stores
	Settings *config.Sales
	Now      func() time.Time
	// Clock knows of the jumps behind Now. Without it, Now is taken to be right.
	Clock  *clock.Clock
	Logger *slog.Logger
}

// Service runs all sales. Holds are made and ended only while Run runs and, among peers, Allocate.
type Service struct {
	stores Stores
	ledger *ledger.Ledger
	clock  *clock.Clock
	now    func() time.Time
	logger *slog.Logger
	policy atomic.Pointer[policy]
	// sales is replaced whole, by whoever holds defining or, where there are peers, refreshing.
	sales                atomic.Pointer[map[string]*running]
	defining, refreshing sync.Mutex
	refreshed            parallel.Fresh
	unreadable           unreadableSales
	isAllocator          atomic.Bool
	// warnedAt is the minute in which Turnstile's failure was last logged.
	warnedAt atomic.Int64
	cashier  cashier
}

// policy is Settings, made ready for requests.
type policy struct {
	*config.Sales
	shop      guard.Shop
	keys      *guard.Keys
	turnstile guard.Turnstile
	// stripe is nil without a key.
	stripe   *payment.Stripe
	stopJWKS context.CancelFunc
	proxies  proxyWatch
}

// running is one sale. Its locks are taken in the order of their lines.
type running struct {
	id string
	// editing is held to change rules that only a sale without entries may, and shared by all that add to its line.
	editing sync.RWMutex
	// turn is held to allocate, and shared by those who leave, so that nobody gets a hold for a place that they have left.
	turn sync.RWMutex
	// noting is held to tell the ledger of the draw.
	noting sync.Mutex

	rules atomic.Pointer[Rules]
	state atomic.Pointer[ledger.Sale]
	// current is the status as last asked for, and published as the streams have it.
	current, published atomic.Pointer[frame]
	// These are times in milliseconds: of the book's last use, and of a store's last failure.
	usedAt, failedAt atomic.Int64
	divergence       atomic.Int64
	isStepping       atomic.Bool
	tally            tally
	// pace belongs to whoever holds turn.
	pace pace
	// These belong to whoever tends the sale. auditedVersion is one above the version that was audited.
	auditedAt      time.Time
	auditedVersion int64
	loggedRestore  order.Time
	// These belong to whoever holds refreshing, and say what it has taken on.
	loadedVersion, rulesEdition int64
}

// Start loads the sales, and gives their open holds the time that the server was down.
func Start(ctx context.Context, options Options) (*Service, error) {
	s := &Service{stores: options.Stores, now: options.Now, clock: options.Clock, logger: options.Logger}
	s.ledger = &ledger.Ledger{Store: options.Stores.Ledger, OnChange: s.noteChange}
	s.sales.Store(&map[string]*running{})
	// With peers the stores may be away, and each sale is loaded once they are back.
	if !s.hasPeers() {
		if err := s.loadAll(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.Reconfigure(options.Settings); err != nil {
		return nil, err
	}
	s.isAllocator.Store(!s.hasPeers())
	s.Step(ctx)
	return s, nil
}

// loadAll fails only if the store as a whole does.
func (s *Service) loadAll(ctx context.Context) error {
	ids, err := s.stores.Ledger.Sales(ctx)
	if err != nil {
		return err
	}
	sales := map[string]*running{}
	for _, id := range ids {
		state, rules, err := loadSale(ctx, s.ledger, id)
		if err != nil {
			s.setAside(id, err)
			continue
		}
		sales[id] = s.newRunning(state, rules)
	}
	s.sales.Store(&sales)
	return nil
}

func (s *Service) newRunning(state *ledger.Sale, rules *Rules) *running {
	r := &running{id: state.ID}
	r.state.Store(state)
	r.rules.Store(rules)
	r.publish(s.now())
	return r
}

// Reconfigure takes effect for the next request. After an error nothing has changed.
func (s *Service) Reconfigure(settings *config.Sales) (err error) {
	keys, old := guard.NewKeys(settings.Keys), s.policy.Load()
	p := &policy{Sales: settings, shop: guard.Shop{Keys: keys, Secrets: settings.ShopSecrets}, keys: keys, stripe: payment.New(&settings.Stripe)}
	p.shop.Issuer, p.shop.Audience = settings.Issuer, settings.Audience
	p.turnstile = guard.Turnstile(settings.Turnstile)
	if p.turnstile.PassesEverybody() {
		s.logger.Warn("turnstile.secret is Cloudflare's test key, which lets every bot pass; replace it before a real sale")
	}
	if old != nil && old.JWKSURL == settings.JWKSURL {
		p.shop.JWKS, p.stopJWKS = old.shop.JWKS, old.stopJWKS
		s.policy.Store(p)
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	if p.stopJWKS = stop; settings.JWKSURL != "" {
		if p.shop.JWKS, err = guard.FollowJWKS(ctx, settings.JWKSURL, s.logger); err != nil {
			stop()
			return fmt.Errorf("shop.jwks_url: %w", err)
		}
	}
	if s.policy.Store(p); old != nil {
		old.stopJWKS()
	}
	return nil
}

// Close stores the counts that are not yet, once Run has returned. The stores stay open.
func (s *Service) Close() {
	s.policy.Load().stopJWKS()
	for _, r := range s.all() {
		s.failed(r, s.saveTally(context.Background(), r))
	}
}

// known returns nil for a sale that this server has not loaded.
func (s *Service) known(id string) *running { return (*s.sales.Load())[id] }

func (s *Service) find(id string) (*running, error) {
	if r := s.known(id); r != nil {
		return r, nil
	}
	if err := s.unreadable.check(id); err != nil {
		return nil, err
	}
	return s.findFresh(id)
}

// findFresh is find for a caller who may just have changed the sale through another server.
func (s *Service) findFresh(id string) (*running, error) {
	err := s.refresh()
	if r := s.known(id); r != nil {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	return nil, s.absence(id)
}

// absence returns why a sale is not among those that are loaded.
func (s *Service) absence(id string) error {
	if err := s.unreadable.check(id); err != nil {
		return err
	}
	return ledger.ErrUnknownSale
}

// all returns the sales by their ids.
func (s *Service) all() (all []*running) {
	sales := *s.sales.Load()
	for _, id := range slices.Sorted(maps.Keys(sales)) {
		all = append(all, sales[id])
	}
	return all
}

// noteChange takes on a sale's state, unless it has a later one.
func (s *Service) noteChange(state *ledger.Sale) {
	for r := s.known(state.ID); r != nil; {
		old := r.state.Load()
		// With peers, another line comes only together with its rules.
		if old.Version >= state.Version || s.hasPeers() && old.QueueKey != state.QueueKey {
			return
		}
		if old.QueueVersion != state.QueueVersion {
			s.stores.Intake.Reload(state.QueueKey)
		}
		if r.state.CompareAndSwap(old, state) {
			return
		}
	}
}

var errErased = refusal.New(refusal.SaleErased, "the sale is over, and its personal data has been deleted")

// book returns a sale's book, unless that lacks what the ledger knows it to have had.
func (s *Service) book(ctx context.Context, r *running) (*queue.State, error) {
	state := r.state.Load()
	if state.IsErased {
		return nil, errErased
	}
	if now := s.now().UnixMilli(); now/1000 != r.usedAt.Load()/1000 {
		r.usedAt.Store(now)
	}
	book, err := s.stores.Intake.Open(ctx, state.QueueKey)
	if err == nil && state.ListSHA256 != "" && book.Drawn() == nil {
		err = s.stores.Intake.Sync(ctx, state.QueueKey, "")
	}
	if err != nil {
		return nil, fmt.Errorf("the line of sale %s: %w", r.id, err)
	}
	if drawn := book.Drawn(); state.Holds > state.Recorded && (drawn == nil || drawn.ListSHA256 != state.ListSHA256) {
		return nil, fmt.Errorf("the line of sale %s %w: it is not the one that the holds were made from; restore a backup", r.id, stored.ErrDamaged)
	}
	return book, nil
}

// failed notes an error that is no refusal, for which the sale shows as paused.
func (s *Service) failed(r *running, err error) bool {
	if err == nil || refusal.CodeOf(err) != "" || errors.Is(err, context.Canceled) {
		return false
	}
	if now := s.now(); !r.isFailing(now) {
		s.logger.Error("a sale's store has failed, so it shows as paused", "sale", r.id, "error", err)
	}
	r.failedAt.Store(s.now().UnixMilli())
	return true
}

// failingFor is how long a sale shows as paused after a failure.
const failingFor = 3 * time.Second

func (r *running) isFailing(now time.Time) bool {
	return time.UnixMilli(r.failedAt.Load()).Sub(now).Abs() < failingFor
}
