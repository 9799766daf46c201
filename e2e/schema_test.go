//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/entry"
)

// make test-schema installs schemathesis, and names it in BRISK_TEST_SCHEMATHESIS.
func TestSchemathesisGetsNo500AndNoReplyOffTheSchema(t *testing.T) {
	program := os.Getenv("BRISK_TEST_SCHEMATHESIS")
	if program == "" {
		t.Skip("it takes minutes; make test-schema runs it")
	}
	folder := t.TempDir()
	server := serveIn(t, folder, "trending: {streams: {search: {}}}\nshopify: {secret: s}\nwoocommerce: {secret: s}\nranking: {every: 0s}")
	server.ok("PUT /v1/catalog/products", randomCatalog)
	server.ok("POST /v1/events", `{"order_id": 1, "product_id": "p2", "units": 20, "ts": "2026-10-10T12:00:00Z"}`)
	run := decode[types.Run](t, server.ok("POST /v1/runs", "")).RunID
	// This keeps the run, however many are made.
	server.cli("runs", "inputs")
	// Each kind of caller has a sale of its own, which the others cannot close.
	var holds, passes, guests []string
	for _, id := range []string{"shoppers", "checkouts", "operators"} {
		server.cli("sale", "create", id, "--item", "a:9:9.90", "--opens-at", "now", "--order", "fifo", "--challenge", "none", "--claim", "30m",
			"--hold", "30m")
		guest := records(t, server.cli("sale", "invite", id, "ann"))[1][1]
		pass := server.enter(id, guest, strings.Repeat("d", 32), "a")
		holds, passes, guests = append(holds, server.awaitState(id, pass, entry.Holding).Hold.ID), append(passes, pass), append(guests, guest)
	}
	config := "[parameters]\n\"path.category\" = \"all\"\n\"path.stream\" = \"search\"\n"
	for _, group := range [][3]string{
		{`^/v1/products/`, "p2", adminToken}, {`^/v1/runs/\\{`, run, adminToken}, {`^/v1/holds/`, holds[1], adminToken},
		{`/(passes|challenge)$`, "shoppers", guests[0]}, {`/(entries|me)$`, "shoppers", passes[0]},
		{`^/v1/sales/\\{id\\}/(?!passes|challenge|entries|me)`, "operators", adminToken},
	} {
		config += fmt.Sprintf("[[operations]]\ninclude-path-regex = \"%s\"\nparameters = {\"path.id\" = %q}\nheaders = {Authorization = "+
			"\"Bearer %s\"}\n", group[0], group[1], group[2])
	}
	config += "[[operations]]\ninclude-name = \"GET /v1/sales/{id}\"\nparameters = {\"path.id\" = \"operators\"}\n"
	// JSON Lines have no schema to draw from, so any text stands in.
	hooks := write(t, folder+"/hooks.py", "import schemathesis\nfrom hypothesis import strategies\n\n"+
		"schemathesis.openapi.media_type('"+types.LinesType+"', strategies.text().map(str.encode))\n")
	// The first pass reaches what exists, and the second tries any id. Both leave out the stream, which would not end.
	for _, pass := range []string{config, ""} {
		write(t, folder+"/schemathesis.toml", fmt.Sprintf("headers = {Authorization = \"Bearer %s\"}\n", adminToken)+pass)
		command := exec.Command(program, "run", server.url+"/openapi.json", "--seed", "1", "--max-examples", "60", "--phases",
			"coverage,fuzzing", "--max-redirects", "0",
			"--generation-database", "none", "--exclude-path", "/v1/sales/{id}/stream",
			"--checks", "not_a_server_error,content_type_conformance,response_schema_conformance")
		command.Env = append(os.Environ(), "SCHEMATHESIS_HOOKS="+hooks)
		command.Dir = folder
		output, err := command.CombinedOutput()
		t.Logf("%s", regexp.MustCompile(`(?m)^Missing test data.*|\d+ generated.*|Tested: .*|Selected: .*`).FindAll(output, -1))
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	// A pass that got nothing but refusals would show little.
	granted := map[string]bool{}
	for _, sample := range regexp.MustCompile(`route="(\w+ /v1/[^"]+)",status="[23]\d\d"} (\d)`).FindAllStringSubmatch(
		server.ok("GET /metrics", ""), -1) {
		granted[sample[1]] = granted[sample[1]] || sample[2] != "0"
	}
	if !granted["GET /v1/sales/{id}/me"] {
		t.Errorf("no shopper was answered: %v", granted)
	}
	// These need a signature, a well-made file, Stripe or a sale in one certain phase, which random requests do not
	// bring.
	outOfReach := regexp.MustCompile(`/hooks/|^P\w+ /v1/catalog/|/runs/(load|audit)$|/(capture|checkout|return|draw|restock|stream)$`)
	for route, isGranted := range granted {
		if !isGranted && !outOfReach.MatchString(route) {
			t.Errorf("%s has had no request that it could grant", route)
		}
	}
	status, _ := server.try("GET /readyz", "")
	if status != http.StatusOK || strings.Contains(server.stderr.String(), `"request failed"`) {
		t.Errorf("the server answers %d: %s", status, &server.stderr)
	}
}
