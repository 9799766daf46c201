//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// told runs a command against the server, and returns its exit status and all that it prints.
func (p *process) told(args ...string) (status int, _ string) {
	var output strings.Builder
	status = cli.Run(append(args, "--server", p.url, "--token", adminToken), nil, &output, &output)
	return status, output.String()
}

// In that folder of version 3, 255 orders of the product junk have taken all the places for currencies.
func TestAFolderThatIsFullOfCurrenciesRecoversAndGetsNoMore(t *testing.T) {
	folder, filled := t.TempDir(), filepath.Join(testenv.Root(), "e2e/testdata/filled.tar.gz")
	must(t, exec.Command("tar", "-xzf", filled, "-C", folder).Run())
	const boards = "{default: {window: 24h}, money: {window: 24h, metric: revenue, rates: {EUR: 1}}}"
	server := serveIn(t, folder, "ranking: {every: 0s, boards: "+boards+"}")
	const file = "order_id,product_id,units,amount,currency,weight,ts\nnew,mug,1,9,EUR,0.35,2026-10-10\n"
	orders := write(t, filepath.Join(t.TempDir(), "orders.csv"), file)

	status, output := server.told("import", orders, "--map", "currency=weight")
	testenv.Same(t, status, cli.ExitBadInput)
	contains(t, output, `the field currency holds "0.35", which is no currency`)

	server.cli("import", orders)
	eventually(t, "the order in euros has its revenue", func() bool {
		return strings.Contains(productsIn(t, server.lists("board=money"), "all", "score"), "mug 9")
	})
	testenv.Same(t, productsIn(t, server.lists(""), "all", "units"), "junk 255, mug 1")
}
