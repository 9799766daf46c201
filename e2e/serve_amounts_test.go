//go:build unix

package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// Without its amounts, the table's products would stand last in a list by revenue.
func TestABoardOfRevenueRefusesDoubtfulAmounts(t *testing.T) {
	const orders = "Order,Date,SKU,Qty,Price,Discount\n1,2026-03-14,mug,1,100,10\n"
	const question = "seems to lower the prices"
	path := tableFile(t, orders)

	server := serveIn(t, t.TempDir(), "ranking: {every: 0s, boards: {money: {window: all, metric: revenue}}}")
	var output strings.Builder
	status := cli.Run([]string{"import", path, "--server", server.url, "--token", adminToken}, strings.NewReader(""), &output, &output)
	if status != 1 || !strings.Contains(output.String(), question) {
		t.Errorf("brisk import exits with %d, and prints %s", status, &output)
	}
	status, reply := postCSV(t, server, orders)
	if status != http.StatusUnprocessableEntity || !strings.Contains(reply, question) {
		t.Errorf("the server answers %d: %s", status, reply)
	}
	server.cli("import", path, "--map", "discount=Discount")
	if list := server.lists("board=money"); !strings.Contains(list, "all,1,mug,,1,90") {
		t.Errorf("with the question answered, the list is %s", list)
	}

	byUnits := serveIn(t, t.TempDir(), "ranking: {every: 0s}")
	if status, reply := postCSV(t, byUnits, orders); status != http.StatusOK || !strings.Contains(reply, question) {
		t.Errorf("a server without a board of revenue gives no warning: %s", reply)
	}
}

func postCSV(t *testing.T, server *process, table string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, server.url+"/v1/events", strings.NewReader(table))
	testenv.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Header.Set("Content-Type", "text/csv")
	response, err := server.web.Do(request)
	testenv.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return response.StatusCode, string(body)
}
