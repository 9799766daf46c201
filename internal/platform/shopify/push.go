package shopify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/sorting"
)

const (
	// byHand is the only sort order under which products can be moved.
	byHand = "MANUAL"
	// These are Shopify's limits for one mutation.
	movesAtOnce      = 250
	metafieldsAtOnce = 25
)

// Collection reads one by its handle, with its products in the order in which the shop shows them.
func (c *Client) Collection(ctx context.Context, handle string) (*platform.Collection, error) {
	collection, err := c.collection(ctx, variables{"handle": handle})
	if err != nil {
		return nil, err
	}
	collection.CategoryID = catalog.Collection.CategoryID(handle)
	return collection, nil
}

func (c *Client) collection(ctx context.Context, identifier variables) (*platform.Collection, error) {
	read := &platform.Collection{}
	isSeen := map[string]bool{}
	for values := (variables{"identifier": identifier}); len(read.Products) <= platform.MaxCollection; {
		var data struct {
			Collection *struct {
				ID        string `json:"id"`
				Title     string `json:"title"`
				SortOrder string `json:"sortOrder"`
				Products  page[struct {
					ID     platform.GlobalID `json:"id"`
					Handle string            `json:"handle"`
					Title  string            `json:"title"`
				}] `json:"products"`
			} `json:"collection"`
		}
		if err := c.ask(ctx, "collection", values, &data); err != nil {
			return nil, err
		}
		if data.Collection == nil {
			return nil, fmt.Errorf("%w; name it by its handle, which its address has after /collections/",
				platform.ErrNoCollection)
		}
		read.ShopID = data.Collection.ID
		read.Title = cell.Text(data.Collection.Title)
		read.SortOrder = data.Collection.SortOrder
		for _, p := range data.Collection.Products.Nodes {
			// A product that is moved while the pages are read can be on two of them.
			if id := string(p.ID); !isSeen[id] {
				isSeen[id] = true
				read.Products = append(read.Products, platform.Placed{ShopID: id, ProductID: p.Handle, Name: cell.Text(p.Title)})
			}
		}
		if !data.Collection.Products.next(values) {
			return read, nil
		}
	}
	return nil, platform.ErrLargeCollection
}

func movesBetween(current, wanted []platform.Placed) []sorting.Move {
	idsOf := func(products []platform.Placed) (ids []string) {
		for _, p := range products {
			ids = append(ids, p.ShopID)
		}
		return ids
	}
	return sorting.Moves(idsOf(current), idsOf(wanted))
}

// CountMoves returns how many products are out of place.
func (c *Client) CountMoves(current *platform.Collection, wanted []platform.Placed) int {
	return len(movesBetween(current.Products, wanted))
}

// Sort has a collection sorted by hand, and gives it the wanted order. It returns how many products it has moved.
func (c *Client) Sort(ctx context.Context, current *platform.Collection, wanted []platform.Placed) (_ int, err error) {
	if current.SortOrder != byHand {
		if err := c.setSortOrder(ctx, current, byHand); err != nil {
			return 0, err
		}
		// The order by hand need not be the one that the collection has just had.
		current, err = c.collection(ctx, variables{"id": current.ShopID})
		if err != nil {
			return 0, err
		}
	}
	moves := movesBetween(current.Products, wanted)
	for some := range slices.Chunk(moves, movesAtOnce) {
		var inputs []variables
		for _, move := range some {
			inputs = append(inputs, variables{"id": globalID("Product", move.ID), "newPosition": strconv.Itoa(move.Position)})
		}
		if _, err := c.change(ctx, "reorder", variables{"id": current.ShopID, "moves": inputs}); err != nil {
			return 0, err
		}
	}
	return len(moves), nil
}

func (c *Client) setSortOrder(ctx context.Context, of *platform.Collection, sortOrder string) error {
	_, err := c.change(ctx, "set_sort_order", variables{"id": of.ShopID, "sortOrder": sortOrder})
	return err
}

// Restore gives a collection its earlier sort order or, if that was by hand, its products their earlier places.
func (c *Client) Restore(ctx context.Context, current, earlier *platform.Collection) error {
	if earlier.SortOrder != byHand {
		return c.setSortOrder(ctx, current, earlier.SortOrder)
	}
	_, err := c.Sort(ctx, current, earlier.Products)
	return err
}

// WriteBadges stores each in the metafield brisk.best_seller.
func (c *Client) WriteBadges(ctx context.Context, badges []platform.ProductBadge) error {
	var toSet []variables
	for _, b := range badges {
		field := variables{"ownerId": globalID("Product", b.ShopID), "namespace": "brisk", "key": "best_seller"}
		if b.Badge == (platform.Badge{}) {
			if err := c.deleteMetafield(ctx, field); err != nil {
				return err
			}
			continue
		}
		value, err := json.Marshal(b.Badge)
		if err != nil {
			return err
		}
		field["type"] = "json"
		field["value"] = string(value)
		toSet = append(toSet, field)
	}
	for some := range slices.Chunk(toSet, metafieldsAtOnce) {
		if _, err := c.change(ctx, "set_metafields", variables{"metafields": some}); err != nil {
			return err
		}
	}
	return nil
}

// deleteMetafield takes one at a time. Shopify refuses that of a deleted product, which must hold no other up.
func (c *Client) deleteMetafield(ctx context.Context, field variables) error {
	_, refused := c.change(ctx, "delete_metafields", variables{"metafields": []variables{field}})
	if !errors.Is(refused, errRefused) {
		return refused
	}
	exists, err := c.hasProduct(ctx, variables{"id": field["ownerId"]})
	if exists {
		return refused
	}
	return err
}
