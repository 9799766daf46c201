package catalog

import (
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/prefetch"
)

// categoryCache spares a Writer the builder's lock. Unlike a map, it can be
// prefetched. It knows a path or an id by 61 bits of its hash: among a million
// of them, two collide in one catalog of 4 million.
type categoryCache struct {
	slots []cachedCategory
	count int
}

type cachedCategory struct {
	key   intern.Hash
	label label
}

// categoryKey is never 0. Its low bits, which pick the slot, are the same for every kind.
func categoryKey(text string, kind labelKind) intern.Hash {
	return intern.HashOf(text)&(1<<60-1) | intern.Hash(kind)<<60 | 1<<63
}

func (c *categoryCache) prefetch(hash intern.Hash) {
	if len(c.slots) > 0 {
		prefetch.At(&c.slots[int(hash)&(len(c.slots)-1)])
	}
}

func (c *categoryCache) slotFor(key intern.Hash) *cachedCategory {
	for at := int(key); ; at++ {
		if slot := &c.slots[at&(len(c.slots)-1)]; slot.key == key || slot.key == 0 {
			return slot
		}
	}
}

func (c *categoryCache) get(key intern.Hash) (label, bool) {
	if len(c.slots) == 0 {
		return 0, false
	}
	slot := c.slotFor(key)
	return slot.label, slot.key != 0
}

func (c *categoryCache) put(key intern.Hash, l label) {
	if 2*c.count >= len(c.slots) {
		old := c.slots
		if c.count > MaxCategories { // the same categories in ever new spellings
			old, c.count = nil, 0
		}
		c.slots = make([]cachedCategory, max(2*len(old), 16))
		for _, kept := range old {
			if kept.key != 0 {
				*c.slotFor(kept.key) = kept
			}
		}
	}
	*c.slotFor(key) = cachedCategory{key: key, label: l}
	c.count++
}
