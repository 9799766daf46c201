package shopify

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// KeyPrefix begins the key of each listing. The product's number follows it.
const KeyPrefix = "shopify/"

// homePage is the handle of the collection that every shop starts with. "#1 in Home page" would tell a shopper nothing.
const homePage = "frontpage"

type productNode struct {
	ID          platform.GlobalID `json:"id"`
	Handle      string            `json:"handle"`
	Title       string            `json:"title"`
	Status      string            `json:"status"`
	Type        *string           `json:"productType"`
	Vendor      *string           `json:"vendor"`
	Tags        *tagList          `json:"tags"`
	UpdatedAt   platform.Moment   `json:"updatedAt"`
	PublishedAt jsontext.Value    `json:"publishedAt"`
	Category    struct {
		Path string `json:"fullName"`
	} `json:"category"`
	Media struct {
		Preview struct {
			Image struct {
				URL string `json:"url"`
			} `json:"image"`
		} `json:"preview"`
	} `json:"featuredMedia"`
}

type variantNode struct {
	ID          platform.GlobalID `json:"id"`
	SKU         string            `json:"sku"`
	IsAvailable bool              `json:"availableForSale"`
}

// listing is dated at the time of the reading, since a product's stock and collections change without its updatedAt.
func (n *productNode) listing(variants []variantNode, now order.Time) *catalog.Listing {
	p := productJSON{
		ID: platform.ID(n.ID), Handle: n.Handle, Title: n.Title, Status: n.Status, Type: n.Type, Vendor: n.Vendor,
		Tags: n.Tags, PublishedAt: n.PublishedAt,
		Category: categoryJSON{path: n.Category.Path, isSaid: true},
	}
	p.Image.URL = n.Media.Preview.Image.URL
	for _, v := range variants {
		p.Variants = append(p.Variants, variantJSON{ID: platform.ID(v.ID), SKU: v.SKU})
	}
	at := max(order.Time(n.UpdatedAt), now)
	l := p.listing(at)
	isInStock := slices.ContainsFunc(variants, func(v variantNode) bool { return v.IsAvailable })
	l.Say(catalog.InStockFact, strconv.FormatBool(isInStock), at)
	return l
}

// Products reads those that have changed since a time. For 0 it reads all, and their collections too.
func (c *Client) Products(ctx context.Context, changedSince, now order.Time, take platform.Take) (err error) {
	var collections map[platform.GlobalID][]string
	filter := ""
	if changedSince > 0 {
		filter = "updated_at:>=" + searchTime(changedSince)
	} else {
		collections, err = c.collectionsByProduct(ctx)
		if err != nil {
			return err
		}
	}
	return c.bulk(ctx, withFilter(document("bulk_products"), filter), func(parent []byte, children [][]byte) error {
		var node productNode
		variants, err := decodeGroup[variantNode](parent, &node, children)
		if err != nil {
			return take(platform.Unreadable("product "+string(node.ID), err))
		}
		listing := node.listing(variants, now)
		if collections != nil {
			listing.SayFacet(catalog.Collection, collections[node.ID], now)
		}
		return take(&platform.News{Listings: []*catalog.Listing{listing}})
	})
}

// collectionsByProduct has only those of the online store, since the others' names are not public.
func (c *Client) collectionsByProduct(ctx context.Context) (map[platform.GlobalID][]string, error) {
	byProduct := map[platform.GlobalID][]string{}
	err := c.bulk(ctx, document("bulk_collections"), func(parent []byte, children [][]byte) error {
		var collection struct {
			Handle string `json:"handle"`
			Title  string `json:"title"`
		}
		products, err := decodeGroup[numbered](parent, &collection, children)
		if err != nil || collection.Handle == homePage {
			return err
		}
		value := catalog.CollectionValue(collection.Handle, cell.Trim(cell.Text(collection.Title)))
		for _, product := range products {
			byProduct[product.ID] = append(byProduct[product.ID], value)
		}
		return nil
	})
	return byProduct, err
}

// MissingProduct asks about a product that the shop's list lacks, and returns its deletion, or nil if it is there.
// The listing's key is empty for one that only an export has named, by its handle.
func (c *Client) MissingProduct(ctx context.Context, handle, key string, now order.Time) (*platform.News, error) {
	identifier := variables{"handle": handle}
	deletion := platform.DeletedProduct(&catalog.Listing{Key: KeyPrefix + "handle/" + handle, IDs: []string{handle}}, now)
	if number, isKnown := strings.CutPrefix(key, KeyPrefix); isKnown {
		identifier = variables{"id": globalID("Product", number)}
		deletion = deletedProduct(platform.ID(number))
	}
	if exists, err := c.hasProduct(ctx, identifier); exists || err != nil {
		return nil, err
	}
	return deletion, nil
}

func (c *Client) hasProduct(ctx context.Context, identifier variables) (bool, error) {
	var data struct {
		Product *node `json:"product"`
	}
	err := c.ask(ctx, "product", variables{"identifier": identifier}, &data)
	return data.Product != nil, err
}
