package connector

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/storage/record"
)

// The limits of what is sorted.
const (
	maxSorts = 1000
	maxPins  = 100
)

// Sort keeps one of the shop's collections in best-seller order.
type Sort struct {
	// Collection is a handle in Shopify, and "all" in WooCommerce.
	Collection string `json:"collection"`
	// Board may be empty for the default one.
	Board string `json:"board,omitempty"`
	// Pins are the products that come first, in this order.
	Pins []string `json:"pins,omitempty"`
	// LiftNew is for how long after its release a product comes right behind those. 0 is off.
	LiftNew order.Time `json:"lift_new,omitempty"`

	// IsEnding is set while the earlier order is yet to be put back.
	IsEnding bool `json:"ending,omitempty"`
}

// earlierOrder is how a collection was before Brisk first sorted it. It is kept until it has been put back, even
// through a disconnection.
type earlierOrder struct {
	// Address is the shop's. It is empty where no order is kept.
	Address string `json:"address"`
	platform.Collection
}

func earlierOrderRecord(collection string) string { return "sync/earlier/" + collection }

// readEarlierOrder returns nil if none is kept for that shop.
func (c *Connector) readEarlierOrder(ctx context.Context, address, collection string) (*earlierOrder, error) {
	earlier := &earlierOrder{}
	err := record.GetIfSound(ctx, c.records(), earlierOrderRecord(collection), earlier)
	if err != nil || earlier.Address != address {
		return nil, err
	}
	return earlier, nil
}

// SortPreview is what a Sort would do now.
type SortPreview struct {
	Title, RunID string
	Moves        int
	Products     []Position
}

// PreviewSort changes nothing.
func (c *Connector) PreviewSort(ctx context.Context, sort Sort) (*SortPreview, error) {
	if len(sort.Pins) > maxPins {
		return nil, refusal.New(refusal.OverLimit, "a collection takes up to %d pins", maxPins)
	}
	stored, err := c.loaded(ctx)
	if err != nil {
		return nil, err
	}
	shop := c.clientOf(stored)
	current, err := shop.Collection(ctx, sort.Collection)
	if err != nil {
		return nil, shopRefuses(err)
	}
	var scope refcount.Scope
	defer scope.Release()
	lists, err := c.openLists(sort.Board, &scope)
	if err != nil {
		return nil, err
	}
	for _, pin := range sort.Pins {
		id := lists.Run.Find(pin).ID
		if !slices.ContainsFunc(current.Products, func(p platform.Placed) bool { return p.ProductID == id }) {
			return nil, refusal.New(refusal.InvalidBody,
				"the collection has no product %q to pin; name it by its id, or by a SKU that is not a WooCommerce variation's", pin)
		}
	}
	wanted := lists.arrange(current, sort, c.now())
	return &SortPreview{
		Title: current.Title, RunID: lists.Run.ID, Moves: shop.CountMoves(current, productsOf(wanted)), Products: wanted,
	}, nil
}

// StartSort has a collection sorted now and after each full pass. It replaces any earlier rules for it.
func (c *Connector) StartSort(ctx context.Context, sort Sort) (*Status, error) {
	if _, err := c.PreviewSort(ctx, sort); err != nil {
		return nil, err
	}
	stored, _, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkWriting(ctx, stored); err != nil {
		return nil, err
	}
	return c.request(ctx, func(connection *Connection) error {
		if known := connection.sortOf(sort.Collection); known != nil {
			*known = sort
			return nil
		}
		if len(connection.Sorts) == maxSorts {
			return refusal.New(refusal.OverLimit, "%d collections are sorted, which is the limit", maxSorts)
		}
		connection.Sorts = append(connection.Sorts, sort)
		return nil
	})
}

// EndSort has a collection's earlier order put back.
func (c *Connector) EndSort(ctx context.Context, collection string) (*Status, error) {
	stored, _, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	earlier, err := c.readEarlierOrder(ctx, stored.Address, collection)
	if err != nil {
		return nil, err
	}
	return c.request(ctx, func(connection *Connection) error {
		switch sort := connection.sortOf(collection); {
		case sort != nil:
			sort.IsEnding = true
		case earlier != nil:
			connection.Sorts = append(connection.Sorts, Sort{Collection: collection, IsEnding: true})
		default:
			return refusal.New(refusal.NotPushed, "Brisk does not sort that collection; brisk shop lists those that it does")
		}
		return nil
	})
}

// sort returns how many products it has moved.
func (p *pass) sort(ctx context.Context, sort Sort) (int, error) {
	current, err := p.client.Collection(ctx, sort.Collection)
	if err != nil {
		return 0, err
	}
	var scope refcount.Scope
	defer scope.Release()
	lists, err := p.openLists(sort.Board, &scope)
	if err != nil {
		return 0, err
	}
	wanted := productsOf(lists.arrange(current, sort, p.now()))
	scope.Release()
	if err := p.keepEarlierOrder(ctx, sort, current); err != nil {
		return 0, err
	}
	return p.client.Sort(ctx, current, wanted)
}

// keepEarlierOrder stores the place of each product that has none yet. It must come before the product is moved.
func (p *pass) keepEarlierOrder(ctx context.Context, sort Sort, current *platform.Collection) error {
	name := earlierOrderRecord(sort.Collection)
	earlier, err := p.readEarlierOrder(ctx, p.connection.Address, sort.Collection)
	if err != nil {
		return err
	}
	if earlier == nil || earlier.ShopID != current.ShopID {
		return record.Put(ctx, p.records(), name, earlierOrder{Address: p.connection.Address, Collection: *current})
	}
	isKept := map[string]bool{}
	for _, product := range earlier.Products {
		isKept[product.ShopID] = true
	}
	for _, product := range current.Products {
		if !isKept[product.ShopID] {
			earlier.Products = append(earlier.Products, product)
		}
	}
	if len(earlier.Products) == len(isKept) {
		return nil
	}
	return record.Put(ctx, p.records(), name, earlier)
}

// restore puts a collection's earlier order back, and ends its Sort.
func (p *pass) restore(ctx context.Context, sort Sort) error {
	earlier, err := p.readEarlierOrder(ctx, p.connection.Address, sort.Collection)
	if err != nil {
		return err
	}
	current, err := p.client.Collection(ctx, sort.Collection)
	if err == nil && earlier != nil && earlier.ShopID == current.ShopID {
		err = p.client.Restore(ctx, current, &earlier.Collection)
	}
	if err != nil && !errors.Is(err, platform.ErrNoCollection) {
		return err
	}
	if err := record.Put(ctx, p.records(), earlierOrderRecord(sort.Collection), earlierOrder{}); err != nil {
		return err
	}
	_, err = p.change(ctx, func(s *storedConnection) error {
		// The owner may have started it again meanwhile.
		s.Sorts = slices.DeleteFunc(s.Sorts, func(other Sort) bool { return other.Collection == sort.Collection && other.IsEnding })
		return nil
	})
	return err
}
