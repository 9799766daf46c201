package cli

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/sale/beacon"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

// redraw gives a record the hashes that follow from its entries and its signature, as a forger would.
func redraw(r *draw.Record, signature []byte) {
	list := draw.List{Len: len(r.Entries), At: func(i int) draw.Entry { return r.Entries[i] }}
	r.Drand.Signature = hex.EncodeToString(signature)
	r.Drand.Randomness = hex.EncodeToString(draw.Randomness(signature))
	r.ListSHA256 = list.SHA256()
	r.OrderSHA256 = list.Sorted(list.Order(draw.Randomness(signature), r.ListSHA256)).SHA256()
}

// quicknetRecord is of a draw by a round that quicknet has published.
func quicknetRecord() *draw.Record {
	seed := make([]byte, draw.SeedBytes)
	due := beacon.Quicknet.DueAt(123)
	r := &draw.Record{Summary: draw.Summary{
		Seed: hex.EncodeToString(seed), SeedSHA256: draw.SeedSHA256(seed), Beacon: new(draw.DrandName),
		Drand: &draw.Drand{
			ChainHash: beacon.Quicknet.Hash, AnnouncedRound: 123, Round: 123, DueAt: due, PublishedAt: due.Add(-time.Minute),
		},
	}}
	for i := range 20 {
		r.Entries = append(r.Entries, draw.Entry{ID: fmt.Sprintf("%016x", i), SKU: "a"})
	}
	signature, _ := hex.DecodeString(
		"b75c69d0b72a5d906e854e808ba7e2accb1542ac355ae486d591aa9d43765482e26cd02df835d3546d23c4b13e0dfc92")
	redraw(r, signature)
	return r
}

func TestVerifyBelievesOnlyTheAnnouncedRoundOfAChainThatItKnows(t *testing.T) {
	own := fakedrand.New(t, time.Now)
	keep := func(*draw.Record) {}
	postpone := func(r *draw.Record) { r.Drand.AnnouncedRound = 100 }
	onOwnChain := func(r *draw.Record) {
		r.Drand.ChainHash = own.Info.Hash
		r.Drand.DueAt = own.Info.DueAt(123)
		r.Drand.PublishedAt = r.Drand.DueAt.Add(-time.Second)
		redraw(r, own.Sign(123))
	}
	for _, c := range []struct {
		change  func(*draw.Record)
		flags   []string
		isSound bool
		want    string
	}{
		{keep, []string{"--round", "123", "--list-sha256", quicknetRecord().ListSHA256}, true, "123, as announced"},
		{keep, []string{"--round", "124"}, false, "round that was noted"},
		{keep, []string{"--list-sha256", strings.Repeat("0", 64)}, false, "not the one that was noted"},
		{func(r *draw.Record) { redraw(r, own.Sign(123)) }, nil, false, "not the chain's for round 123"},
		{func(r *draw.Record) { r.Drand.Randomness = r.Seed }, nil, false, "not the hash of the round's signature"},
		{func(r *draw.Record) { r.Drand.DueAt = time.Now() }, nil, false, "due at another time"},
		{func(r *draw.Record) { r.Drand.PublishedAt = r.Drand.DueAt }, nil, false, "not published before"},
		{func(r *draw.Record) { r.Drand.AnnouncedRound = 124 }, nil, false, "neither the announced one"},
		{func(r *draw.Record) { r.Drand = nil }, nil, false, "do not go together"},
		{func(r *draw.Record) { r.Beacon = new("dice") }, nil, false, "cannot check"},
		{postpone, nil, false, "NOT by the announced round 100"},
		{postpone, []string{"--allow-later-round"}, true, "in place of the announced round 100"},
		{onOwnChain, nil, false, "name its info with --chain"},
		{onOwnChain, []string{"--chain", own.ChainFile}, true, "made-up entrants"},
	} {
		record := quicknetRecord()
		c.change(record)
		text, err := json.Marshal(record)
		testenv.Must(t, err)
		var out strings.Builder
		status := Run(append([]string{"sale", "verify", "-"}, c.flags...), strings.NewReader(string(text)), &out, &out)
		testenv.Contains(t, out.String(), c.want)
		testenv.Same(t, status == 0, c.isSound)
	}
}
