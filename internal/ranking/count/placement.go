package count

import (
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// Placement says which shards have which lines. A product has Spread neighbouring
// shards, and each of its buyers one of those, so caps stay exact. The zero value is one shard.
type Placement struct{ Shards, Spread int }

// Len returns the number of shards.
func (p Placement) Len() int { return max(p.Shards, 1) }

// Of returns the shards that must be given an event: so many from first on, going round.
func (p Placement) Of(event *order.Event) (first, count int) {
	if !isLine(event) {
		return 0, p.Len()
	}
	hash := intern.HashOf(event.ProductID)
	if event.Type == order.Sale {
		return p.shardOf(hash, p.offset(event)), 1
	}
	// What takes a sale back need not name its buyer.
	return p.shardOf(hash, 0), max(p.Spread, 1)
}

// Counts reports whether a shard counts an event's sale of a product.
func (p Placement) Counts(shard int, event *order.Event, productID string) bool {
	return p.assigns(shard, intern.HashOf(productID), p.offset(event))
}

// Home returns a product's first shard.
func (p Placement) Home(productID string) int { return p.shardOf(intern.HashOf(productID), 0) }

// anyOffset stands for all of a product's.
const anyOffset = -1

func (p Placement) offset(event *order.Event) int {
	switch {
	case p.Spread <= 1:
		return 0
	case event.BuyerID == "":
		return int(hashText(event.OrderID) % uint64(p.Spread))
	}
	return int(hashText(event.BuyerID) % uint64(p.Spread))
}

func (p Placement) shardOf(product intern.Hash, offset int) int {
	if p.Shards <= 1 {
		return 0
	}
	return (product.Shard(p.Shards) + offset) % p.Shards
}

func (p Placement) assigns(shard int, product intern.Hash, offset int) bool {
	if offset == anyOffset {
		return p.Shards <= 1 || (shard-p.shardOf(product, 0)+p.Shards)%p.Shards < max(p.Spread, 1)
	}
	return p.shardOf(product, offset) == shard
}
