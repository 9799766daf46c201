// Package fakedrand is a drand chain with a key of its own, and a relay for it on loopback.
package fakedrand

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudflare/circl/sign/bls"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/beacon"
	"github.com/brisk/brisk/internal/testenv"
)

// Mode is how a relay behaves.
type Mode int32

// The modes.
const (
	Honest Mode = iota
	// Down answers 503.
	Down
	// Lying gives the signature of the round before.
	Lying
	// Silent never answers.
	Silent
)

// Relay serves the rounds that are due, of which there is one each second. All relays have the same chain.
type Relay struct {
	URL  string
	Info beacon.Info
	// ChainFile has Info, for drand.chain and for brisk sale verify --chain.
	ChainFile string
	// Requests counts those for a round.
	Requests atomic.Int64

	key  *bls.PrivateKey[bls.KeyG2SigG1]
	now  func() time.Time
	mode atomic.Int32
}

// New starts an honest relay that goes by a clock, until the test ends.
func New(t testing.TB, now func() time.Time) *Relay {
	key, err := bls.KeyGen[bls.KeyG2SigG1](make([]byte, 32), nil, nil)
	testenv.Must(t, err)
	public, err := key.PublicKey().MarshalBinary()
	testenv.Must(t, err)
	r := &Relay{key: key, now: now, ChainFile: filepath.Join(t.TempDir(), "chain.json"), Info: beacon.Info{
		Chain:  beacon.Chain{PublicKey: hex.EncodeToString(public), GenesisSec: 1_600_000_000, PeriodSec: 1},
		Scheme: beacon.Scheme,
	}}
	r.Info.Hash = r.Info.Sum()
	text, err := json.Marshal(r.Info)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(r.ChainFile, text, 0o600))
	routes := http.NewServeMux()
	routes.HandleFunc("GET /"+r.Info.Hash+"/public/{round}", r.serveRound)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	r.URL = server.URL
	return r
}

// Set changes how the relay behaves.
func (r *Relay) Set(mode Mode) { r.mode.Store(int32(mode)) }

// Config returns the lines of a server's config that use this relay, with the shortest delay.
func (r *Relay) Config() string {
	return fmt.Sprintf("drand: {chain: %q, relays: [%q], delay: 2s}\n", r.ChainFile, r.URL)
}

// Settings is Config for a service that is started without a file, with the usual delay.
func (r *Relay) Settings() config.Drand {
	return config.Drand{Chain: config.DrandChain(r.Info.Chain), Relays: []string{r.URL}, Delay: 10 * time.Second}
}

// Sign returns a round's signature, even before that is due.
func (r *Relay) Sign(round uint64) []byte { return bls.Sign(r.key, beacon.Message(round)) }

func (r *Relay) serveRound(w http.ResponseWriter, request *http.Request) {
	r.Requests.Add(1)
	round, err := strconv.ParseUint(request.PathValue("round"), 10, 64)
	signed := round
	switch mode := Mode(r.mode.Load()); {
	case mode == Silent:
		<-request.Context().Done()
		return
	case mode == Down:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case mode == Lying:
		signed--
	case err != nil || r.now().Before(r.Info.DueAt(round)):
		w.WriteHeader(http.StatusTooEarly)
		return
	}
	signature := r.Sign(signed)
	fmt.Fprintf(w, `{"round":%d,"randomness":"%x","signature":"%x"}`, round, sha256.Sum256(signature), signature)
}
