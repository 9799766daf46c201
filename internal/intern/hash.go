package intern

import "github.com/zeebo/xxh3"

// Hash is a 64-bit hash of an id. It is the same on every machine and in every release.
type Hash uint64

// HashOf returns an id's hash. Most ids have at most 8 bytes. Those are mixed
// one to one, so two of the same length never collide, and in half the time
// that XXH3 takes (BenchmarkHash).
func HashOf(id string) Hash {
	var word uint64
	switch n := len(id); {
	case n > 8 || n == 0:
		return Hash(xxh3.HashString(id))
	case n >= 4:
		end := id[n-4:]
		word = uint64(uint32(id[0])|uint32(id[1])<<8|uint32(id[2])<<16|uint32(id[3])<<24) |
			uint64(uint32(end[0])|uint32(end[1])<<8|uint32(end[2])<<16|uint32(end[3])<<24)<<32
	default:
		word = uint64(id[0]) | uint64(id[n/2])<<8 | uint64(id[n-1])<<16
	}
	// SplitMix64's output function, every step of which can be undone.
	word += uint64(len(id)) * 0x9e3779b97f4a7c15
	word = (word ^ word>>30) * 0xbf58476d1ce4e5b9
	word = (word ^ word>>27) * 0x94d049bb133111eb
	return Hash(word ^ word>>31)
}

// Part returns the part that the id belongs to.
func (h Hash) Part() uint8 { return uint8(h >> 56) }

// Shard picks one of n shards, from bits that neither Part nor a Table uses.
func (h Hash) Shard(n int) int { return int(uint64(h>>32&numberMask) * uint64(n) >> numberBits) }
