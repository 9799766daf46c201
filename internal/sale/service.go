// Package sale puts the flash-sale service together from the packages below it.
//
// A shopper goes through them in this order. Package admission checks the account and gives a pass. Package entry puts
// the shopper in the queue. Package allocator gives a hold when their turn comes, and package checkout takes the
// payment. Package ledger records each of those last steps in a transaction, and is what keeps a unit from being sold
// twice. Packages operator, audit and retention serve whoever runs the sale. Package signin lets a shopper in by a
// mailed link, and package notify sends all mail.
package sale

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/allocator"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/retention"
	"github.com/brisk/brisk/internal/sale/signin"
)

// Options are what a service is started with.
type Options struct {
	Stores   live.Stores
	Settings *config.Sales
	Now      func() time.Time
	// Clock knows of the jumps behind Now. Without it, Now is taken to be right.
	Clock *clock.Clock
	// Outbox has the messages that Stores.Ledger queues.
	Outbox outbox.Store
	// MailTransport takes the place of the SMTP server, unless it is nil.
	MailTransport mail.Transport
	// Shop reaches the connected shop. It may be nil.
	Shop   *connector.Connector
	Logger *slog.Logger
}

// Service runs all sales. Holds are made and ended only while Run and Allocate run.
type Service struct {
	Live      *live.Sales
	Admission *admission.Service
	Entries   *entry.Service
	Holds     *checkout.Holds
	Hosted    *checkout.Hosted
	Operator  *operator.Service
	Audits    *audit.Service
	Retention *retention.Service
	SignIn    *signin.Service
	Mail      *notify.Service

	allocator *allocator.Allocator
	shop      *connector.Connector
}

// Start loads the sales, and gives their open holds the time that the server was down.
func Start(ctx context.Context, options Options) (*Service, error) {
	sales, err := live.Load(ctx, options.Stores, options.Now, options.Clock, options.Logger)
	if err != nil {
		return nil, err
	}
	s := &Service{Live: sales, allocator: &allocator.Allocator{Sales: sales, Batch: ledger.MaxBatch}}
	s.shop = options.Shop
	if options.Stores.Peers == nil {
		// No other server could allocate, so this one need not wait for a lease.
		s.allocator.IsActive.Store(true)
	} else {
		// Over a network each hold takes several round trips, while the sale waits.
		s.allocator.Batch /= 10
	}
	s.Admission = &admission.Service{Sales: sales}
	s.Entries = &entry.Service{Sales: sales, Admission: s.Admission, Allocator: s.allocator}
	s.Holds = &checkout.Holds{Sales: sales, Allocator: s.allocator}
	s.Hosted = &checkout.Hosted{Sales: sales, Holds: s.Holds}
	s.Operator = &operator.Service{Sales: sales, Allocator: s.allocator, Outbox: options.Outbox}
	s.Audits = &audit.Service{Sales: sales, Allocator: s.allocator}
	s.Retention = &retention.Service{Sales: sales, Allocator: s.allocator, Audits: s.Audits}
	s.Mail = &notify.Service{Sales: sales, Outbox: options.Outbox, Transport: options.MailTransport}
	s.SignIn = &signin.Service{Sales: sales}
	if options.Shop != nil {
		s.SignIn.Shop = options.Shop
	}
	if err := s.Reconfigure(options.Settings); err != nil {
		return nil, err
	}
	s.Step(ctx)
	return s, nil
}

// Reconfigure takes effect for the next request. After an error nothing has changed.
func (s *Service) Reconfigure(settings *config.Sales) error {
	if err := s.Live.Reconfigure(settings, s.providersOf(settings)); err != nil {
		return err
	}
	s.Admission.ForgetProxyFaults()
	return nil
}

// Close stores the counts that are only in memory, once Run has returned. The stores stay open.
func (s *Service) Close() {
	s.Live.Policy().Close()
	for _, r := range s.Live.All() {
		s.Live.Failed(r, s.Audits.SaveTally(context.Background(), r))
	}
}

// Allocate makes this the server that makes and ends holds and checks payments, until the context ends.
func (s *Service) Allocate(ctx context.Context) {
	wasActive := s.allocator.IsActive.Swap(true)
	defer s.allocator.IsActive.Store(wasActive)
	s.Hosted.Run(ctx)
}

// IsAllocator reports whether this server makes the holds.
func (s *Service) IsAllocator() bool { return s.allocator.IsActive.Load() }

// Run moves every sale along until the context ends. A slow step of one holds up no other.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { supervise.Restart(ctx, s.Live.Logger, "sales", s.Live.Follow) })
	ticker := time.NewTicker(live.StepEvery)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		due := s.Live.GoingOn
		if tick%int(live.RestEvery/live.StepEvery) == 0 {
			due = s.Live.All
		}
		for _, r := range due() {
			if !r.IsAtRest() && r.IsBeingTended.CompareAndSwap(false, true) {
				running.Go(func() { s.tendSafely(ctx, r) })
			}
		}
	}
}

// tendSafely takes a panic for a failure of that one sale.
func (s *Service) tendSafely(ctx context.Context, r *live.Sale) {
	defer r.IsBeingTended.Store(false)
	err := supervise.Catch(func() error {
		s.tend(ctx, r)
		return nil
	})
	s.Live.Failed(r, err)
}

// Step does for every sale what is due, as Run does each time.
func (s *Service) Step(ctx context.Context) {
	s.Live.RetryUnreadable(ctx)
	for _, r := range s.Live.All() {
		if !r.IsAtRest() {
			s.tend(ctx, r)
		}
	}
}

func (s *Service) tend(ctx context.Context, r *live.Sale) {
	s.Live.Failed(r, s.Audits.AuditIfDue(ctx, r))
	s.Audits.LogRestored(r)
	s.allocator.Step(ctx, r)
	if !r.State().IsOver() {
		s.Live.Failed(r, s.Retention.CloseIfIdle(ctx, r))
	}
	if !r.IsGoingOn() {
		s.Live.Failed(r, s.Retention.Retire(ctx, r))
	} else if s.IsAllocator() {
		s.Live.Failed(r, s.Operator.ReplaceSealedQueue(ctx, r))
	}
}
