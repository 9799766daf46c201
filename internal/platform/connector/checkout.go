package connector

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// Seller is the part of a platform's client that a flash sale sells through. Several goroutines may use it at once.
type Seller interface {
	CheckCheckout(ctx context.Context) (platform.CheckoutAccess, error)
	Delivery(ctx context.Context) (*platform.Delivery, error)
	Variants(ctx context.Context, skus []string) ([]platform.Variant, error)
	Product(ctx context.Context, handle string) (*platform.Product, error)
	SearchProducts(ctx context.Context, words string) ([]platform.Match, error)

	// CreateOrder is the only call that must not be repeated blindly. FindOrders finds what it has made.
	CreateOrder(ctx context.Context, order *platform.NewOrder) (*platform.HoldOrder, error)
	FindOrders(ctx context.Context, holdID string, from order.Time) ([]*platform.HoldOrder, error)
	ChangedOrders(ctx context.Context, from order.Time, visit func(*platform.OrderChange) error) error
	HoldOrder(ctx context.Context, ref string) (*platform.HoldOrder, error)
	Withdraw(ctx context.Context, order *platform.HoldOrder) error
	Accept(ctx context.Context, order *platform.HoldOrder) error
	GiveBack(ctx context.Context, order *platform.HoldOrder) (isRefunded bool, _ error)
}

// Shop is the connected shop, as a flash sale sees it.
type Shop struct {
	Seller
	Platform, Address string
}

// Shop returns the connected one, or a refusal if there is none.
func (c *Connector) Shop(ctx context.Context) (*Shop, error) {
	if c == nil {
		return nil, ErrNotConnected
	}
	shared, err := c.sharedClient(ctx)
	if err != nil {
		return nil, err
	}
	return &Shop{Seller: shared.client, Platform: shared.platform, Address: shared.address}, nil
}

// Sales are the flash sales that may sell through the shop.
type Sales interface {
	// NoteOrderChange is a hooks.ChangeTaker.
	NoteOrderChange(ctx context.Context, change *platform.OrderChange, isWebhook bool) error
	// SalesThatNeedShop returns the ids of those that can still take a payment there.
	SalesThatNeedShop() ([]string, error)
}

// SetSales has them told of their orders, and asked before the shop is disconnected.
func (c *Connector) SetSales(sales Sales) {
	c.sales.Store(&sales)
	c.options.Hooks.SetChangeTaker(sales.NoteOrderChange)
}

// checkSales refuses to disconnect a shop at which a sale can still be paid.
func (c *Connector) checkSales(force bool) error {
	sales := c.sales.Load()
	if sales == nil {
		return nil
	}
	ids, err := (*sales).SalesThatNeedShop()
	if len(ids) == 0 || err != nil {
		return err
	}
	if force {
		c.options.Logger.Error("the shop is disconnected while sales are paid there; their payments get neither units nor "+
			"refunds until it is connected again", "sales", ids)
		return nil
	}
	return refusal.New(refusal.SaleInUse, "these sales are paid in the shop, and their payments would go unnoticed: %s. "+
		"Close them and wait for their open checkouts to end, which takes 10 minutes after the last hold; "+
		"or go ahead with --force", strings.Join(ids, ", "))
}

// Offer is a product with what a sale must know of its shop.
type Offer struct {
	*platform.Product
	Platform, Currency string
}

// FindProduct takes a product's link, handle, number or name.
func (c *Connector) FindProduct(ctx context.Context, text string) (*Offer, error) {
	shop, err := c.Shop(ctx)
	if err != nil {
		return nil, err
	}
	product, err := shop.findProduct(ctx, text)
	if err != nil {
		return nil, shopRefuses(err)
	}
	access, err := shop.CheckCheckout(ctx)
	if err != nil {
		return nil, shopRefuses(err)
	}
	return &Offer{Product: product, Platform: shop.Platform, Currency: access.Currency}, nil
}

// handleOf returns the handle or the number in a link to a product or to its page in the shop's admin, or else the text.
func handleOf(text string) string {
	link, err := url.Parse(text)
	if err != nil || link.Host == "" {
		return text
	}
	for _, name := range []string{"post", "product", "p"} {
		if value := link.Query().Get(name); value != "" {
			return value
		}
	}
	return path.Base(link.Path)
}

func (s *Shop) findProduct(ctx context.Context, text string) (*platform.Product, error) {
	product, err := s.Product(ctx, handleOf(text))
	if product != nil || err != nil {
		return product, err
	}
	matches, err := s.SearchProducts(ctx, text)
	if err != nil {
		return nil, err
	}
	if len(matches) > 1 {
		var names []string
		for _, match := range matches {
			names = append(names, fmt.Sprintf("%s (%s)", match.Handle, match.Name))
		}
		return nil, fmt.Errorf("several products match %.80q; give one of these: %s", text, strings.Join(names, ", "))
	}
	if len(matches) == 1 {
		product, err = s.Product(ctx, matches[0].Handle)
	}
	if product == nil && err == nil {
		return nil, fmt.Errorf("the shop has no product %.80q; give the link to its page in the shop or its admin", text)
	}
	return product, err
}
