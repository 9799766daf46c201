//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

const publicBoards = `ranking: {every: 0s, boards: {
  all: {window: all}, money: {window: 30d, metric: revenue, buyer_cap: 50}, day: {window: 24h, decay: 0.9, buyer_cap: 5, min_buyers: 3},
  quarter: {window: 90d, buyer_cap: 10, min_buyers: 2, metric: orders, fallback: {window: 200d, below_units: 50}}}}`

// publicFiles has the arguments that read each public data set, and some of its regions.
var publicFiles = map[string][]string{
	"$/online-retail.csv.gz": {"", "France"},
	"$/grocery-orders.csv.gz --map order_id=basket_id --map buyer_id=household_id --map ts=transaction_timestamp " +
		"--catalog $/grocery-products.csv.gz --catalog-map category=department,product_category,product_type": {""},
}

func publicArgs(t *testing.T, files string) []string {
	args := strings.Fields(files)
	for i := range args {
		args[i] = strings.Replace(args[i], "$", filepath.Join(testenv.PublicData(t), "data"), 1)
	}
	return args
}

func TestServiceEqualsRankAndAuditOnPublicData(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes minutes under the race detector")
	}
	for files, regions := range publicFiles {
		folder, args := t.TempDir(), publicArgs(t, files)
		server := serveIn(t, folder, publicBoards)
		server.cli(append([]string{"import"}, args...)...)
		for _, board := range []string{"all", "money", "day", "quarter"} {
			for _, region := range regions {
				want := brisk(t, slices.Concat([]string{
					"rank", "--config", folder + "/brisk.yaml", "--board", board, "--region", region, "--format", "csv", "--top", "0",
				}, args)...)
				sameText(t, files+" "+board, server.ok("GET /v1/export?format=csv&board="+board+"&region="+region, ""), want)
				if len(want) < 1000 && board != "day" {
					t.Errorf("%s %s: little is ranked: %s", files, board, want)
				}
			}
		}
		server.cli("archive")
		server.audited(10_000)
	}
}

type object = map[string]any

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// fixedBy returns the same random numbers for the same values.
// One request may not have two copies of a line with different units or amounts.
func fixedBy(values ...any) *rand.Rand {
	return rand.New(rand.NewPCG(xxh3.HashString(fmt.Sprintln(values...)), 0))
}

// randomEvent makes events of every type that keep meeting one another, over three days.
func randomEvent(random *rand.Rand) string {
	orderID := random.IntN(150)
	kind := oneOf(random, "sale", "sale", "sale", "sale", "sale", "OrderPlaced", "return", "cancel", "OrderRefunded",
		oneOf(random, "OrderCancelled", "flag", "unflag", "order"))
	item := func() object {
		product, line := random.IntN(12), random.IntN(2)
		fixed := fixedBy(orderID, product, line, kind == "sale" || kind == "OrderPlaced")
		return object{
			"product_id": fmt.Sprint("p", product), "units": oneOf(fixed, 1, 1, 2, 7, 12, 0.333, -1), "amount": fixed.IntN(90), "line_id": line,
			"currency": oneOf(random, "", "EUR", "USD"), "name": oneOf(random, "", "", "Mug", "Cup"),
			"category": []string{"A > 1", "A > 2", "B", ""}[product%4],
		}
	}
	event := item()
	switch kind {
	case "OrderPlaced", "OrderRefunded", "order":
		event = object{"items": []object{item(), item()}, "version": random.IntN(3)}
	case "OrderCancelled", "flag", "unflag":
		event = object{}
	}
	event["type"], event["order_id"], event["buyer_id"], event["region"] = kind, orderID, fmt.Sprint("b",
		random.IntN(20)), oneOf(random, "DE", "US", "US", "")
	event["ts"] = time.Date(2026, 10, 8, 0, 20*random.IntN(216), 0, 0, time.UTC)
	if strings.HasSuffix(kind, "flag") && random.IntN(2) == 0 {
		delete(event, "order_id")
	}
	text, _ := json.Marshal(event)
	return string(text) + "\n"
}

const randomBoards = `ranking: {every: 0s, checkpoint_every: 20ms, archive: {every: 1ms}, rates: {EUR: 1.08, USD: 1}, boards: {
  plain: {window: 24h, movers_min_units: 1}, money: {window: 2d, metric: revenue, decay: 0.95, bucket: 15m, buyer_cap: 4},
  guarded: {window: 6h, buyer_cap: 2, min_buyers: 2, in_stock_only: %t, fallback: {window: 3d, below_units: 9}, region_fallback: 8, movers_min_units: 1}}}`

const randomCatalog = `product_id,name,category,parent_id,hidden,in_stock,released
p0,Zero,X > 1|Y,,,,2026-10-01
p1,,X > 1,,,no,2026-10-02
p2,Two,X > 2,,,,2020-01-13
p3,Red,,p2,,,
p4,Four,Y,,yes,,
p5,Five,X,,,,2026-10-03
p6,Large,,p3,,,
`

func TestServiceEqualsRankOnRandomEvents(t *testing.T) {
	compared := map[string]int{}
	for seed := range uint64(map[bool]int{true: 2, false: 10}[testing.Short()]) {
		random, folder := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		hasCatalog, sent := seed%2 == 0, ""
		config, call := fmt.Sprintf(randomBoards, hasCatalog), []string{
			"rank", "--config", folder + "/brisk.yaml", folder + "/events.jsonl", "--format", "csv", "--top", "0",
		}
		server := serveIn(t, folder, config)
		if hasCatalog {
			call = append(call, "--catalog", write(t, folder+"/catalog.csv", randomCatalog))
			server.ok("PUT /v1/catalog/products", randomCatalog)
		}
		for _, size := range []int{300, 100, 5, 2, 1, 5} {
			var batch string
			for range size {
				batch += randomEvent(random)
			}
			for range 1 + random.IntN(2) {
				server.ok("POST /v1/events", batch)
			}
			sent += batch
			if random.IntN(5) == 0 {
				server.kill()
				server = serveIn(t, folder, config)
			}
			write(t, folder+"/events.jsonl", sent)
			board, region := oneOf(random, "plain", "money", "guarded"), oneOf(random, "", "US", "DE")
			query, rank := "board="+board+"&region="+region, append(slices.Clip(call), "--board", board, "--region", region)
			sameText(t, fmt.Sprint("seed ", seed, " ", query), server.lists(query), brisk(t, rank...))
			server.audited(1)
			for list, route := range map[string]string{"movers": "movers", "new": "new-releases"} {
				if list == "movers" || hasCatalog {
					want := brisk(t, append(rank, "--list", list)...)
					sameText(t, fmt.Sprint("seed ", seed, " ", list, " ", query), server.furtherLists(route, query),
						want[strings.Index(want, "\n")+1:])
					compared[list] += strings.Count(want, "\n") - 1
				}
			}
		}
	}
	if compared["movers"] == 0 || compared["new"] == 0 {
		t.Errorf("too few items were compared: %v", compared)
	}
}

// furtherLists returns every category's movers or new releases as the rows of brisk rank.
func (p *process) furtherLists(route, query string) (rows string) {
	categories := decode[types.Categories](p.t, p.ok("GET /v1/categories", "")).Categories
	slices.SortFunc(categories, func(a, b types.Category) int { return strings.Compare(a.CategoryID, b.CategoryID) })
	for _, category := range categories {
		for _, item := range decode[types.Movers](p.t, p.ok("GET /v1/"+route+"/"+url.PathEscape(category.CategoryID)+"?"+query, "")).Items {
			rows += fmt.Sprintf("%s,%d,%s,%s,%s,%s", category.CategoryID, item.Rank, item.ProductID, item.Name, item.Units, item.Score)
			if old := ""; route == "movers" {
				if item.OldRank != nil {
					old = fmt.Sprint(*item.OldRank)
				}
				rows += fmt.Sprintf(",%s,%s,%d", item.Gain, old, item.NewRank)
			}
			rows += "\n"
		}
	}
	return rows
}
