package woocommerce

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// KeyPrefix begins the key of each listing.
const KeyPrefix = "woocommerce/"

// The shop need not work out the fields that are not asked for.
const (
	productFields = "id,parent_id,type,name,slug,sku,permalink,status,catalog_visibility,stock_status," +
		"date_created_gmt,date_modified_gmt,categories,images,tags,brands,variations"
	markFields = "id,status,date_created_gmt,date_modified_gmt,refunds"
)

// ErrNoOrder means that the shop has deleted an order for good.
var ErrNoOrder = errors.New("WooCommerce no longer has the order")

// Refunds asks for all that has come back of an order.
func (c *Client) Refunds(ctx context.Context, orderID string) (*platform.News, error) {
	all := &platform.News{}
	err := c.eachPage(ctx, "orders/"+url.PathEscape(orderID)+"/refunds", func(text []byte) (int, error) {
		news, count, err := ReadRefunds(orderID, text)
		if err == nil {
			all.Events = append(all.Events, news.Events...)
		}
		return count, err
	})
	if isUnknownID(err) {
		return nil, ErrNoOrder
	}
	return all, err
}

// Categories asks for the shop's tree.
func (c *Client) Categories(ctx context.Context) (Tree, error) {
	tree := Tree{}
	err := c.eachPage(ctx, "products/categories", func(text []byte) (int, error) {
		var page []wooCategory
		err := platform.Decode(text, &page)
		for _, category := range page {
			tree[category.ID] = category
		}
		return len(page), err
	})
	return tree, err
}

// since returns the filter for a time and all later ones.
func since(parameter string, at order.Time) url.Values {
	return url.Values{parameter: {gmt(at - 1000)}, "dates_are_gmt": {"true"}}
}

// gmt writes no zone, since WordPress would convert such a time to the shop's own.
func gmt(at order.Time) string { return max(at, 0).UTC().Format("2006-01-02T15:04:05") }

// Products reads those that have changed since a time, or all for 0, and their categories.
func (c *Client) Products(ctx context.Context, changedSince, now order.Time, take platform.Take) error {
	filter := url.Values{}
	if changedSince > 0 {
		filter = since("modified_after", changedSince)
	}
	filter.Set("_fields", productFields)
	hasCategories := false
	return c.each(ctx, "products", filter, func(text []byte) error {
		if !hasCategories {
			if err := c.takeCategories(ctx, now, take); err != nil {
				return err
			}
			hasCategories = true
		}
		news, err := wooListing(text, now)
		if err != nil {
			return take(platform.Unreadable("a product", err))
		}
		return take(news)
	})
}

func (c *Client) takeCategories(ctx context.Context, now order.Time, take platform.Take) error {
	tree, err := c.Categories(ctx)
	if err != nil {
		return err
	}
	news := &platform.News{}
	for id := range tree {
		if listing := tree.Listing(string(id), now); listing != nil {
			news.Listings = append(news.Listings, listing)
		}
	}
	return take(news)
}

// MissingProduct asks about a product that the shop's list lacks, and returns what has become of it, or nil.
func (c *Client) MissingProduct(ctx context.Context, id, _ string, now order.Time) (*platform.News, error) {
	if _, err := strconv.ParseUint(id, 10, 63); err != nil {
		return nil, nil //nolint:nilerr // such a product is not this shop's
	}
	reply, err := c.get(ctx, "products/"+id, url.Values{"_fields": {productFields}})
	if isUnknownID(err) {
		return platform.DeletedProduct(wooListingOf(platform.ID(id)), now), nil
	}
	if err != nil {
		return nil, err
	}
	return wooListing(reply.Body, now)
}

// OrdersPlaced reads those from one time up to another.
func (c *Client) OrdersPlaced(ctx context.Context, from, to order.Time, take platform.Take) error {
	filter := since("after", from)
	filter.Set("before", gmt(to+order.Millis(time.Second)))
	return c.each(ctx, "orders", filter, func(text []byte) error { return take(markedOrder(text)) })
}

// OrdersChanged reads those that have changed since a time.
func (c *Client) OrdersChanged(ctx context.Context, from order.Time, take platform.Take) error {
	return c.each(ctx, "orders", since("modified_after", from), func(text []byte) error { return take(markedOrder(text)) })
}

// OrderMarks visits that of each order that was placed since a time.
func (c *Client) OrderMarks(ctx context.Context, from order.Time, visit func(platform.OrderMark) error) error {
	filter := since("after", from)
	filter.Set("_fields", markFields)
	return c.each(ctx, "orders", filter, func(text []byte) error { return visit(markOf(text)) })
}

// Orders reads some by their ids. One that the shop no longer has comes as its deletion.
func (c *Client) Orders(ctx context.Context, ids []int64, now order.Time, take platform.Take) error {
	for _, number := range ids {
		id := strconv.FormatInt(number, 10)
		reply, err := c.get(ctx, "orders/"+id, nil)
		if isUnknownID(err) {
			err = take(deletedOrder(platform.ID(id), now))
		} else if err == nil {
			err = take(markedOrder(reply.Body))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markOf covers the refunds, since deleting one leaves the order's time as it was.
// An order in the trash has no mark, as no list has it.
func markOf(text []byte) platform.OrderMark {
	var o struct {
		ID         platform.ID     `json:"id"`
		Status     string          `json:"status"`
		CreatedAt  platform.Moment `json:"date_created_gmt"`
		ModifiedAt string          `json:"date_modified_gmt"`
		Refunds    []struct {
			ID platform.ID `json:"id"`
		} `json:"refunds"`
	}
	if platform.Decode(text, &o) != nil || wooStageOf(o.Status) == wooTrashed {
		return platform.OrderMark{}
	}
	texts := []string{o.Status, o.ModifiedAt}
	for _, refund := range o.Refunds {
		texts = append(texts, string(refund.ID))
	}
	return platform.NewOrderMark(o.ID, o.CreatedAt, texts...)
}

func markedOrder(text []byte) *platform.News {
	mark := markOf(text)
	news, err := ReadOrder(text)
	if err != nil {
		return platform.Unreadable("order "+strconv.FormatInt(mark.ID, 10), err)
	}
	news.Mark = mark
	return news
}
