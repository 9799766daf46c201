package intern

import "github.com/zeebo/xxh3"

// Hash is a 64-bit hash of an id. It is the same on every machine and in every release.
type Hash uint64

// HashOf returns an id's hash: XXH3, without a seed.
func HashOf(id string) Hash { return Hash(xxh3.HashString(id)) }

// Part returns the part that the id belongs to.
func (h Hash) Part() uint8 { return uint8(h >> 56) }

// Shard picks one of n shards, from bits that neither Part nor a Table uses.
func (h Hash) Shard(n int) int { return int(uint64(h>>32&numberMask) * uint64(n) >> numberBits) }
