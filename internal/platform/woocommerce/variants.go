package woocommerce

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/platform"
)

const offerFields = "id,parent_id,type,name,slug,sku,status,price,manage_stock,stock_quantity,backorders_allowed," +
	"virtual,shipping_class_id"

// offer is a product or a variation.
type offer struct {
	ID        platform.ID    `json:"id"`
	ParentID  platform.ID    `json:"parent_id"`
	Type      string         `json:"type"`
	Name      string         `json:"name"`
	SKU       string         `json:"sku"`
	Status    string         `json:"status"`
	Price     jsontext.Value `json:"price"`
	IsVirtual bool           `json:"virtual"`
	ClassID   platform.ID    `json:"shipping_class_id"`
	// ManagesStock is true, false, or "parent" for a variation that shares its product's stock.
	ManagesStock     jsontext.Value `json:"manage_stock"`
	Quantity         float64        `json:"stock_quantity"`
	AllowsBackorders bool           `json:"backorders_allowed"`
}

func (o *offer) variant() platform.Variant {
	v := platform.Variant{
		ShopID: string(o.ID), ProductID: string(cmp.Or(o.ParentID, o.ID)), SKU: o.SKU, Name: Text(o.Name),
		Price: platform.Bare(o.Price), IsVirtual: o.IsVirtual, ShippingClass: string(o.ClassID),
	}
	if platform.Bare(o.ManagesStock) != "false" && !o.AllowsBackorders {
		v.Stock = new(int(o.Quantity))
		v.SharesStock = platform.Bare(o.ManagesStock) == "parent"
	}
	switch o.Type {
	case "simple", "variation":
	case "variable":
		v.Unsellable = "it names a product with variations; give each variation a SKU, and use those"
	default:
		v.Unsellable = "it is neither a simple product nor a variation; choose one that is"
	}
	return v
}

func (c *Client) offers(ctx context.Context, path string, filter url.Values) (all []offer, _ error) {
	filter.Set("_fields", offerFields)
	err := c.each(ctx, path, filter, func(text []byte) error {
		var o offer
		if platform.Decode(text, &o) != nil {
			return unreadable(path)
		}
		all = append(all, o)
		if len(all) > platform.MaxVariants {
			return platform.ErrManyVariants
		}
		return nil
	})
	return all, err
}

// Variants returns the products and variations that have exactly one of some SKUs.
func (c *Client) Variants(ctx context.Context, skus []string) (found []platform.Variant, _ error) {
	size := 20
	// WooCommerce cuts the list at its commas, and also looks for the whole of it.
	if strings.Contains(strings.Join(skus, ""), ",") {
		size = 1
	}
	for some := range slices.Chunk(skus, size) {
		offers, err := c.offers(ctx, "products", url.Values{"sku": {strings.Join(some, ",")}})
		if err != nil {
			return nil, err
		}
		for _, o := range offers {
			if slices.Contains(some, o.SKU) {
				found = append(found, o.variant())
			}
		}
	}
	return found, nil
}

// Product returns the one with a slug or a number, or nil.
func (c *Client) Product(ctx context.Context, slug string) (*platform.Product, error) {
	filter := url.Values{"slug": {slug}}
	if decimal.IsDigits(slug) {
		filter = url.Values{"include": {slug}}
	}
	offers, err := c.offers(ctx, "products", filter)
	if len(offers) == 0 || err != nil {
		return nil, err
	}
	parent := offers[0]
	product := &platform.Product{Name: Text(parent.Name), IsInStorefront: parent.Status == "publish"}
	if parent.Type != "variable" {
		product.Variants = []platform.Variant{parent.variant()}
		return product, nil
	}
	offers, err = c.offers(ctx, "products/"+string(parent.ID)+"/variations", url.Values{"status": {"publish"}})
	for _, o := range offers {
		o.ParentID = parent.ID
		o.Type = "variation"
		if o.SKU == parent.SKU {
			o.SKU = "" // a variation without one shows its product's
		}
		product.Variants = append(product.Variants, o.variant())
	}
	return product, err
}

// SearchProducts returns the first few that have some words.
func (c *Client) SearchProducts(ctx context.Context, words string) (matches []platform.Match, _ error) {
	var offers []offer
	query := url.Values{"search": {words}, "per_page": {strconv.Itoa(platform.MaxMatches)}, "_fields": {"id,name"}}
	err := c.read(ctx, "products", query, &offers)
	for _, o := range offers {
		matches = append(matches, platform.Match{Handle: string(o.ID), Name: Text(o.Name)})
	}
	return matches, err
}
