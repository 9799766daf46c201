package ranking

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// Erasing a buyer replaces the id with a pseudonym, and drops no event. Caps, distinct buyers and flags only ask
// whether two ids are equal, so they come out the same as long as each stored id has one pseudonym of its own.
// The pseudonym is a hash of the id with a random secret. Every shard so works out the same one, and nobody can
// once the job has ended and the secret is gone.

// EraseBuyers removes some buyers' ids or addresses from the stored events and from all that was counted of them.
// It returns when that is done. The work is durable, and goes on even if the caller leaves.
func (s *Service) EraseBuyers(ctx context.Context, buyers []string) (*Rewritten, error) {
	id, err := s.submitRewrite(context.WithoutCancel(ctx), rewrite{Buyers: newBuyerRule(buyers, s.buyerKey.use())})
	if err != nil {
		return nil, err
	}
	return s.awaitRewrite(ctx, id)
}

// buyerRule has digests in the place of the ids, so that the queue does not store what is to be erased.
type buyerRule struct {
	Secret []byte `json:"secret"`
	// Digests has, for each digest, the places in the request of the buyers that it stands for.
	Digests map[uint64][]int `json:"digests"`
}

func newBuyerRule(buyers []string, buyerKey []byte) *buyerRule {
	r := &buyerRule{Secret: make([]byte, 32), Digests: map[uint64][]int{}}
	_, _ = rand.Read(r.Secret) // it never fails
	hasher := veil{key: buyerKey}
	for place, buyer := range buyers {
		storedIDs := []string{buyer}
		for _, spelling := range order.BuyerSpellings(buyer) {
			hashed := hasher.cover(spelling)
			// In an id that is stored as it is, the letter case tells buyers apart.
			if hashed != spelling || !strings.EqualFold(spelling, buyer) {
				storedIDs = append(storedIDs, hashed)
			}
		}
		for _, id := range storedIDs {
			digest := r.digest(id)
			r.Digests[digest] = slices.Compact(append(r.Digests[digest], place))
		}
	}
	return r
}

// digest is the same for addresses or names that differ only in letter case, which early releases have stored unhashed.
// In any other id the letter case tells buyers apart.
func (r *buyerRule) digest(storedID string) uint64 {
	if strings.ContainsAny(storedID, "@ ") {
		storedID = strings.ToLower(storedID)
	}
	return xxh3.HashStringSeed(storedID, binary.LittleEndian.Uint64(r.Secret))
}

// pseudonym returns one that belongs to the same shards as the id. Where a product is spread over shards by buyer,
// a shard would otherwise no longer count the lines that it has stored, and an order that is sent again would count
// twice.
func (r *buyerRule) pseudonym(storedID string, placement count.Placement) string {
	shardOf := func(buyer string) int {
		first, _ := placement.Of(&order.Event{Type: order.Sale, BuyerID: buyer, Item: order.Item{ProductID: "any"}})
		return first
	}
	sum := sha256.Sum256(slices.Concat(r.Secret, []byte(storedID)))
	for {
		candidate := order.PseudonymPrefix + hex.EncodeToString(sum[:order.PseudonymBytes])
		if shardOf(candidate) == shardOf(storedID) {
			return candidate
		}
		sum = sha256.Sum256(sum[:])
	}
}

// rule adds to found the place of each buyer that it meets.
func (r *buyerRule) rule(placement count.Placement, found map[int]bool) batchRule {
	replaceID := func(event *order.Event) edit {
		if event.BuyerID == "" {
			return keep
		}
		places, isErased := r.Digests[r.digest(event.BuyerID)]
		if !isErased {
			return keep
		}
		for _, place := range places {
			found[place] = true
		}
		event.BuyerID = r.pseudonym(event.BuyerID, placement)
		return change
	}
	return func(batch *storage.Batch) (int64, error) { return editBatch(batch, replaceID, nil) }
}
