package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking/ingest"
)

const (
	// overlap is read again in each pass. It allows for a shop's clock, and for its search lagging behind a change.
	overlap = 5 * time.Minute
	// batchSize is how many orders or products are stored at once.
	batchSize = 250
	// History is loaded in spans of time, and the pass after a crash goes on from the last whole one.
	// A span begins as a week, and grows while it has few orders.
	firstSpan = 7 * 24 * time.Hour
	fewOrders = 5000
)

// pull is the part of a pass that reads products and orders.
type pull struct {
	*pass
	marks *marks
	sync  *hooks.Sync
	// waiting has been read, and is not yet stored.
	waiting []*platform.News
}

func newPull(p *pass) *pull {
	marks := newMarks(p.records(), p.connection.Address, p.began)
	return &pull{
		pass: p, marks: marks, sync: &hooks.Sync{Receiver: p.options.Hooks, Caller: p.options.Caller, WatchFrom: marks.from},
	}
}

// recent reads what has changed since the last pass. A full pass also looks for what has left no trace.
// Products come first, so that no hidden one is ever listed.
func (p *pull) recent(ctx context.Context) error {
	progress := p.progress
	if err := p.products(ctx); err != nil {
		return err
	}
	if progress.OrdersAt == 0 {
		// The history has all orders up to now.
		progress.OrdersAt = p.began
		progress.LoadedFrom = p.began + order.Millis(overlap)
		return p.save(ctx)
	}
	if err := p.begin(ctx, "Reading new orders"); err != nil {
		return err
	}
	since := min(progress.OrdersAt, p.began) - order.Millis(overlap)
	if err := p.client.OrdersChanged(ctx, since, p.orderTaker(ctx)); err != nil {
		return err
	}
	if err := p.finish(ctx, &progress.OrdersAt, p.began); err != nil {
		return err
	}
	if !p.isFull || p.isFirst {
		return nil
	}
	return p.compareOrders(ctx)
}

func (p *pull) products(ctx context.Context) error {
	if err := p.begin(ctx, "Reading products"); err != nil {
		return err
	}
	// A first load that goes on after a failure has read them all already.
	readsAll := p.progress.ProductsAt == 0 || p.isFull && !p.isFirst
	var since order.Time
	if !readsAll {
		since = min(p.progress.ProductsAt, p.began) - order.Millis(overlap)
	}
	isListed := map[string]bool{}
	err := p.client.Products(ctx, since, p.began, func(news *platform.News) error {
		for _, listing := range news.Listings {
			if id := listing.Facts[catalog.IDFact].Value; id != "" {
				isListed[id] = true
				p.progress.Products++
			}
		}
		return p.take(ctx, news)
	})
	if err == nil && readsAll {
		err = p.hideDeleted(ctx, isListed)
	}
	if err != nil {
		return err
	}
	return p.finish(ctx, &p.progress.ProductsAt, p.began)
}

// hideDeleted takes the ids of all the products that the shop lists.
func (p *pull) hideDeleted(ctx context.Context, isListed map[string]bool) error {
	configured := &p.settings.Hooks
	// Where several shops are ranked as one, a product that this one lacks may be another's.
	if len(configured.ShopifyAddresses) > 1 && p.connection.Platform == platform.Shopify {
		return nil
	}
	hasOtherPlatform := len(configured.ShopifySecrets) > 0
	if p.connection.Platform == platform.Shopify {
		hasOtherPlatform = len(configured.WooSecrets) > 0
	}
	// A product with a new handle is known under that only once it is stored.
	if err := p.flush(ctx); err != nil {
		return err
	}
	known, err := p.options.Service.Catalog.ShopProducts(ctx, p.connection.keyPrefix())
	if err != nil {
		return err
	}
	if len(isListed) == 0 && len(known) > 0 {
		return errors.New("the shop lists no product at all, which is taken for a fault of the shop")
	}
	for _, product := range known {
		if isListed[product.ID] || product.ListingKey == "" && hasOtherPlatform {
			continue
		}
		news, err := p.client.MissingProduct(ctx, product.ID, product.ListingKey, p.began)
		if err == nil && news != nil {
			err = p.take(ctx, news)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compareOrders reads each recent order again whose mark differs from the shop's, or that the shop no longer lists.
func (p *pull) compareOrders(ctx context.Context) error {
	if err := p.begin(ctx, "Comparing orders"); err != nil {
		return err
	}
	from := max(p.marks.from, p.progress.LoadedFrom)
	var differing []int64
	err := p.client.OrderMarks(ctx, from, func(mark platform.OrderMark) error {
		isSame, err := p.marks.confirm(ctx, mark)
		if !isSame && mark.ID != 0 {
			differing = append(differing, mark.ID)
		}
		return err
	})
	if err != nil {
		return err
	}
	missing, err := p.marks.dropUnconfirmed(ctx, from)
	if err != nil {
		return err
	}
	ids := slices.Concat(differing, missing)
	slices.Sort(ids)
	if err := p.client.Orders(ctx, slices.Compact(ids), p.began, p.orderTaker(ctx)); err != nil {
		return err
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	return p.marks.save(ctx)
}

// history loads the newest orders first, so that the lists are right long before the oldest are there.
func (p *pull) history(ctx context.Context) error {
	progress := p.progress
	span := order.Millis(firstSpan)
	for progress.LoadedFrom > p.connection.HistoryFrom {
		from := max(progress.LoadedFrom-span, p.connection.HistoryFrom)
		if err := p.begin(ctx, fmt.Sprint("Loading orders back to ", from.UTC().Format(time.DateOnly))); err != nil {
			return err
		}
		before := progress.Orders
		if err := p.client.OrdersPlaced(ctx, from, progress.LoadedFrom, p.orderTaker(ctx)); err != nil {
			return err
		}
		if err := p.finish(ctx, &progress.LoadedFrom, from); err != nil {
			return err
		}
		if progress.Orders-before < fewOrders {
			span *= 3
		}
	}
	return nil
}

// orderTaker passes over an order that is stored as it is.
func (p *pull) orderTaker(ctx context.Context) platform.Take {
	return func(news *platform.News) error {
		isStored, err := p.marks.has(ctx, news.Mark)
		if isStored || err != nil {
			return err
		}
		latest := p.now() + order.Millis(ingest.MaxAhead)
		if slices.ContainsFunc(news.Events, func(e order.Event) bool { return e.Time > latest }) {
			p.warn("order %s is left out until its date has come", news.Events[0].OrderID)
			return nil
		}
		if news.Fault == nil {
			p.progress.Orders++
		}
		return p.take(ctx, news)
	}
}

// take leaves out what cannot be read, since one odd order must not stop all others.
func (p *pull) take(ctx context.Context, news *platform.News) error {
	if news.Fault != nil {
		p.warn("%v", news.Fault)
		return nil
	}
	p.waiting = append(p.waiting, news)
	if len(p.waiting) < batchSize {
		return nil
	}
	return p.flush(ctx)
}

func (p *pull) flush(ctx context.Context) error {
	if len(p.waiting) == 0 {
		return nil
	}
	err := p.sync.Take(ctx, p.waiting)
	for _, news := range p.waiting {
		if err == nil {
			err = p.marks.set(ctx, news.Mark)
		}
	}
	p.waiting = nil
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return p.saveNowAndThen(ctx)
}

// finish stores all that has been read, and only then moves a cursor.
func (p *pull) finish(ctx context.Context, cursor *order.Time, to order.Time) error {
	if err := p.flush(ctx); err != nil {
		return err
	}
	if err := p.marks.save(ctx); err != nil {
		return err
	}
	*cursor = to
	return p.save(ctx)
}
