package connector

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/platform/shopify"
	"github.com/brisk/brisk/internal/platform/woocommerce"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	connectionRecord = "sync/connection"
	progressRecord   = "sync/progress"
)

// ErrNotConnected is the refusal of work that needs a shop.
var ErrNotConnected = refusal.New(refusal.NotConnected, "no shop is connected; run brisk connect")

// Connection is what the owner has asked for.
type Connection struct {
	// ID is empty where no shop is connected. It stays the same while the keys are replaced.
	ID          string     `json:"id"`
	Platform    string     `json:"platform"`
	Address     string     `json:"address"`
	ConnectedAt order.Time `json:"connected_at"`
	// HistoryFrom is how far back orders are loaded.
	HistoryFrom order.Time `json:"history_from"`
	Sorts       []Sort     `json:"sorts,omitempty"`
	// Badges is nil while none are written to the shop.
	Badges *Badges `json:"badges,omitempty"`
	// Requested counts the requests for a pass, and FullRequested is the number of the last for a full one.
	Requested     int64 `json:"requested"`
	FullRequested int64 `json:"full_requested"`
}

// storedConnection adds the secrets, which never leave this package.
type storedConnection struct {
	Connection
	URL              string `json:"url"`
	Key              string `json:"key"`
	Secret           string `json:"secret"`
	HasPlainLinks    bool   `json:"plain_links,omitempty"`
	NeedsKeysInQuery bool   `json:"keys_in_query,omitempty"`
	// HookSecret signs the shop's webhooks.
	HookSecret string `json:"hook_secret"`
}

func (s *storedConnection) wooKeys() config.WooKeys {
	return config.WooKeys{
		URL: s.URL, Key: s.Key, Secret: s.Secret, HasPlainLinks: s.HasPlainLinks, NeedsKeysInQuery: s.NeedsKeysInQuery,
	}
}

func (s *storedConnection) forHooks() hooks.Connected {
	if s.Platform == platform.WooCommerce {
		return hooks.Connected{WooSecret: s.HookSecret, WooAPI: s.wooKeys()}
	}
	return hooks.Connected{ShopifySecret: s.HookSecret}
}

func (c *Connector) clientOf(s *storedConnection) client {
	if s.Platform == platform.WooCommerce {
		return &woocommerce.Client{Keys: s.wooKeys(), Caller: c.options.Caller}
	}
	return &shopify.Client{URL: s.URL, Key: s.Key, Secret: s.Secret, Caller: c.options.Caller, Now: c.options.Now}
}

// keyPrefix begins the keys of the shop's listings.
func (c *Connection) keyPrefix() string {
	if c.Platform == platform.WooCommerce {
		return woocommerce.KeyPrefix
	}
	return shopify.KeyPrefix
}

// sortOf returns nil for a collection that is not sorted.
func (c *Connection) sortOf(collection string) *Sort {
	if at := slices.IndexFunc(c.Sorts, func(s Sort) bool { return s.Collection == collection }); at >= 0 {
		return &c.Sorts[at]
	}
	return nil
}

// Progress is how far the work on a connection has come.
type Progress struct {
	ConnectionID string `json:"connection_id"`
	// Served is the last request that a pass has ended for, well or not.
	Served int64 `json:"served"`

	// All changes of products and of orders from before these times are stored.
	ProductsAt order.Time `json:"products_at"`
	OrdersAt   order.Time `json:"orders_at"`
	// LoadedFrom is how far back the history is stored.
	LoadedFrom order.Time `json:"loaded_from"`
	// HookURL is where the shop has been told to send webhooks. It is empty if it has not been.
	HookURL string `json:"hook_url"`

	// These are the ends of the last pass, the last that read all it had to, and the last such that was a full one.
	LastTry  order.Time `json:"last_try"`
	LastGood order.Time `json:"last_good"`
	LastFull order.Time `json:"last_full"`
	// FullTook is how long that one took, without loading history.
	FullTook order.Time `json:"full_took"`

	// Step says what a pass is doing, and is empty between passes.
	Step string `json:"step"`
	// Products and Orders count what the current or last pass has read.
	Products int      `json:"products"`
	Orders   int      `json:"orders"`
	Warnings []string `json:"warnings,omitempty"`
	// Error is why the last pass could not read all it had to.
	Error string `json:"error"`
	// Sorted has the last push of each collection, and BadgesWritten that of the badges.
	Sorted        map[string]Push `json:"sorted,omitempty"`
	BadgesWritten Push            `json:"badges_written"`
}

// Push is the outcome of writing to the shop once.
type Push struct {
	At      order.Time `json:"at"`
	Changes int        `json:"changes"`
	Error   string     `json:"error"`
}

// Status is all that may be shown of a connection.
type Status struct {
	Connection
	Progress
}

// IsPushFailing reports whether the last attempt to sort any collection, or to write the badges, has failed.
func (s *Status) IsPushFailing() bool {
	hasFailed := func(sort Sort) bool { return s.Sorted[sort.Collection].Error != "" }
	return slices.ContainsFunc(s.Sorts, hasFailed) || s.Badges != nil && s.BadgesWritten.Error != ""
}

func (c *Connector) records() storage.SharedRecords { return c.options.Service.Records() }

// read takes a damaged record for a missing one. A shop can be connected again, and a sync starts from the beginning.
func (c *Connector) read(ctx context.Context) (*storedConnection, *Progress, error) {
	stored := &storedConnection{}
	progress := &Progress{}
	if err := record.GetIfSound(ctx, c.records(), connectionRecord, stored); err != nil || stored.ID == "" {
		return stored, progress, err
	}
	err := record.GetIfSound(ctx, c.records(), progressRecord, progress)
	if progress.ConnectionID != stored.ID {
		progress = &Progress{ConnectionID: stored.ID}
	}
	return stored, progress, err
}

// connected is read for a caller who needs a shop.
func (c *Connector) connected(ctx context.Context) (*storedConnection, *Progress, error) {
	stored, progress, err := c.read(ctx)
	if err == nil && stored.ID == "" {
		err = ErrNotConnected
	}
	return stored, progress, err
}

// Status reads the records, and has this server take the connected shop's webhooks.
func (c *Connector) Status(ctx context.Context) (*Status, error) {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	stored, progress, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	c.options.Hooks.SetConnected(stored.forHooks())
	status := &Status{Connection: stored.Connection, Progress: *progress}
	c.known.Store(status)
	return status, nil
}

// LastStatus returns what Status last has.
func (c *Connector) LastStatus() *Status { return c.known.Load() }

// change edits the connection durably, and returns the new status.
func (c *Connector) change(ctx context.Context, edit func(*storedConnection) error) (*Status, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	onDamage := func(err error) { c.options.Logger.Error("the shop must be connected again", "error", err) }
	if err := record.Change(ctx, c.records(), connectionRecord, onDamage, edit); err != nil {
		return nil, err
	}
	status, err := c.Status(ctx)
	c.wake.Send()
	return status, err
}

// request is change for a connected shop, and also asks for a pass.
func (c *Connector) request(ctx context.Context, edit func(*Connection) error) (*Status, error) {
	return c.change(ctx, func(s *storedConnection) error {
		if s.ID == "" {
			return ErrNotConnected
		}
		s.Requested++
		return edit(&s.Connection)
	})
}

// RequestSync asks for a full pass. That has ended once a status has served as many requests as the returned one has.
func (c *Connector) RequestSync(ctx context.Context) (*Status, error) {
	return c.request(ctx, func(connection *Connection) error {
		connection.FullRequested = connection.Requested
		return nil
	})
}
