//go:build unix

package e2e

import (
	"maps"
	"testing"
)

func TestTheServiceReadsTablesAsRankDoes(t *testing.T) {
	const header = "Order,Date,Updated At,Name,Email,Status,SKU,Qty,Price,Total\n"
	older := tableFile(t, header+"1,@,@,Ann,ann@example.com,unpaid,small,1,20,325\n1,,,,,,print,1,300,\n")
	newer := tableFile(t, header+"1,@,2026-03-15,Ann,ann@example.com,paid,large,1,20,345\n1,,,,,,print,1,300,\n1,,,,,,print,1,20,\n")
	returns := tableFile(t, "Order,SKU,Qty,Refund Amount\n1,print,1,300\n")

	server := serveIn(t, t.TempDir(), "ranking: {every: 0s, boards: {money: {window: all, metric: revenue}}}")
	server.cli("import", newer, "--returns", returns)
	server.cli("import", older)

	got := map[string]string{}
	for _, row := range records(t, server.ok("GET /v1/export?format=csv&board=money", ""))[1:] {
		id, name, score := row[2], row[3], row[5]
		got[id+name] = score
	}
	if want := map[string]string{"large": "20", "print": "20"}; !maps.Equal(got, want) {
		t.Errorf("the service's scores are %v, want %v", got, want)
	}
	checkScores(t, scores{"large": 20, "print": 20}, older, newer, "--returns", returns, "--metric", "revenue")
}
