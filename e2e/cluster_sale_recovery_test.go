//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/testenv"
)

func (p *process) createOpenSale(id string, flags ...string) {
	p.t.Helper()
	open := []string{"sale", "create", id, "--item", "a:3", "--opens-at", "2020-01-01T00:00:00Z", "--challenge", "none", "--ip-limit", "0"}
	p.cli(append(open, flags...)...)
}

// enterInvited returns the user's pass.
func (p *process) enterInvited(id, user string) string {
	p.t.Helper()
	return p.enter(id, records(p.t, p.cli("sale", "invite", id, user))[1][1], user, "a")
}

func (p *process) buyInvited(id, user string) {
	p.t.Helper()
	pass := p.enterInvited(id, user)
	hold := p.awaitState(id, pass, entry.Holding).Hold
	p.ok("POST /v1/holds/"+hold.ID+"/confirm", fmt.Sprintf(`{"payment_id": "for %s"}`, hold.ID))
}

// awaitReply waits until every server answers a request with a status and a text.
func awaitReply(t *testing.T, servers []*process, token, request string, status int, text string) {
	t.Helper()
	eventually(t, fmt.Sprint(request, " answers ", status, " with ", text), func() bool {
		return !slices.ContainsFunc(servers, func(p *process) bool {
			got, reply := p.tryAs(token, request, "")
			return got != status || !strings.Contains(reply, text)
		})
	})
}

func TestSalesOfAClusterAreCreatedRepairedAndReconciled(t *testing.T) {
	d := newDeployment(t)
	d.config = d.on("postgres", "valkey")
	all := []*process{d.serve("all"), d.serve("all")}
	db, err := postgres.Open(config.Postgres{URL: d.Postgres, Schema: d.name}, nil)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	run := func(statement string) {
		_, err := db.Writer.Exec(statement)
		must(t, err)
	}
	all[0].createOpenSale("drop", "--checkout-url", "https://shop.example/pay")
	all[1].buyInvited("drop", "ann")

	t.Run("the servers' metrics add up to the cluster's", func(t *testing.T) {
		eventually(t, "one unit is sold", func() bool { return sum(`sale_units{sale="drop",sku="a",state="sold"}`, all...) == 1 })
		all[0].ok("GET /v1/sales/drop/audit", "")
		testenv.Same(t, sum(`sale_units{sale="drop",sku="a",state="sold"}`, all...), 1)
	})

	t.Run("a sale is replaced only on request", func(t *testing.T) {
		all[1].createOpenSale("drop", "--checkout-url", "https://shop.example/pay")
		refused := all[1].fails(cli.ExitBadInput, "sale", "create", "drop", "--item", "a:3", "--opens-at", "2020-01-01T00:00:00Z")
		contains(t, refused, "checkout_url", "--replace")
	})

	t.Run("an unreadable sale affects no other", func(t *testing.T) {
		for _, id := range []string{"no-rules", "no-state"} {
			all[0].createOpenSale(id, "--opens-at", "+5m")
			all[0].enterInvited(id, "bo")
		}
		run(`DELETE FROM rules WHERE sale = 'no-rules'; UPDATE sales SET state = '{"seed": 1}' WHERE id = 'no-state'`)
		for _, id := range []string{"no-rules", "no-state"} {
			awaitReply(t, all, "", "GET /v1/sales/"+id, http.StatusServiceUnavailable, "cannot be read")
			testenv.Same(t, sum(`sale_unreadable{sale="`+id+`"}`, all...), len(all))
		}
		contains(t, all[1].cli("sale", "list"), "Sale no-state cannot be read")
		all[1].cli("sale", "set", "drop", "--rate", "50")
		all[0].buyInvited("drop", "cy")
		for _, id := range []string{"no-rules", "no-state"} {
			all[1].cli("sale", "delete", id, "--force")
			awaitReply(t, all, "", "GET /v1/sales/"+id, http.StatusNotFound, "unknown_sale")
		}
		keys, err := db.QueueKeys(t.Context())
		must(t, err)
		testenv.Same(t, len(keys), 1)
	})

	t.Run("a restored sale waits on every server", func(t *testing.T) {
		must(t, (&ledger.Ledger{Store: db}).MarkRestored(t.Context()))
		awaitReply(t, all, "", "GET /v1/sales/drop", http.StatusOK, `"state":"paused"`)
		contains(t, all[0].cli("sale", "status", "drop"), "restored from a backup", "2 sold and 0 held of 3")
		contains(t, all[0].fails(cli.ExitBadInput, "sale", "resume", "drop"), "reconciled")
		paid := write(t, filepath.Join(t.TempDir(), "paid.csv"), "\ufeffPayment ID;user_id\r\nlost;di\r\n")
		contains(t, all[1].cli("sale", "record", "drop", paid), "Recorded 1 purchase")
		contains(t, all[0].fails(cli.ExitBadInput, "sale", "record", "drop", write(t, paid, "user_id,sku\ndi,a\n")), "payment_id")
		contains(t, all[0].cli("sale", "resume", "drop", "--reconciled"), "is sold out")
	})
}

func TestSalesThatStayBehindAfterAMoveReachTheirKeep(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, "")
	server.createOpenSale("drop")
	server.buyInvited("drop", "private-ann")
	server.awaitState("drop", server.enterInvited("drop", "private-bo"), entry.Holding)
	server.stop()
	isOnDisk := func() bool {
		paths, err := filepath.Glob(filepath.Join(folder, "brisk-data", "sales.db*"))
		must(t, err)
		return slices.ContainsFunc(paths, func(path string) bool {
			content, _ := os.ReadFile(path) // the write-ahead log may have gone
			return bytes.Contains(content, []byte("private-"))
		})
	}
	testenv.Same(t, isOnDisk(), true)

	serveIn(t, folder, newDeployment(t).on("postgres", "valkey")+"sales: {keep: 1s}")
	eventually(t, "the personal data is deleted", func() bool { return !isOnDisk() })
}
