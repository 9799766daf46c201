package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestEveryServerOfAClusterHoldsABoardAndHidesAProduct(t *testing.T) {
	const settings = "shopify: {secret: s}\n" +
		"ranking: {every: 0s, boards: {default: {window: 7d, metric: revenue}, units: {window: 7d}}}\n"
	d := newDeployment(t)
	d.config = settings + d.on("postgres", "mirror", "blob")
	leader, reader := d.serve("all"), d.serve("api")
	shown := func(p *process, query string) string {
		list := decode[types.Ranking](t, p.ok("GET /v1/rankings/all?"+query, ""))
		var ids []string
		for _, item := range list.Items {
			ids = append(ids, item.ProductID)
		}
		return fmt.Sprint(strings.Join(ids, " "), ", held: ", list.Held)
	}
	sell := func(id string, units int, currency string) {
		const sale = `{"order_id": %q, "product_id": %q, "units": %d, "amount": %[3]d, "currency": %q, "ts": "2026-01-05"}`
		reader.ok("POST /v1/events", fmt.Sprintf(sale, id, id, units, currency))
		reader.ok("POST /v1/runs", "")
	}
	sell("a", 3, "USD")
	sell("b", 2, "USD")
	sell("c", 1, "USD")
	sell("d", 9, "JPY")
	testenv.Same(t, shown(reader, ""), "a b c, held: true")
	testenv.Same(t, shown(reader, "board=units"), "d a b c, held: false")

	leader.ok("PATCH /v1/catalog/products", `[{"product_id": "a", "hidden": true}]`)
	reader.updateProduct(`{"id": 5, "handle": "b", "title": "B", "status": "draft"}`)
	for _, p := range []*process{leader, reader} {
		eventually(t, "the products are gone", func() bool { return shown(p, "") == "c, held: true" })
		testenv.Same(t, shown(p, "board=units"), "d c, held: false")
	}
	eventually(t, "they are gone from Valkey", func() bool {
		return d.askValkey("ZRANGE", d.name+":rank:"+d.askValkey("GET", d.name+":current_run")+":all", "0", "0") == "c"
	})

	reader.stop()
	leader.stop()
	// The server starts again with its stores out of reach.
	d.Postgres, d.Valkey, d.S3 = "postgres://127.0.0.1:1/none", "valkey://127.0.0.1:1", "s3://brisk/%s?endpoint=http://127.0.0.1:1"
	alone := serveIn(t, reader.command.Dir, settings+d.on("postgres", "mirror", "blob")+"roles: api")
	testenv.Same(t, shown(alone, ""), "c, held: true")
}
