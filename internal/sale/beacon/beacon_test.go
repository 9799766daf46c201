package beacon_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cloudflare/circl/ecc/bls12381"

	"github.com/brisk/brisk/internal/sale/beacon"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

// published are rounds that quicknet has made.
var published = map[uint64]string{
	123:      "b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92",
	12040883: "929906c959032ab363c9f26570d215d66f5c06cb0c44fe508c12bb5839f04ec895bb6868e5b9ff13ab289bdb5266b394",
}

var quicknetInfo = fmt.Sprintf(`{"public_key": %q, "period": 3, "genesis_time": 1692803367, "hash": %q,
	"groupHash": "f477d5c89f21a17c863a7f937c6a6d15859414d2be09cd448d4279af331c5d3e",
	"schemeID": "bls-unchained-g1-rfc9380", "metadata": {"beaconID": "quicknet"}}`,
	beacon.Quicknet.PublicKey, beacon.Quicknet.Hash)

func TestAPublishedRoundVerifiesAndNothingElseDoes(t *testing.T) {
	stranger := fakedrand.New(t, time.Now)
	for round, text := range published {
		signature, err := hex.DecodeString(text)
		testenv.Must(t, err)
		testenv.Must(t, beacon.Quicknet.Verify(round, signature))
		var point bls12381.G1
		testenv.Must(t, point.SetBytes(signature))
		for name, err := range map[string]error{
			"another round's": beacon.Quicknet.Verify(round+1, signature),
			"another chain's": beacon.Quicknet.Verify(round, stranger.Sign(round)),
			"an uncompressed": beacon.Quicknet.Verify(round, point.Bytes()),
			"a padded":        beacon.Quicknet.Verify(round, append(signature, 0)),
			"the identity's":  beacon.Quicknet.Verify(round, append([]byte{0xc0}, make([]byte, 47)...)),
			"an empty":        beacon.Quicknet.Verify(round, nil),
		} {
			if err == nil {
				t.Errorf("%s signature verifies for round %d", name, round)
			}
		}
	}
}

func TestTheRoundFromATimeIsTheFirstThatIsNotDueBeforeIt(t *testing.T) {
	genesis := time.Unix(1692803367, 0)
	for after, want := range map[time.Duration]uint64{
		-time.Hour: 1, 0: 1, 1: 2, 3 * time.Second: 2, 3001 * time.Millisecond: 3, time.Hour: 1201,
	} {
		testenv.Same(t, beacon.Quicknet.RoundFrom(genesis.Add(after)), want)
	}
	testenv.Same(t, beacon.Quicknet.DueAt(123), genesis.Add(366*time.Second).UTC())
}

func TestAChainsInfoMustAgreeWithItsHash(t *testing.T) {
	chain, err := beacon.ReadChain(strings.NewReader("\ufeff" + quicknetInfo + "\r\n"))
	testenv.Must(t, err)
	testenv.Same(t, chain, beacon.Quicknet)
	for want, change := range map[string][2]string{
		"hash is not that": {"1692803367", "1692803368"},
		"a period of":      {`"period": 3`, `"period": 0`},
		"verifies only":    {"bls-unchained-g1-rfc9380", "pedersen-bls-chained"},
		"not a drand":      {"{", "<"},
	} {
		_, err := beacon.ReadChain(strings.NewReader(strings.Replace(quicknetInfo, change[0], change[1], 1)))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestOneHonestRelayIsEnoughAndNoOtherIsBelieved(t *testing.T) {
	var relays []string
	var last *fakedrand.Relay
	for _, mode := range []fakedrand.Mode{fakedrand.Down, fakedrand.Lying, fakedrand.Silent, fakedrand.Honest} {
		last = fakedrand.New(t, time.Now)
		last.Set(mode)
		relays = append(relays, strings.Replace(last.URL, "//", "//user:secret@", 1)+"/")
	}
	signature, _ := last.Info.Fetch(t.Context(), relays, 7)
	testenv.Same(t, signature, last.Sign(7))

	signature, faults := last.Info.Fetch(t.Context(), relays[:2], 7)
	testenv.Same(t, signature, nil)
	testenv.Contains(t, faults.Error(), "status 503", "not the chain's for round 7")
	testenv.Same(t, strings.Contains(faults.Error(), "secret"), false)
}

func FuzzReadChain(f *testing.F) {
	f.Add(quicknetInfo)
	f.Fuzz(func(t *testing.T, text string) {
		if chain, err := beacon.ReadChain(strings.NewReader(text)); err == nil && chain.Hash == beacon.Quicknet.Hash {
			testenv.Same(t, chain.DueAt(123), beacon.Quicknet.DueAt(123))
		}
	})
}
