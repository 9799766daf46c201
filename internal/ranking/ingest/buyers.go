package ingest

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"strings"
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
)

// BuyerHasher replaces a buyer's id that may be an e-mail address or a name with a keyed hash, before anything is
// stored. It is for one goroutine.
type BuyerHasher struct {
	key []byte
	mac hash.Hash
}

// StoredID returns the form in which an id is stored.
func (h *BuyerHasher) StoredID(id string) string {
	if strings.IndexByte(id, '@') < 0 && strings.IndexByte(id, ' ') < 0 {
		return id
	}
	if h.mac == nil {
		h.mac = hmac.New(sha256.New, h.key)
	}
	h.mac.Reset()
	_, _ = h.mac.Write([]byte(id)) // a hash takes anything
	// Counting keeps 64 bits of any id, so 120 add next to no collisions.
	return "#" + base64.RawURLEncoding.EncodeToString(h.mac.Sum(nil)[:15])
}

// IsHashedBuyer reports whether a stored id is a keyed hash, which only a server with the same key can match.
func IsHashedBuyer(id string) bool { return len(id) == len("#")+20 && id[0] == '#' }

// Fingerprint returns a text that is the same for equal keys, and from which a key cannot be told.
func Fingerprint(key string) string {
	hasher := BuyerHasher{key: []byte(key)}
	return hasher.StoredID("\x00 fingerprint")[1:]
}

// BuyerKey keys the hashes of buyers. It can be replaced only while no hash has been made with it.
type BuyerKey struct {
	save func(ctx context.Context, key string) error

	mutex  sync.Mutex
	key    string
	isUsed bool
}

// NewBuyerKey takes whether there are events already. save makes another key durable, and is nil where several servers
// share the key.
func NewBuyerKey(key string, isUsed bool, save func(ctx context.Context, key string) error) *BuyerKey {
	return &BuyerKey{key: key, isUsed: isUsed, save: save}
}

// NewHasher returns one with the key, which then never changes.
func (k *BuyerKey) NewHasher() *BuyerHasher {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.isUsed = true
	return &BuyerHasher{key: []byte(k.key)}
}

// Fingerprint returns that of the key.
func (k *BuyerKey) Fingerprint() string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return Fingerprint(k.key)
}

// Adopt takes, durably, the key of the server whose events are about to be replayed.
// It refuses once there are events, whose buyers would no longer be recognised.
func (k *BuyerKey) Adopt(ctx context.Context, key string) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	switch {
	case k.key == key:
		return nil
	case k.save == nil:
		return refusal.New(refusal.BuyerKeyInUse,
			"a server with PostgreSQL keeps the buyer key that its first start has stored there")
	case k.isUsed:
		return refusal.New(refusal.BuyerKeyInUse, "the server has been sent events under its own buyer key")
	}
	// A caller that leaves must not stop this halfway.
	if err := k.save(context.WithoutCancel(ctx), key); err != nil {
		return err
	}
	k.key = key
	return nil
}
