// Package guard is a sale's bot defence: tokens, challenges, addresses and the behaviour score.
package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"strings"
	"sync"
)

// Keys sign what Brisk hands out. The first signs and all verify, so that a key can be replaced during a sale.
type Keys struct{ keys []*sync.Pool }

// signer is one key's HMAC, with room for its text.
type signer struct {
	mac  hash.Hash
	text []byte
}

// NewKeys takes at least one secret.
func NewKeys(secrets []string) *Keys {
	k := &Keys{}
	for _, secret := range secrets {
		k.keys = append(k.keys, &sync.Pool{New: func() any { return &signer{mac: hmac.New(sha256.New, []byte(secret))} }})
	}
	return k
}

// purpose keeps one kind of token from passing for another. It also begins the token.
type purpose string

const (
	forPass       purpose = "pass1_"
	forInvitation purpose = "invite1_"
	forReceipt    purpose = "receipt1_"
	forChallenge  purpose = "challenge1_"
	forSolution   purpose = "solution1_"
	forCheckout   purpose = "checkout1_"
	forTurnstile  purpose = "turnstile1_"
	forLink       purpose = "link1_"
	forMailbox    purpose = "mail1_"
)

func (k *Keys) sum(key int, p purpose, sale string, payload []byte) (sum [sha256.Size]byte) {
	s := k.keys[key].Get().(*signer)
	defer k.keys[key].Put(s)
	s.text = append(append(binary.AppendUvarint(append(s.text[:0], p...), uint64(len(sale))), sale...), payload...)
	s.mac.Reset()
	_, _ = s.mac.Write(s.text) // a hash takes anything
	s.text = s.mac.Sum(s.text[:0])
	return [sha256.Size]byte(s.text)
}

var tokenEncoding = base64.RawURLEncoding.Strict()

func (k *Keys) seal(p purpose, sale string, payload []byte) string {
	sum := k.sum(0, p, sale, payload)
	token := append(make([]byte, 0, len(p)+tokenEncoding.EncodedLen(len(payload)+len(sum))), p...)
	return string(tokenEncoding.AppendEncode(token, append(payload, sum[:]...)))
}

// open returns nil unless one of the keys has sealed the token, for this purpose and this sale.
func (k *Keys) open(p purpose, sale, token string) (payload []byte) {
	text, hasPurpose := strings.CutPrefix(token, string(p))
	if !hasPurpose || len(text) > maxTokenBytes {
		return nil
	}
	sealed, err := tokenEncoding.DecodeString(text)
	if err != nil || len(sealed) <= sha256.Size {
		return nil
	}
	payload = sealed[:len(sealed)-sha256.Size]
	for key := range k.keys {
		if sum := k.sum(key, p, sale, payload); hmac.Equal(sum[:], sealed[len(payload):]) {
			return payload
		}
	}
	return nil
}
