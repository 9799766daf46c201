package hooks

import (
	"context"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
)

// Connected is what a connected shop adds to the settings. The zero value is none.
type Connected struct {
	ShopifySecret, WooSecret string
	WooAPI                   config.WooKeys
}

// addTo returns a copy of the settings that also takes the connected shop's webhooks, and uses its keys.
func (c *Connected) addTo(settings config.Hooks) *config.Hooks {
	if c.ShopifySecret != "" {
		settings.ShopifySecrets = append(slices.Clip(settings.ShopifySecrets), c.ShopifySecret)
	}
	if c.WooSecret != "" {
		settings.WooSecrets = append(slices.Clip(settings.WooSecrets), c.WooSecret)
	}
	if c.WooAPI.IsSet() {
		settings.WooAPI = c.WooAPI
	}
	return &settings
}

// Sync takes what one pass reads from the shop's API.
type Sync struct {
	Receiver *Receiver
	// Caller asks WooCommerce for refunds.
	Caller platform.Caller
	// The refunds of orders that were placed since WatchFrom are checked again later.
	WatchFrom order.Time

	// isChecked has the orders with a pending check. Those are not indexed by order, so they are read only once.
	isChecked map[string]bool
}

// Take is Receiver.Take for many orders and products. It returns once their refunds are durable too.
func (s *Sync) Take(ctx context.Context, all []*platform.News) error {
	if err := s.Receiver.accept(ctx, all...); err != nil {
		return err
	}
	var listings []*catalog.Listing
	for _, news := range all {
		listings = append(listings, news.Listings...)
	}
	if err := s.Receiver.service.Catalog.UpdateListings(ctx, listings); err != nil {
		return err
	}
	for _, news := range all {
		if err := s.Receiver.passOnChange(ctx, news, false); err != nil {
			return err
		}
		if err := s.takeRefunds(ctx, news); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sync) takeRefunds(ctx context.Context, news *platform.News) (err error) {
	orderID := news.WooOrderID
	if orderID == "" {
		return nil
	}
	if s.isChecked == nil {
		s.isChecked, err = s.Receiver.checkedOrders(ctx)
		if err != nil {
			return err
		}
	}
	// A sync finds a deleted refund by itself, so the first checks are spared.
	nextCheck := len(firstChecks)
	if news.Mark.Created < s.WatchFrom {
		nextCheck += dailyChecks
	}
	switch {
	case s.isChecked[orderID]:
		return s.Receiver.fetchRefunds(ctx, s.Caller, orderID, nextCheck)
	case news.HasRefunds:
		s.isChecked[orderID] = true
		return s.Receiver.updateRefunds(ctx, s.Caller, orderID, nil, nextCheck)
	}
	return nil
}

// checkedOrders returns those that have a pending check.
func (r *Receiver) checkedOrders(ctx context.Context) (map[string]bool, error) {
	orders := map[string]bool{}
	filter := outbox.Filter{Queue: outbox.RefundChecks, State: outbox.Pending, Limit: 1000}
	for {
		checks, err := r.store.Messages(ctx, filter)
		if err != nil || len(checks) == 0 {
			return orders, err
		}
		for _, check := range checks {
			orders[check.Type] = true
			filter.After = check.Number
		}
	}
}
