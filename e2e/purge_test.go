//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func namedSale(product, name, day string) string {
	const sale = `{"order_id": %[1]q, "product_id": %[1]q, "name": %q, "category": "Toys", "units": 1, "ts": "2026-10-%sT12:00:00Z"}`
	return fmt.Sprintf(sale, product, name, day) + "\n"
}

// checkPurge takes two servers, which may be the same: one to change, and one to read from.
func checkPurge(t *testing.T, writer, reader *process) {
	t.Helper()
	writer.ok("POST /v1/events",
		namedSale("a", "Ann Oakenshaw", "10")+namedSale("b", "Bo Oakenshaw", "10")+namedSale("old", "Cy Oakenshaw", "01"))
	before := decode[types.Run](t, writer.ok("POST /v1/runs", "")).RunID
	public := func(path string) string {
		response, err := reader.web.Get(reader.url + "/v1/" + path)
		must(t, err)
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		must(t, err)
		testenv.Same(t, response.StatusCode, http.StatusOK)
		return string(reply)
	}
	paths := []string{"rankings/all", "rankings/Toys?run=" + before, "rankings/all?run=" + before}
	for _, path := range paths {
		contains(t, public(path), "Ann Oakenshaw")
	}
	contains(t, writer.cli("purge-names"), "purged")
	for _, path := range paths {
		eventually(t, path+" has no name", func() bool { return !strings.Contains(public(path), "Oakenshaw") })
	}
	writer.ok("POST /v1/events", namedSale("a", "Kite", "10"))
	testenv.Same(t, productsIn(t, writer.lists(""), "Toys", "name"), "a Kite, b ")
	writer.cli("archive")
	writer.cli("rebuild")
	testenv.Same(t, productsIn(t, reader.lists(""), "Toys", "name"), "a Kite, b ")
	writer.cli("runs", "publish", before)
	if reply := public("rankings/all"); strings.Contains(reply, "Oakenshaw") {
		t.Errorf("a rollback has brought a name back: %s", reply)
	}
}

func TestPurgedNamesStayGone(t *testing.T) {
	folder := t.TempDir()
	server := serveIn(t, folder, onDemand)
	checkPurge(t, server, server)
	server.stop()
	month := strings.Replace(onDemand, "24h", "30d", 1)
	server = serveIn(t, folder, month)
	if reply := server.ok("GET /v1/rankings/all", ""); strings.Contains(reply, "Oakenshaw") {
		t.Errorf("the pinned run has a name again after a restart: %s", reply)
	}
	testenv.Same(t, productsIn(t, server.lists(""), "all", "name"), "a Kite, b , old ")
	server.stop()
	must(t, os.RemoveAll(folder+"/brisk-data/state"))
	testenv.Same(t, productsIn(t, serveIn(t, folder, month).lists(""), "all", "name"), "a Kite, b , old ")
}

func TestAClusterPurgesNamesAndKnowsItsShop(t *testing.T) {
	d := newDeployment(t)
	d.config = onDemand + d.on("postgres", "blob")
	leader, reader := d.serve("all"), d.serve("api")
	checkPurge(t, reader, leader)
	for i, server := range []*process{leader, reader} {
		got, _ := server.try(fmt.Sprintf("POST /v1/events?shop=shop%d.example", i), namedSale("a", "Kite", "10"))
		testenv.Same(t, got, []int{http.StatusOK, http.StatusConflict}[i])
	}
}
