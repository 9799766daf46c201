//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/version"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
)

const upgradeConfig = "ranking: {every: 0s, boards: {default: {window: 24h}}}\n"

// upgrade is some servers that begin on the last release's program, and go over to this one in turn.
type upgrade struct {
	t       *testing.T
	config  string
	servers []*process
	passes  map[string]string
	orders  int
}

// startReleased needs BRISK_TEST_RELEASED, the folder of that program, which make test-upgrade builds.
func startReleased(t *testing.T, count int, config func() string) *upgrade {
	programs := os.Getenv("BRISK_TEST_RELEASED")
	if programs == "" {
		t.Skip("make test-upgrade runs this")
	}
	u := &upgrade{t: t, config: upgradeConfig + config(), passes: map[string]string{}}
	for range count {
		u.servers = append(u.servers, serveIn(t, t.TempDir(), u.config, "env", "PATH="+programs))
	}
	return u
}

func (u *upgrade) replace(index int) {
	old := u.servers[index]
	isThisRelease := func(p *process) bool {
		return strings.Contains(p.ok("GET /openapi.json", ""), `"`+version.Version()+`"`)
	}
	testenv.Same(u.t, isThisRelease(old), false)
	old.stop()
	u.servers[index] = serveIn(u.t, old.command.Dir, u.config)
	testenv.Same(u.t, isThisRelease(u.servers[index]), true)
}

// sellThroughEach has every server take one more order of a mug.
func (u *upgrade) sellThroughEach() {
	for _, server := range u.servers {
		u.orders++
		server.ok("POST /v1/events", fmt.Sprintf(`{"order_id": %d, "product_id": "mug", "units": 1, "ts": "2026-10-10T12:00:00Z"}`, u.orders))
	}
}

func (u *upgrade) awaitAllOrdersRanked() {
	eventually(u.t, "a run has every order", func() bool {
		u.servers[0].try("POST /v1/runs", `{"force": true}`)
		_, lists := u.servers[0].try("GET /v1/export?format=csv", "")
		return strings.Contains(lists, fmt.Sprintf("all,1,mug,,%d,", u.orders))
	})
}

// openSales leaves four units held and two shoppers waiting in the sale drop, and an entry before the draw in later.
func (u *upgrade) openSales() {
	const rules = `"challenge": "none", "ip_limit": 0, "hold": "1h", "claim": "50m", "feed_rankings": false,
		"items": [{"sku": "a", "stock": 4}], "registration_opens_at": "2020-01-01T00:00:00Z"`
	server := u.servers[0]
	server.ok("PUT /v1/sales/drop", `{"opens_at": "2020-01-01T00:00:00Z", `+rules+`}`)
	server.ok("PUT /v1/sales/later", `{"opens_at": "2100-01-01T00:00:00Z", `+rules+`}`)
	for user := range strings.FieldsSeq("a b c d e f") {
		u.passes[user] = server.enter("drop", server.invitation("drop", user), user, "a")
	}
	u.passes["early"] = server.enter("later", server.invitation("later", "early"), "early", "a")
}

func (u *upgrade) pay(server *process, user string) {
	hold := server.awaitState("drop", u.passes[user], entry.Holding).Hold
	server.ok("POST /v1/holds/"+hold.ID+"/confirm", `{"payment_id": "of `+user+`"}`)
}

func (u *upgrade) run() {
	u.sellThroughEach()
	u.awaitAllOrdersRanked()
	u.openSales()
	u.pay(u.servers[0], "a")
	held := u.servers[0].awaitState("drop", u.passes["b"], entry.Holding).Hold.ID
	draw := decode[any](u.t, u.servers[0].ok("GET /v1/sales/drop/draw", ""))
	invitation := u.servers[0].invitation("drop", "g")

	u.replace(0)
	// In a cluster, the last server is still of the earlier release.
	last := len(u.servers) - 1
	u.sellThroughEach()
	testenv.Same(u.t, u.servers[0].awaitState("drop", u.passes["b"], entry.Holding).Hold.ID, held)
	u.servers[0].ok("POST /v1/holds/"+held+"/release", "")
	u.pay(u.servers[last], "e")
	for index := 1; index <= last; index++ {
		u.replace(index)
		u.sellThroughEach()
	}

	server := u.servers[last]
	u.awaitAllOrdersRanked()
	server.audited(1)
	holdsAll(u.t, "the draw", decode[any](u.t, server.ok("GET /v1/sales/drop/draw", "")), draw)
	server.awaitState("later", u.passes["early"], entry.Registered)
	server.awaitState("drop", u.passes["a"], entry.Purchased)
	late := server.enter("drop", invitation, "g", "a")
	testenv.Same(u.t, *server.awaitState("drop", late, entry.Standby).Position, 7)
	status, _ := server.tryAs(u.passes["c"], "DELETE /v1/sales/drop/me", "")
	testenv.Same(u.t, status, http.StatusOK)
	u.pay(server, "d")
	u.pay(server, "f")
	report := decode[audit.Audit](u.t, server.ok("GET /v1/sales/drop/audit", ""))
	testenv.Same(u.t, [3]int{report.Items[0].Sold, report.Entries, report.Divergence}, [3]int{4, 7, 0})
	server.awaitState("drop", late, entry.MissedOut)
}

func TestAnUpgradeOfAServerWithASaleOpen(t *testing.T) {
	startReleased(t, 1, func() string { return "" }).run()
}

func TestAnUpgradeOfThreeServersInTurnWithASaleOpen(t *testing.T) {
	startReleased(t, 3, func() string { return newDeployment(t).on("postgres", "valkey", "blob", "partitions: 4") }).run()
}
