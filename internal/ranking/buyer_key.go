package ranking

import (
	"context"
	"sync"

	"github.com/brisk/brisk/internal/base/refusal"
)

// buyerKey keys the hashes of buyers. It can be replaced only while no hash has been made with it.
type buyerKey struct {
	// save makes another key durable. It is nil where several servers share the key.
	save func(ctx context.Context, key string) error

	mutex  sync.Mutex
	key    []byte
	isUsed bool
}

// use returns the key, which then never changes.
func (k *buyerKey) use() []byte {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.isUsed = true
	return k.key
}

// IsHashedBuyer reports whether a stored buyer's id is a keyed hash, which only a server with the same key can match.
func IsHashedBuyer(id string) bool { return len(id) == len("#")+20 && id[0] == '#' }

// BuyerKeyFingerprint returns a text that is the same for equal keys, and from which a key cannot be told.
func BuyerKeyFingerprint(key string) string {
	return (&veil{key: []byte(key)}).cover("\x00 fingerprint")[1:]
}

// BuyerKeyFingerprint returns that of the service's key.
func (s *Service) BuyerKeyFingerprint() string {
	s.buyerKey.mutex.Lock()
	defer s.buyerKey.mutex.Unlock()
	return BuyerKeyFingerprint(string(s.buyerKey.key))
}

// AdoptBuyerKey takes, durably, the key of the server whose events are about to be replayed.
// It refuses once there are events, whose buyers would no longer be recognised.
func (s *Service) AdoptBuyerKey(ctx context.Context, key string) error {
	k := &s.buyerKey
	k.mutex.Lock()
	defer k.mutex.Unlock()
	switch {
	case string(k.key) == key:
		return nil
	case k.save == nil:
		return refusal.New(refusal.BuyerKeyInUse, "a server with PostgreSQL keeps the buyer key that its first start has stored there")
	case k.isUsed || s.intake.last.Load() > 0:
		return refusal.New(refusal.BuyerKeyInUse, "the server has been sent events under its own buyer key")
	}
	// A caller that leaves must not stop this halfway.
	if err := k.save(context.WithoutCancel(ctx), key); err != nil {
		return err
	}
	k.key = []byte(key)
	return nil
}
