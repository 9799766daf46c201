package connector

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// Reason says why a product has its place in a sorted collection. The products of an earlier one come first.
type Reason int

// The reasons.
const (
	Pinned Reason = iota
	Newest
	Ranked
	Unranked
	SoldOut
)

func (r Reason) String() string {
	return [...]string{"pinned", "new", "ranked", "unranked", "sold_out"}[r]
}

// Position is a product in the order that is wanted.
type Position struct {
	platform.Placed
	// Was is where it stands now, counted from 0.
	Was    int
	Reason Reason
	// within orders the products of one reason.
	within int64
}

func productsOf(positions []Position) []platform.Placed {
	products := make([]platform.Placed, len(positions))
	for i, position := range positions {
		products[i] = position.Placed
	}
	return products
}

// arrange returns a collection's products in the order that is wanted. Those that nothing tells apart keep the order
// that they have, which spares them a move.
func (l *liveLists) arrange(current *platform.Collection, sort Sort, now order.Time) []Position {
	var pins []string
	for _, pin := range sort.Pins {
		pins = append(pins, l.Run.Find(pin).ID)
	}
	// A collection without a list of its own goes by that of all products.
	category, hasList := l.Run.Tree().Find(current.CategoryID)
	if !hasList {
		category = catalog.Root
	}
	list := l.Best(category)
	products := l.Run.Edition.Catalog
	positions := make([]Position, len(current.Products))
	for i, placed := range current.Products {
		product := l.Run.Find(placed.ProductID)
		pin := slices.Index(pins, product.ID)
		released, hasRelease := products.Released(product.Listed)
		rank := list.RankOf(product)
		isHidden := l.Run.Hides(product) || products.IsHidden(product.Listed)
		p := Position{Placed: placed, Was: i}
		switch {
		case products.IsOutOfStock(product.Listed) && !placed.IsOnBackorder:
			p.Reason = SoldOut
		case pin >= 0:
			p.Reason = Pinned
			p.within = int64(pin)
		case !isHidden && hasRelease && released <= now && now-released < sort.LiftNew:
			p.Reason = Newest
			p.within = int64(now - released)
		case rank > 0:
			p.Reason = Ranked
			p.within = int64(rank)
		default:
			p.Reason = Unranked
			p.IsUnranked = true
		}
		positions[i] = p
	}
	slices.SortStableFunc(positions, func(a, b Position) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.within, b.within))
	})
	return positions
}
