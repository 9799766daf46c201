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
)

// Erasing a buyer replaces the id with a pseudonym, and drops no event. Caps, distinct buyers and flags only ask
// whether two ids are equal, so they come out the same as long as each stored id has one pseudonym of its own.
// The pseudonym is a hash of the id with a random secret. Every shard so works out the same one, and nobody can
// once the job has ended and the secret is gone.

const pseudonymPrefix = "erased-"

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
	Secret  []byte   `json:"secret"`
	Digests []uint64 `json:"digests"`
}

func newBuyerRule(buyers []string, buyerKey []byte) *buyerRule {
	r := &buyerRule{Secret: make([]byte, 32)}
	_, _ = rand.Read(r.Secret) // it never fails
	hasher := veil{key: buyerKey}
	for _, buyer := range buyers {
		r.Digests = append(r.Digests, r.digest(buyer))
		for _, spelling := range order.BuyerSpellings(buyer) {
			if hashed := hasher.cover(spelling); hashed != spelling {
				r.Digests = append(r.Digests, r.digest(hashed))
			}
		}
	}
	slices.Sort(r.Digests)
	r.Digests = slices.Compact(r.Digests)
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
		candidate := pseudonymPrefix + hex.EncodeToString(sum[:12])
		if shardOf(candidate) == shardOf(storedID) {
			return candidate
		}
		sum = sha256.Sum256(sum[:])
	}
}

func (r *buyerRule) rule(placement count.Placement) batchRule {
	replaceID := func(event *order.Event) edit {
		if event.BuyerID == "" {
			return keep
		}
		if _, isErased := slices.BinarySearch(r.Digests, r.digest(event.BuyerID)); !isErased {
			return keep
		}
		event.BuyerID = r.pseudonym(event.BuyerID, placement)
		return change
	}
	return func(batch *Batch) (int64, error) { return editBatch(batch, replaceID, nil) }
}
