package draw

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Summary is a record without its entries.
type Summary struct {
	Seed        string  `json:"seed" doc:"32 bytes, in hex."`
	SeedSHA256  string  `json:"seed_sha256"`
	ListSHA256  string  `json:"list_sha256" doc:"Of the lines entry_id TAB sku TAB tier LF, in order of arrival."`
	OrderSHA256 string  `json:"order_sha256" doc:"Of the same lines, in the order of the draw."`
	Beacon      *string `json:"beacon" doc:"drand, or null where the order comes from the seed."`
	Drand       *Drand  `json:"drand,omitempty" doc:"With a beacon. The order then comes from its randomness."`
}

// DrandName is the beacon of a record that has Drand.
const DrandName = "drand"

// Drand is the round of public randomness that a draw was made by.
type Drand struct {
	ChainHash      string    `json:"chain_hash"`
	AnnouncedRound uint64    `json:"announced_round" doc:"The one that the sale named in advance."`
	Round          uint64    `json:"round" doc:"A later one than was announced if the list's hash came too late for that."`
	DueAt          time.Time `json:"due_at"`
	PublishedAt    time.Time `json:"published_at" doc:"By when the status had shown the list's hash, by the server's word."`
	Signature      string    `json:"signature" doc:"The round's, in hex."`
	Randomness     string    `json:"randomness" doc:"The SHA-256 of the signature's bytes."`
}

// Randomness returns that of a round's signature.
func Randomness(signature []byte) []byte {
	sum := sha256.Sum256(signature)
	return sum[:]
}

// key returns what the lots are made with, once the round's fields agree with each other.
func (s *Summary) key(seed []byte) ([]byte, error) {
	if s.Beacon == nil && s.Drand == nil {
		return seed, nil
	}
	if s.Beacon == nil || *s.Beacon != DrandName || s.Drand == nil {
		return nil, errors.New("beacon and drand do not go together")
	}
	signature, err := hex.DecodeString(s.Drand.Signature)
	randomness := Randomness(signature)
	switch {
	case err != nil || hex.EncodeToString(randomness) != s.Drand.Randomness:
		return nil, errors.New("the randomness is not the hash of the round's signature")
	case s.Drand.AnnouncedRound == 0 || s.Drand.Round < s.Drand.AnnouncedRound:
		return nil, errors.New("the round is neither the announced one nor a later one")
	case s.Drand.PublishedAt.IsZero() || !s.Drand.PublishedAt.Before(s.Drand.DueAt):
		return nil, errors.New("the list's hash was not published before the round was due")
	}
	return randomness, nil
}

// Record is all that it takes to check a draw.
type Record struct {
	Summary
	Entries []Entry `json:"entries" doc:"In order of arrival."`
}

// Verify works the draw out again, and returns the entries in its order.
// It does not check that a beacon's signature is its chain's.
func (r *Record) Verify() (List, error) {
	seed, err := hex.DecodeString(r.Seed)
	list := List{len(r.Entries), func(index int) Entry { return r.Entries[index] }}
	switch {
	case err != nil || len(seed) != SeedBytes:
		return List{}, fmt.Errorf("seed is not %d bytes in hex", SeedBytes)
	case SeedSHA256(seed) != r.SeedSHA256:
		return List{}, errors.New("the seed is not the one that seed_sha256 commits to")
	case list.SHA256() != r.ListSHA256:
		return List{}, errors.New("the entries are not those that list_sha256 is of")
	}
	seen := make(map[string]bool, list.Len)
	for i, entry := range r.Entries {
		if seen[entry.ID] || entry.Tier != 0 && entry.Tier != 1 || strings.ContainsAny(entry.ID+entry.SKU, "\t\n") {
			return List{}, fmt.Errorf("entry %d repeats an id, has a tier other than 0 or 1, or holds a tab or a line break",
				i+1)
		}
		seen[entry.ID] = true
	}
	key, err := r.key(seed)
	if err != nil {
		return List{}, err
	}
	drawn := list.Sorted(list.Order(key, r.ListSHA256))
	if r.OrderSHA256 != "" && drawn.SHA256() != r.OrderSHA256 {
		return List{}, errors.New("the draw gives another order than order_sha256 is of")
	}
	return drawn, nil
}
