//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

// chaoticSale is three servers on a PostgreSQL and a Valkey with Sentinel of their own.
type chaoticSale struct {
	*deployment
	postgres, primary, replica *servers.Server
	all                        [3]atomic.Pointer[process]
	turn                       atomic.Int64
}

func newChaoticSale(t *testing.T, opens string, flags ...string) *chaoticSale {
	inChaos(t)
	c := &chaoticSale{}
	var sentinel *servers.Server
	var errs [2]error
	c.postgres, errs[0] = servers.Postgres()
	c.primary, c.replica, sentinel, errs[1] = servers.Sentinel()
	for _, s := range []*servers.Server{c.postgres, c.primary, c.replica, sentinel} {
		t.Cleanup(func() { must(t, s.Close()) })
	}
	must(t, errors.Join(errs[:]...))
	c.deployment = &deployment{t: t, Servers: testenv.Servers{Postgres: c.postgres.URL, Valkey: sentinel.URL}, name: testenv.NewName()}
	c.config = c.on("postgres", "valkey")
	for i := range c.all {
		c.all[i].Store(c.serve("all"))
	}
	c.next().cli(append([]string{
		"sale", "create", "drop", "--replace", "--opens-at", opens, "--challenge", "none", "--ip-limit", "0", "--claim", "0s",
	}, flags...)...)
	return c
}

func (c *chaoticSale) next() *process { return c.all[c.turn.Add(1)%3].Load() }

func (c *chaoticSale) processes() []*process {
	return []*process{c.all[0].Load(), c.all[1].Load(), c.all[2].Load()}
}

// ask goes from server to server, as a load balancer would, until one answers.
func (c *chaoticSale) ask(token, request, body string) (status int, reply string) {
	eventually(c.t, request+" is answered", func() bool {
		status, reply = c.next().tryAs(token, request, body)
		return status != 0 && status != http.StatusServiceUnavailable
	})
	if status >= http.StatusInternalServerError {
		c.t.Errorf("%s answers %d: %s", request, status, reply)
	}
	return status, reply
}

func (c *chaoticSale) admit(user string) *buyer {
	_, reply := c.ask(adminToken, "POST /v1/sales/drop/invitations", `{"user_ids": ["`+user+`"]}`)
	_, reply = c.ask(decode[operator.Invitations](c.t, reply).Invitations[0].Token, "POST /v1/sales/drop/passes", `{"device": "`+user+`"}`)
	return &buyer{user: user, pass: decode[admission.Pass](c.t, reply).Pass}
}

// pauses logs the longest gap in some progress during each fault, and for a while after it.
func (c *chaoticSale) pauses(what string, progress *atomic.Int64, faults ...any) {
	for i := 0; i < len(faults); i += 2 {
		var longest time.Duration
		seen, since := progress.Load(), time.Now()
		stop := repeatedly(c.t, 5*time.Millisecond, func() {
			longest = max(longest, time.Since(since))
			if progress.Load() != seen {
				seen, since = progress.Load(), time.Now()
			}
		})
		faults[i+1].(func())()
		time.Sleep(8 * time.Second)
		stop()
		c.t.Logf("%-28s %s pause for %.2f s", faults[i].(string)+":", what, longest.Seconds())
	}
}

func (c *chaoticSale) faults() []any {
	return []any{
		"no fault", func() {},
		"the allocator is killed", func() {
			index := allocator(c.t, c.processes())
			c.all[index].Load().kill()
			// Not before another has taken over.
			allocator(c.t, c.processes())
			c.all[index].Store(c.serve("all"))
		},
		"Valkey fails over", func() {
			c.primary.Kill()
			since := time.Now()
			must(c.t, c.replica.Await("role:master", "INFO"))
			eventually(c.t, "Valkey is used again", func() bool { return sum("valkey_up", c.processes()...) == 3 })
			c.t.Logf("all servers are on the new primary after %.1f s", time.Since(since).Seconds())
		},
		"Valkey is wiped", func() { c.replica.Ask("FLUSHALL") },
		"PostgreSQL restarts", func() { c.postgres.Kill(); must(c.t, c.postgres.Start()) },
	}
}

func TestChaosBeforeADrawLosesNoEntry(t *testing.T) {
	c := newChaoticSale(t, "+70s", "--item", "a:10")
	var mutex sync.Mutex
	var entered []string
	var shoppers, entries atomic.Int64
	var stops []func()
	for range 8 {
		stops = append(stops, repeatedly(t, 10*time.Millisecond, func() {
			b := c.admit(fmt.Sprint("user", shoppers.Add(1)))
			_, reply := c.ask(b.pass, "POST /v1/sales/drop/entries", `{"device": "`+b.user+`"}`)
			mutex.Lock()
			defer mutex.Unlock()
			entered = append(entered, decode[entry.Me](t, reply).EntryID)
			entries.Add(1)
		}))
	}
	c.pauses("passes and entries", &entries, c.faults()...)
	for _, stop := range stops {
		stop()
	}
	testenv.Same(t, sum("valkey_losses_total", c.processes()...) > 0, true)

	// An entry is lost only if its server and Valkey both fail before PostgreSQL has it, and its receipt then makes it
	// again.
	b, first := c.admit("unlucky"), c.all[0].Load()
	first.tryAs(b.pass, "GET /v1/sales/drop/me", "")
	c.postgres.Kill()
	_, reply := first.tryAs(b.pass, "POST /v1/sales/drop/entries", `{"device": "unlucky"}`)
	b.me = decode[entry.Me](t, reply)
	first.kill()
	c.replica.Ask("FLUSHALL")
	must(t, c.postgres.Start())
	_, reply = c.ask(b.pass, "GET /v1/sales/drop/me", "")
	contains(t, reply, "no_entry")
	c.ask(b.pass, "POST /v1/sales/drop/entries", `{"device": "unlucky", "receipt": "`+b.me.Receipt+`"}`)

	eventually(t, "the draw is made", func() (isDrawn bool) {
		_, reply = c.ask("", "GET /v1/sales/drop/draw", "")
		return strings.Contains(reply, "list_sha256")
	})
	isListed := map[string]bool{}
	for _, entry := range decode[struct{ Entries []entry.Me }](t, reply).Entries {
		isListed[entry.EntryID] = true
	}
	for _, id := range append(entered, b.me.EntryID) {
		testenv.Same(t, isListed[id], true)
	}
	testenv.Same(t, len(isListed), len(entered)+1)
	t.Logf("%d entries", len(isListed))
}

func TestChaosInASaleOversellsNothingAndLosesNoPayment(t *testing.T) {
	const stock = 6000
	c := newChaoticSale(t, "now", "--item", fmt.Sprint("a:", stock), "--order", "fifo", "--rate", "100", "--hold", "1m")
	var mutex sync.Mutex
	var paid []*buyer
	var shoppers, payments atomic.Int64
	var isSoldOut atomic.Bool
	var stops []func()
	for range 24 {
		stops = append(stops, repeatedly(t, 10*time.Millisecond, func() {
			b := c.admit(fmt.Sprint("user", shoppers.Add(1)))
			for ; b.me.Hold == nil; time.Sleep(30 * time.Millisecond) {
				_, reply := c.ask(b.pass, "POST /v1/sales/drop/entries", `{"device": "`+b.user+`"}`)
				b.me = decode[entry.Me](t, reply)
				if strings.Contains(reply, `"sold_out"`) {
					isSoldOut.Store(true)
					return
				}
			}
			status, reply := c.ask(adminToken, "POST /v1/holds/"+b.me.Hold.ID+"/confirm", `{"payment_id": "`+b.user+`"}`)
			b.isPaid = status == http.StatusOK
			if !b.isPaid {
				t.Errorf("a payment is refused: %s", reply)
			}
			mutex.Lock()
			defer mutex.Unlock()
			paid = append(paid, b)
			payments.Add(1)
		}))
	}
	c.pauses("purchases", &payments, c.faults()...)
	eventually(t, "the sale is sold out", isSoldOut.Load)
	for _, stop := range stops {
		stop()
	}
	for _, b := range paid {
		b.check(t, c.next())
	}
	audit := decode[audit.Audit](t, c.next().ok("GET /v1/sales/drop/audit", ""))
	testenv.Same(t, [4]int{len(paid), audit.Items[0].Sold, audit.Items[0].Held, audit.Divergence}, [4]int{stock, stock, 0, 0})
}
