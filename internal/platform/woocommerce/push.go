package woocommerce

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/sorting"
)

// writesAtOnce is few enough to be saved within a host's usual limit of 30 seconds for a request.
const writesAtOnce = 25

// Collection reads the published products in the shop's own order. That order is the same in all of its categories,
// so there is only one collection, which is called "all".
func (c *Client) Collection(ctx context.Context, name string) (*platform.Collection, error) {
	if name != catalog.RootID {
		return nil, fmt.Errorf("%w: WooCommerce has one order for all its categories, so sort %q",
			platform.ErrNoCollection, catalog.RootID)
	}
	all := &platform.Collection{Title: "All products", CategoryID: catalog.RootID}
	filter := url.Values{"status": {"publish"}, "_fields": {"id,name,menu_order,stock_status"}}
	err := c.each(ctx, "products", filter, func(text []byte) error {
		var p struct {
			ID        platform.ID `json:"id"`
			Name      string      `json:"name"`
			MenuOrder int         `json:"menu_order"`
			Stock     string      `json:"stock_status"`
		}
		if platform.Decode(text, &p) != nil {
			return unreadable("products")
		}
		if len(all.Products) == platform.MaxCollection {
			return platform.ErrLargeCollection
		}
		all.Products = append(all.Products, platform.Placed{
			ShopID: string(p.ID), ProductID: string(p.ID), Name: Text(p.Name),
			MenuOrder: p.MenuOrder, IsOnBackorder: p.Stock == "onbackorder",
		})
		return nil
	})
	slices.SortStableFunc(all.Products, func(a, b platform.Placed) int {
		return cmp.Or(cmp.Compare(a.MenuOrder, b.MenuOrder), strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)))
	})
	return all, err
}

func menuOrderChanges(wanted []platform.Placed) (changes []object) {
	numbered := make([]sorting.Numbered, len(wanted))
	for i, p := range wanted {
		numbered[i] = sorting.Numbered{Number: p.MenuOrder, MayTie: p.IsUnranked}
	}
	for i, number := range sorting.Numbers(numbered) {
		if number != wanted[i].MenuOrder {
			changes = append(changes, object{"id": wanted[i].ShopID, "menu_order": number})
		}
	}
	return changes
}

// CountMoves returns how many products Sort would change.
func (c *Client) CountMoves(_ *platform.Collection, wanted []platform.Placed) int {
	return len(menuOrderChanges(wanted))
}

// Sort gives the products the wanted order, and returns how many it has changed.
func (c *Client) Sort(ctx context.Context, _ *platform.Collection, wanted []platform.Placed) (int, error) {
	changes := menuOrderChanges(wanted)
	return len(changes), c.updateProducts(ctx, changes)
}

// Restore gives each product the number that it had earlier, also one that is no longer published.
func (c *Client) Restore(ctx context.Context, current, earlier *platform.Collection) error {
	numbers := map[string]int{}
	for _, p := range current.Products {
		numbers[p.ShopID] = p.MenuOrder
	}
	var changes []object
	for _, p := range earlier.Products {
		if number, isPublished := numbers[p.ShopID]; !isPublished || number != p.MenuOrder {
			changes = append(changes, object{"id": p.ShopID, "menu_order": p.MenuOrder})
		}
	}
	return c.updateProducts(ctx, changes)
}

// WriteBadges stores them as product meta.
func (c *Client) WriteBadges(ctx context.Context, badges []platform.ProductBadge) error {
	// A null deletes its key.
	meta := func(key, value string) object {
		if value == "" || value == "0" {
			return object{"key": key, "value": nil}
		}
		return object{"key": key, "value": value}
	}
	var changes []object
	for _, b := range badges {
		changes = append(changes, object{"id": b.ShopID, "meta_data": []object{
			meta("brisk_rank", strconv.Itoa(b.Rank)),
			meta("brisk_badge", b.Text),
			meta("brisk_bought", strconv.Itoa(b.Bought)),
		}})
	}
	return c.updateProducts(ctx, changes)
}

func (c *Client) updateProducts(ctx context.Context, changes []object) error {
	for some := range slices.Chunk(changes, writesAtOnce) {
		if err := c.send(ctx, "products", batch{Update: some}); err != nil {
			return err
		}
	}
	return nil
}
