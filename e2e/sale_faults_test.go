//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

// buyer has what one shopper was told.
type buyer struct {
	user, pass string
	me         entry.Me
	isPaid     bool
}

// buy goes as far as the server answers.
func (b *buyer) buy(server *process) (isDone bool) {
	ask := func(token, request, body string, reply any) bool {
		status, text := server.tryAs(token, request, body)
		return status == http.StatusOK && json.Unmarshal([]byte(text), reply) == nil
	}
	var invited operator.Invitations
	var given admission.Pass
	device := `{"device": "` + b.user + `"}`
	if !ask(adminToken, "POST /v1/sales/drop/invitations", `{"user_ids": ["`+b.user+`"]}`, &invited) ||
		!ask(invited.Invitations[0].Token, "POST /v1/sales/drop/passes", device, &given) {
		return false
	}
	for b.pass = given.Pass; b.me.Hold == nil; time.Sleep(5 * time.Millisecond) {
		if !ask(b.pass, "POST /v1/sales/drop/entries", device, &b.me) {
			return false
		}
	}
	b.isPaid = ask(adminToken, "POST /v1/holds/"+b.me.Hold.ID+"/confirm", `{"payment_id": "`+b.user+`"}`, &struct{}{})
	return b.isPaid
}

func (b *buyer) check(t *testing.T, server *process) {
	if b.me.EntryID == "" {
		return
	}
	status, reply := server.tryAs(b.pass, "GET /v1/sales/drop/me", "")
	now := decode[entry.Me](t, reply)
	if status != http.StatusOK || now.EntryID != b.me.EntryID || *now.Position != *b.me.Position ||
		b.isPaid && now.State != entry.Purchased ||
		b.me.Hold != nil && (now.Hold == nil || now.Hold.ID != b.me.Hold.ID) {
		t.Fatalf("%+v was acknowledged, and now there is %s", b, reply)
	}
}

// BRISK_TEST_KILLS sets the number of kills, as make chaos does.
func TestKillsLoseNoEntryHoldOrPaymentAndRankEachPurchaseOnce(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("BRISK_TEST_KILLS"), "6"))
	must(t, err)
	const config = "ranking: {every: 0s, boards: {default: {window: 24h}}}"
	folder := t.TempDir()
	server := serveIn(t, folder, config)
	server.cli("sale", "create", "drop", "--item", "a:100000", "--opens-at", "now", "--challenge", "none", "--ip-limit", "0", "--rate",
		"5000", "--hold", "1h", "--claim", "0s")
	var all []*buyer
	for seed := range uint64(kills) {
		var crowd sync.WaitGroup
		var paid atomic.Int32
		var buyers [16][]*buyer
		for i := range buyers {
			crowd.Go(func() {
				// The crowd is out of step, so that a kill finds some at every stage.
				time.Sleep(time.Duration(i) * 3 * time.Millisecond)
				for isUp := true; isUp; paid.Add(1) {
					b := &buyer{user: fmt.Sprint(seed, "-", i, "-", len(buyers[i]))}
					buyers[i], isUp = append(buyers[i], b), b.buy(server)
				}
			})
		}
		eventually(t, "payments are acknowledged", func() bool { return paid.Load() > 0 })
		time.Sleep(time.Duration(rand.New(rand.NewPCG(seed, 0)).IntN(300_000)) * time.Microsecond)
		server.kill()
		crowd.Wait()
		if strings.Contains(server.stderr.String(), `"ERROR"`) {
			t.Fatalf("seed %d: %s", seed, &server.stderr)
		}
		server = serveIn(t, folder, config)
		for _, some := range buyers {
			for _, b := range some {
				b.check(t, server)
			}
			all = append(all, some...)
		}
	}
	// Whoever was cut off tries again, with the same payment.
	for _, b := range all {
		b.check(t, server)
		testenv.Same(t, b.isPaid || b.buy(server), true)
	}
	audit := decode[audit.Audit](t, server.ok("GET /v1/sales/drop/audit", ""))
	testenv.Same(t, [4]int{audit.Entries, audit.Items[0].Sold, audit.Items[0].Held, audit.Divergence}, [4]int{len(all), len(all), 0, 0})
	eventually(t, "the purchases are fed", func() bool {
		return strings.Contains(server.ok("GET /metrics", ""), `brisk_outbox_messages{queue="rankings",state="pending"} 0`)
	})
	contains(t, server.lists(""), fmt.Sprintf("all,1,a,,%d,", len(all)))
	t.Logf("%d kills, and %d purchases", kills, len(all))
}
