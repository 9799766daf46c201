// Package connector keeps a server in step with one connected shop, and writes ranks back to it.
//
// Two records hold its state, and each has one writer. The connection has what the owner has asked for: the keys, what
// to sort, and a count of requests for a sync. Any server changes it. The progress has how far the work has come, and
// only the server that makes the runs writes it. So a request can come to any server of a cluster.
//
// A pass reads from the shop and then, if it is a full one or was asked for, writes to it. Reading moves a cursor only
// after all that lies before it is durable, and reading anything twice changes nothing. So a pass that is cut off at any
// point is simply made again. Nothing is taken for deleted because a list lacks it: the shop is first asked for it by
// its id, and must answer that there is none.
//
// Writing compares what the shop has, or was last sent, with the live run, and sends the difference. Only the schedule
// and the owner start it, so the webhooks that it causes cannot start it again.
package connector

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
)

// reader is the half of a platform's client that a sync reads with.
type reader interface {
	// Check comes before any other call.
	Check(ctx context.Context) (platform.Access, error)
	KeepWebhooks(ctx context.Context, wanted platform.Webhooks) (changed int, _ error)
	RemoveWebhooks(ctx context.Context, url string) error
	Products(ctx context.Context, changedSince, now order.Time, take platform.Take) error
	MissingProduct(ctx context.Context, id, listingKey string, now order.Time) (*platform.News, error)
	OrdersPlaced(ctx context.Context, from, to order.Time, take platform.Take) error
	OrdersChanged(ctx context.Context, from order.Time, take platform.Take) error
	OrderMarks(ctx context.Context, from order.Time, visit func(platform.OrderMark) error) error
	Orders(ctx context.Context, ids []int64, now order.Time, take platform.Take) error
}

// writer is the half that sorts collections and writes badges.
type writer interface {
	Collection(ctx context.Context, name string) (*platform.Collection, error)
	CountMoves(current *platform.Collection, wanted []platform.Placed) int
	Sort(ctx context.Context, current *platform.Collection, wanted []platform.Placed) (moves int, _ error)
	Restore(ctx context.Context, current, earlier *platform.Collection) error
	WriteBadges(ctx context.Context, badges []platform.ProductBadge) error
}

type client interface {
	reader
	writer
	Seller
	AccountCreatedAt(ctx context.Context, address string) (order.Time, error)
}

// Options are what a Connector is made of.
type Options struct {
	Service  *ranking.Service
	Hooks    *hooks.Receiver
	Settings *config.Server
	// Caller says how patiently the shop is asked.
	Caller platform.Caller
	Now    func() time.Time
	Logger *slog.Logger
}

// Connector is one server's access to the connected shop.
type Connector struct {
	options  Options
	settings atomic.Pointer[config.Server]
	// changing lets this server make one change of the connection at a time.
	changing sync.Mutex
	// refreshing keeps an older reading of the records from being adopted after a newer one.
	refreshing sync.Mutex
	known      atomic.Pointer[Status]
	shared     atomic.Pointer[sharedClient]
	sales      atomic.Pointer[Sales]
	wake       wait.Signal
}

// pollEvery is how often a server looks for what has come through another.
const pollEvery = time.Second

// New reads nothing.
func New(options Options) *Connector {
	c := &Connector{options: options, wake: wait.NewSignal()}
	c.known.Store(&Status{})
	c.Reconfigure(options.Settings)
	return c
}

// Reconfigure takes effect for the next pass.
func (c *Connector) Reconfigure(settings *config.Server) { c.settings.Store(settings) }

// SyncEvery returns the time between passes, or 0 if they are made only on demand.
func (c *Connector) SyncEvery() time.Duration { return c.settings.Load().Sync.Every }

// SyncAge returns the time since the last good sync, or else since the shop was connected. It is 0 without a shop.
func (c *Connector) SyncAge() time.Duration {
	status := c.LastStatus()
	if status.ID == "" {
		return 0
	}
	return c.options.Now().Sub(max(status.LastGood, status.ConnectedAt).UTC())
}

func (c *Connector) now() order.Time { return order.TimeOf(c.options.Now()) }

// Follow keeps this server's view of the connection current, until the context ends. Its webhooks and metrics need that.
func (c *Connector) Follow(ctx context.Context) {
	for pause := time.Duration(0); wait.Sleep(ctx, pause); pause = pollEvery {
		_, _ = c.Status(ctx) // other work reports a store that fails
	}
}

// Run makes each pass when it is due, until the context ends. Only one server may run it at a time.
func (c *Connector) Run(ctx context.Context) {
	for pause := time.Duration(0); wait.For(ctx, c.wake, pause); pause = pollEvery {
		c.Step(ctx)
	}
}
