//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

func (p *process) passFor(user string) string {
	p.t.Helper()
	invited := decode[operator.Invitations](p.t, p.ok("POST /v1/sales/drop/invitations", `{"user_ids": ["`+user+`"]}`))
	status, reply := p.tryAs(invited.Invitations[0].Token, "POST /v1/sales/drop/passes", `{"device": "`+user+`"}`)
	if status != http.StatusOK {
		p.t.Fatal(reply)
	}
	return decode[admission.Pass](p.t, reply).Pass
}

// allocator waits until just one of some servers is, and returns its index.
func allocator(t *testing.T, all []*process) (index int) {
	t.Helper()
	eventually(t, "a server allocates", func() bool {
		index = slices.IndexFunc(all, func(p *process) bool { return sum("allocator", p) == 1 })
		return index >= 0
	})
	return index
}

func TestASaleOnThreeServers(t *testing.T) {
	d := newDeployment(t)
	d.config = d.on("postgres", "valkey")
	all := []*process{d.serve("all"), d.serve("all"), d.serve("all")}
	contains(t, all[0].ok("GET /readyz", ""), `"ranking":"off"`)
	_, reply := all[0].try("GET /v1/rankings/all", "")
	contains(t, reply, "ranking_off", "--blob")

	// New items void the passes on every server, and a new opening time does not.
	create := func(p *process, opens string, items ...string) {
		p.cli(append([]string{
			"sale", "create", "drop", "--replace", "--opens-at", opens, "--registration-opens-at", "2020-01-01T00:00:00Z", "--challenge", "none",
			"--ip-limit", "0", "--claim", "0s",
		}, items...)...)
	}
	create(all[0], "+1h", "--item", "x:1", "--item", "y:1", "--item", "z:1")
	early := all[1].passFor("early")
	create(all[2], "+1h", "--item", "a:10", "--item", "b:5")
	status, _ := all[1].tryAs(early, "POST /v1/sales/drop/entries", `{"device": "early", "sku": "z"}`)
	testenv.Same(t, status != http.StatusOK, true)

	const shoppers = 60
	var passes [shoppers]string
	var entries [shoppers]entry.Me
	for i := range shoppers {
		passes[i] = all[i%3].passFor(fmt.Sprint("user", i))
	}
	create(all[1], "+5s", "--item", "a:10", "--item", "b:5")
	var crowd sync.WaitGroup
	for i := range shoppers {
		crowd.Go(func() {
			user := fmt.Sprint("user", i)
			_, reply := all[(i+1)%3].tryAs(passes[i], "POST /v1/sales/drop/entries", fmt.Sprintf(`{"device": %q, "sku": "%c"}`, user, 'a'+i%2))
			entries[i] = decode[entry.Me](t, reply)
			_, reply = all[(i+2)%3].tryAs(passes[i], "GET /v1/sales/drop/me", "")
			contains(t, reply, `"receipt":"`+entries[i].Receipt)
		})
	}
	crowd.Wait()
	contains(t, all[0].fails(1, "sale", "create", "drop", "--replace", "--item", "c:1", "--opens-at", "+1h"), "someone has entered")
	dead := allocator(t, all)
	all[dead].kill()
	all = slices.Delete(all, dead, dead+1)
	eventually(t, "all is held", func() bool {
		return strings.Contains(all[0].ok("GET /v1/sales/drop", ""), `"state":"all_held","server_time"`)
	})
	contains(t, brisk(t, "sale", "verify", all[1].url+"/v1/sales/drop"), "The draw is sound")

	// The first winner leaves, and all others pay through both servers at once.
	hasLeft := false
	eventually(t, "all is sold", func() bool {
		for i, pass := range passes {
			_, reply := all[i%2].tryAs(pass, "GET /v1/sales/drop/me", "")
			me := decode[entry.Me](t, reply)
			testenv.Same(t, me.EntryID, entries[i].EntryID)
			if me.State == entry.Holding && !hasLeft {
				_, reply = all[(i+1)%2].tryAs(pass, "DELETE /v1/sales/drop/me", "")
				hasLeft = strings.Contains(reply, "released")
			} else if me.State == entry.Holding {
				for j, p := range all {
					crowd.Go(func() { p.try("POST /v1/holds/"+me.Hold.ID+"/confirm", fmt.Sprintf(`{"payment_id": "%d-%d"}`, i, j)) })
				}
			}
		}
		crowd.Wait()
		return strings.Contains(all[1].ok("GET /v1/sales/drop/audit", ""), `"state":"sold_out"`)
	})
	report := decode[audit.Audit](t, all[0].ok("GET /v1/sales/drop/audit", ""))
	testenv.Same(t, fmt.Sprint(stockOf(report), report.Entries, report.Divergence, report.RefundsRequired),
		fmt.Sprint([]audit.AuditItem{{SKU: "a", Stock: 10, Sold: 10}, {SKU: "b", Stock: 5, Sold: 5}}, shoppers, 0, 15))
	eventually(t, "the sale is deleted", func() bool {
		status, _ := all[0].try("DELETE /v1/sales/drop?force=true", "")
		return status == http.StatusOK
	})
	eventually(t, "it is gone from the other", func() bool {
		status, _ := all[1].try("GET /v1/sales/drop", "")
		return status == http.StatusNotFound
	})
	testenv.Same(t, d.askValkey("KEYS", d.name+":*claims"), "")

	contains(t, refusedStart(t, t.TempDir(), d.config+"sales: {keys: another-key}"), "they disagree on sales.keys")
}

func TestAReloadMakesNoKeyThatTheOtherServersLack(t *testing.T) {
	folder, stores := t.TempDir(), newDeployment(t).on("postgres")
	server := serveIn(t, folder, stores+"\nsales: {keys: [a-key-that-is-long-enough-for-it]}")
	write(t, folder+"/brisk.yaml", stores)
	must(t, server.command.Process.Signal(syscall.SIGHUP))
	eventually(t, "the reload is refused", func() bool { return strings.Contains(server.stderr.String(), "removed only with a restart") })
	if _, err := os.Stat(folder + "/brisk-data/signing-key"); err == nil {
		t.Error("the server has made a key of its own")
	}
}

func TestOnlyTheServerThatMakesTheAdminTokenPrintsIt(t *testing.T) {
	stores := newDeployment(t).on("postgres", "valkey")
	for _, isFirst := range []bool{true, false} {
		server := serveIn(t, t.TempDir(), stores, "env", "-u", "BRISK_ADMIN_TOKEN")
		line, err := "", error(nil)
		for !strings.Contains(line, "Console:") {
			line, err = server.stdout.ReadString('\n')
			must(t, err)
		}
		testenv.Same(t, strings.Contains(line, "#token="), isFirst)
	}
}

// stockOf returns an audit's items without the counts of those who wait.
func stockOf(report audit.Audit) (items []audit.AuditItem) {
	for _, item := range report.Items {
		item.Waiting = nil
		items = append(items, item)
	}
	return items
}
