package guard

import (
	"crypto/rand"
	"encoding/base64"
	"math/big"
	"strings"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/refusal"
)

const (
	challengeLife = 15 * time.Minute
	// One try is tryIterations of PBKDF2. Making a challenge costs the server one try, and checking it none.
	tryIterations = 250
	harderTimes   = 8
)

// ProofOfWork makes and checks one account's ALTCHA challenges for one sale.
// Their secrets are the account's own, which binds them to it.
type ProofOfWork struct {
	Keys          *Keys
	Sale, Account string
}

func (p ProofOfWork) secrets(key int) (challenge, solution string) {
	first := p.Keys.sum(key, forChallenge, p.Sale, []byte(p.Account))
	second := p.Keys.sum(key, forSolution, p.Sale, []byte(p.Account))
	return string(first[:]), string(second[:])
}

// New returns a challenge that takes so many tries on average, or several times as many if it is a harder one.
func (p ProofOfWork) New(tries int, isHarder bool, now time.Time) (altcha.Challenge, error) {
	options := altcha.CreateChallengeOptions{
		Algorithm: "PBKDF2/SHA-256",
		Cost:      tryIterations,
		DeriveKey: altcha.DeriveKeyPBKDF2(),
		ExpiresAt: new(now.Add(challengeLife)),
	}
	if isHarder {
		tries *= harderTimes
		options.Data = map[string]any{"harder": true}
	}
	counter, err := rand.Int(rand.Reader, big.NewInt(int64(2*tries)))
	if err != nil {
		return altcha.Challenge{}, err
	}
	options.Counter = new(int(counter.Int64()))
	options.HMACSignatureSecret, options.HMACKeySignatureSecret = p.secrets(0)
	return altcha.CreateChallenge(options)
}

// Check takes ALTCHA's payload, as JSON or its base64, and reports whether it solves a harder challenge.
func (p ProofOfWork) Check(solved string, now time.Time) (isHarder bool, _ error) {
	var payload altcha.Payload
	text := []byte(solved)
	err := error(nil)
	if !strings.HasPrefix(solved, "{") {
		text, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(solved, "="))
	}
	if err != nil || json.Unmarshal(text, &payload) != nil || payload.Challenge.Signature == "" {
		return false, refusal.New(refusal.ChallengeFailed,
			"the request lacks a solved challenge: ALTCHA's payload of challenge and solution, as JSON or in base64")
	}
	if payload.Challenge.Parameters.ExpiresAt <= now.Unix() {
		return false, refusal.New(refusal.ChallengeFailed, "the challenge has expired; fetch and solve a new one")
	}
	for key := range p.Keys.keys {
		options := altcha.VerifySolutionOptions{Challenge: payload.Challenge, Solution: payload.Solution}
		options.HMACSignatureSecret, options.HMACKeySignatureSecret = p.secrets(key)
		if result, err := altcha.VerifySolution(options); err == nil && result.Verified {
			return payload.Challenge.Parameters.Data["harder"] == true, nil
		}
	}
	return false, refusal.New(refusal.ChallengeFailed,
		"the solution is wrong, or the challenge is not this account's for this sale; fetch and solve a new one")
}
