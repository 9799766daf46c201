// Package beacon fetches and verifies the public randomness of drand, a network that signs a round every few seconds.
// Nobody knows a round's signature before it is due, and each round has only one that verifies.
package beacon

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/cloudflare/circl/sign/bls"
	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Scheme is the only way of signing that a chain may have.
const Scheme = "bls-unchained-g1-rfc9380"

// Chain is one of drand's series of rounds. The ledger stores its JSON.
type Chain struct {
	// Hash names the chain. It and PublicKey are in hex.
	Hash      string `json:"hash"`
	PublicKey string `json:"public_key"`
	// GenesisSec is when round 1 was due, in seconds since 1970.
	GenesisSec int64 `json:"genesis_time"`
	PeriodSec  int64 `json:"period"`
}

// Quicknet is the chain that the League of Entropy runs for the public.
var Quicknet = Chain{
	Hash: "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971",
	PublicKey: "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c" +
		"8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb" +
		"5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a",
	GenesisSec: 1692803367,
	PeriodSec:  3,
}

// DueAt returns when a round is made.
func (c Chain) DueAt(round uint64) time.Time {
	return time.Unix(c.GenesisSec+int64(round-1)*c.PeriodSec, 0).UTC()
}

// RoundFrom returns the first round that is due at a time or after it.
func (c Chain) RoundFrom(moment time.Time) uint64 {
	round := uint64(max(moment.Unix()-c.GenesisSec, 0)/c.PeriodSec) + 1
	if c.DueAt(round).Before(moment) {
		round++
	}
	return round
}

// Message returns what a chain signs for a round.
func Message(round uint64) []byte {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(nil, round))
	return sum[:]
}

// signatureBytes is the size of a compressed signature. The same one uncompressed would verify too, but would have
// another hash, and so give whoever passes it on a choice of two draws.
const signatureBytes = 48

// Verify fails unless a signature is the chain's for a round.
func (c Chain) Verify(round uint64, signature []byte) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	if len(signature) != signatureBytes || !bls.Verify(key, Message(round), signature) {
		return fmt.Errorf("the signature is not the chain's for round %d", round)
	}
	return nil
}

func (c Chain) key() (*bls.PublicKey[bls.KeyG2SigG1], error) {
	key := new(bls.PublicKey[bls.KeyG2SigG1])
	data, err := hex.DecodeString(c.PublicKey)
	if err != nil || len(data) != 2*signatureBytes || key.UnmarshalBinary(data) != nil || !key.Validate() {
		return nil, errors.New("the chain's public_key is not a key of BLS12-381 in hex")
	}
	return key, nil
}

// Info is the document that a relay serves at /HASH/info.
type Info struct {
	Chain
	GroupHash string `json:"groupHash"`
	Scheme    string `json:"schemeID"`
	Metadata  struct {
		BeaconID string `json:"beaconID"`
	} `json:"metadata"`
}

// Sum returns the hash that the chain must have, which binds its key and its times to its name.
func (i *Info) Sum() string {
	// What is not hex gives another hash.
	key, _ := hex.DecodeString(i.PublicKey)
	group, _ := hex.DecodeString(i.GroupHash)
	data := binary.BigEndian.AppendUint32(nil, uint32(i.PeriodSec))
	data = binary.BigEndian.AppendUint64(data, uint64(i.GenesisSec))
	data = append(append(data, key...), group...)
	if i.Metadata.BeaconID != "default" {
		data = append(data, i.Metadata.BeaconID...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

const (
	// maxDocumentBytes bounds a chain's info and a round, which have a few hundred.
	maxDocumentBytes = 64 << 10
	maxPeriodSec     = 3600
)

// ReadChain reads a chain's Info.
func ReadChain(file io.Reader) (Chain, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxDocumentBytes))
	if err != nil {
		return Chain{}, err
	}
	var info Info
	switch {
	case json.Unmarshal(bytes.TrimSpace(text), &info) != nil || info.Hash == "":
		return Chain{}, errors.New("it is not a drand chain's info; save RELAY/CHAIN_HASH/info as it comes")
	case info.Scheme != Scheme:
		return Chain{}, fmt.Errorf("the chain's schemeID is %.60q, and Brisk verifies only %s", info.Scheme, Scheme)
	case info.PeriodSec < 1 || info.PeriodSec > maxPeriodSec || info.GenesisSec < 1 || info.GenesisSec > math.MaxUint32:
		return Chain{}, fmt.Errorf("the chain needs a genesis_time, and a period of 1 to %d seconds", maxPeriodSec)
	case info.Sum() != info.Hash:
		return Chain{}, errors.New("the chain's hash is not that of its key and times; save its info again")
	}
	_, err = info.key()
	return info.Chain, err
}
