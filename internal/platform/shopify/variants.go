package shopify

import (
	"context"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/platform"
)

// quoted returns a text as a phrase of Shopify's search syntax.
func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

type offerNode struct {
	ID       platform.GlobalID `json:"id"`
	SKU      string            `json:"sku"`
	Title    string            `json:"title"`
	Price    string            `json:"price"`
	Quantity int               `json:"inventoryQuantity"`
	Policy   string            `json:"inventoryPolicy"`
	Item     struct {
		IsTracked bool `json:"tracked"`
	} `json:"inventoryItem"`
	Product struct {
		Handle      string          `json:"handle"`
		Title       string          `json:"title"`
		Status      string          `json:"status"`
		PublishedAt platform.Moment `json:"publishedAt"`
	} `json:"product"`
}

func (n *offerNode) isActive() bool {
	return n.Product.Status == "ACTIVE" || n.Product.Status == "UNLISTED"
}

func (n *offerNode) variant() platform.Variant {
	v := platform.Variant{ShopID: string(n.ID), ProductID: n.Product.Handle, SKU: n.SKU, Name: n.Title, Price: n.Price}
	if n.Title == "Default Title" {
		v.Name = n.Product.Title
	}
	if n.Item.IsTracked && n.Policy == "DENY" {
		v.Stock = &n.Quantity
	}
	if !n.isActive() {
		v.Unsellable = "its product is a draft or archived; make it active, and take it off the sales channels"
	}
	return v
}

func (c *Client) variantsWhere(ctx context.Context, query string) (all []offerNode, _ error) {
	for values := (variables{"query": query}); ; {
		var data struct {
			Page page[offerNode] `json:"productVariants"`
		}
		if err := c.ask(ctx, "variants", values, &data); err != nil {
			return nil, err
		}
		all = append(all, data.Page.Nodes...)
		if len(all) > platform.MaxVariants {
			return nil, platform.ErrManyVariants
		}
		if !data.Page.next(values) {
			return all, nil
		}
	}
}

// Variants returns those that have exactly one of some SKUs.
func (c *Client) Variants(ctx context.Context, skus []string) (found []platform.Variant, _ error) {
	for some := range slices.Chunk(skus, 20) {
		var terms []string
		for _, sku := range some {
			terms = append(terms, "sku:"+quoted(sku))
		}
		nodes, err := c.variantsWhere(ctx, strings.Join(terms, " OR "))
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			if slices.Contains(some, n.SKU) {
				found = append(found, n.variant())
			}
		}
	}
	return found, nil
}

// Product returns the one with a handle or a number, or nil.
func (c *Client) Product(ctx context.Context, handle string) (*platform.Product, error) {
	var data struct {
		Product struct {
			ID platform.GlobalID `json:"id"`
		} `json:"product"`
	}
	if err := c.ask(ctx, "product", variables{"identifier": variables{"handle": handle}}, &data); err != nil {
		return nil, err
	}
	number := string(data.Product.ID)
	if number == "" {
		number = handle
	}
	if !decimal.IsDigits(number) {
		return nil, nil
	}
	nodes, err := c.variantsWhere(ctx, "product_id:"+number)
	if len(nodes) == 0 {
		return nil, err
	}
	first := &nodes[0]
	isPublished := first.isActive() && first.Product.PublishedAt != 0
	product := &platform.Product{Name: first.Product.Title, IsInStorefront: isPublished}
	for _, n := range nodes {
		product.Variants = append(product.Variants, n.variant())
	}
	return product, nil
}

// SearchProducts returns the first few whose titles have some words.
func (c *Client) SearchProducts(ctx context.Context, words string) (matches []platform.Match, _ error) {
	var data struct {
		Page page[struct {
			Handle string `json:"handle"`
			Title  string `json:"title"`
		}] `json:"products"`
	}
	err := c.ask(ctx, "search_products", variables{"query": "title:" + quoted(words), "first": platform.MaxMatches}, &data)
	for _, n := range data.Page.Nodes {
		matches = append(matches, platform.Match{Handle: n.Handle, Name: n.Title})
	}
	return matches, err
}
