//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/randomshop"
)

// randomBatch returns the events of some random shops, which share only their products.
// A batch can say all that readers can, such as that a line is legacy or a row of an export.
func randomBatch(seed uint64, shops int) []byte {
	var batch order.Batch
	for number := range shops {
		shop := &randomshop.Shop{Rand: rand.New(rand.NewPCG(seed, uint64(number))), Ties: true, Orders: 40, Products: 9}
		for range 200 {
			event := shop.Event()
			// With kafka.spread, all the lines of an order need one buyer.
			if event.OrderID != "" {
				event.BuyerID = []string{"", "b1", "b2", "b3"}[event.OrderID[len(event.OrderID)-1]%4]
				event.OrderID = fmt.Sprint("shop ", number, " ", event.OrderID)
			}
			if event.BuyerID != "" {
				event.BuyerID = fmt.Sprint(number, event.BuyerID)
			}
			batch.Add(&event)
		}
	}
	return batch.Bytes()
}

func (p *process) sendBatch(batch []byte) {
	p.t.Helper()
	contains(p.t, p.send("POST /v1/events", types.BatchType, bytes.NewReader(batch)), `"accepted"`)
}

func TestAClusterCountsVariantsOnSeveralShardsAsOneServerDoes(t *testing.T) {
	d := newDeployment(t)
	d.config = everyRule + d.on("postgres", "blob", "partitions: 4, spread: 2")
	single := serveIn(t, t.TempDir(), everyRule)
	front, counter := d.serve("api,ranker,counter"), d.serve("counter")
	awaitShards(t, 4, front, counter)

	// One buyer takes the cap of p2 under its own id, and again under a SKU and a name.
	sameBuyer := func(productID string) []byte {
		var batch order.Batch
		batch.Add(&order.Event{
			OrderID: "twice", BuyerID: "bulk", Time: randomshop.FirstTime + 58*3_600_000,
			Item: order.Item{ProductID: productID, Units: 9 * order.Unit, Amount: 900_000, HasUnits: true},
		})
		return batch.Bytes()
	}
	steps := []struct {
		name string
		do   func(*process)
	}{
		{"refunds on whole orders", func(p *process) { p.sendBatch(randomBatch(1, 5)) }},
		{"a catalog with variants", func(p *process) { p.ok("PUT /v1/catalog/products", randomCatalog) }},
		{"more events", func(p *process) { p.sendBatch(randomBatch(2, 1)) }},
		{"a variant that moves", func(p *process) { p.ok("PATCH /v1/catalog/products", "product_id,parent_id\np3,p0\n") }},
		{"a product's own id", func(p *process) { p.sendBatch(sameBuyer("p2")) }},
		{"the first line key", func(p *process) { p.sendBatch(sameBuyer(order.LineKey("p2", "Two"))) }},
	}
	for _, step := range steps {
		for _, server := range []*process{single, front} {
			step.do(server)
			server.ok("POST /v1/runs", `{"force": true}`)
		}
		for _, query := range []string{"board=money", "board=uncapped", "board=orders", "board=paid&region=US", "board=guarded"} {
			export := "GET /v1/export?format=csv&" + query
			sameText(t, step.name+", "+query, front.ok(export, ""), single.ok(export, ""))
		}
		for _, board := range []string{"money", "orders"} {
			explain := "GET /v1/products/p2/explain?board=" + board
			want := decode[object](t, single.ok(explain, ""))["buckets"]
			testenv.Same(t, len(want.([]any)) > 0, true)
			sameText(t, step.name+", "+explain, fmt.Sprint(decode[object](t, front.ok(explain, ""))["buckets"]), fmt.Sprint(want))
		}
	}
	front.audited(50)

	day := randomshop.FirstTime.UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	for _, query := range []string{"metric=orders", "board=orders&timezone=Asia/Kolkata", "region=US"} {
		report := "GET /v1/reports/all?format=csv&from=" + day + "&to=" + day + "&" + query
		testenv.Same(t, strings.Count(single.ok(report, ""), "\n") > 2, true)
		sameText(t, report, front.ok(report, ""), single.ok(report, ""))
	}
	named := "order_id,product_id,name,units,ts\nnamed,tent,Tent,1,2020-05-05\n"
	front.sendCSV("POST /v1/events", named)
	contains(t, front.ok("GET /v1/reports/all?from=2020-05-01&to=2020-05-31", ""), `"name":"Tent"`)
	contains(t, front.ok("POST /v1/imports/preview", named), `"known_rows":1`)
}
