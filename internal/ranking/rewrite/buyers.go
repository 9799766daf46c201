package rewrite

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// Buyers are those whose ids are to be erased.
//
// Erasing replaces an id with a pseudonym, and drops no event. Caps, distinct buyers and flags only ask whether two
// ids are equal, so they come out the same as long as each stored id gets one pseudonym of its own. The pseudonym is
// a hash of the id with a random secret. So every shard works out the same one, and nobody can once the job has ended
// and the secret is gone.
type Buyers struct {
	Secret []byte `json:"secret"`
	// Digests stand for the ids, so that the queue does not store what is to be erased.
	// Each maps to the places, in the request, of the buyers that it stands for.
	Digests map[uint64][]int `json:"digests"`
}

// NewBuyers takes ids or addresses as a user has typed them, and the function that gives an id's stored form.
func NewBuyers(buyers []string, storedForm func(id string) string) *Buyers {
	b := &Buyers{Secret: make([]byte, 32), Digests: map[uint64][]int{}}
	_, _ = rand.Read(b.Secret) // it never fails
	for place, buyer := range buyers {
		storedIDs := []string{buyer}
		for _, spelling := range order.BuyerSpellings(buyer) {
			storedID := storedForm(spelling)
			isHashed := storedID != spelling
			// In an id that is stored as it is, the letter case tells buyers apart.
			if isHashed || !strings.EqualFold(spelling, buyer) {
				storedIDs = append(storedIDs, storedID)
			}
		}
		for _, id := range storedIDs {
			digest := b.digest(id)
			b.Digests[digest] = slices.Compact(append(b.Digests[digest], place))
		}
	}
	return b
}

// digest ignores the letter case of addresses and names, which early releases have stored unhashed.
func (b *Buyers) digest(storedID string) uint64 {
	if strings.ContainsAny(storedID, "@ ") {
		storedID = strings.ToLower(storedID)
	}
	return xxh3.HashStringSeed(storedID, binary.LittleEndian.Uint64(b.Secret))
}

// placesOf returns nil for an id that is not to be erased.
func (b *Buyers) placesOf(storedID string) []int {
	if storedID == "" {
		return nil
	}
	return b.Digests[b.digest(storedID)]
}

// pseudonym returns one that belongs to the same shards as the id. Where a product is spread over shards by buyer,
// a shard would otherwise no longer count the lines that it has stored, and an order that is sent again would count
// twice.
func (b *Buyers) pseudonym(storedID string, placement count.Placement) string {
	shardOf := func(buyer string) int {
		first, _ := placement.Of(&order.Event{Type: order.Sale, BuyerID: buyer, Item: order.Item{ProductID: "any"}})
		return first
	}
	sum := sha256.Sum256(slices.Concat(b.Secret, []byte(storedID)))
	for {
		candidate := order.PseudonymPrefix + hex.EncodeToString(sum[:order.PseudonymBytes])
		if shardOf(candidate) == shardOf(storedID) {
			return candidate
		}
		sum = sha256.Sum256(sum[:])
	}
}
