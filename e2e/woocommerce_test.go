//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// wooAnalytics is what WooCommerce's Analytics showed for the recorded shop: each product's items sold and net sales.
const wooAnalytics = "10 2 24, 11 5 24, 13 4 200, 14 4 240, 15 5 100, 16 3 75, 30 3 120"

func wooRecording(t *testing.T) string {
	return filepath.Join(testenv.PublicData(t), "data", "woocommerce-recording")
}

// productsIn returns some columns of a category's rows, sorted by product.
func productsIn(t *testing.T, lists, category string, columns ...string) string {
	rows := records(t, lists)
	var products []string
	for _, row := range rows[1:] {
		if row[0] != category {
			continue
		}
		cells := []string{row[slices.Index(rows[0], "product_id")]}
		for _, column := range columns {
			cells = append(cells, row[slices.Index(rows[0], column)])
		}
		products = append(products, strings.Join(cells, " "))
	}
	slices.Sort(products)
	return strings.Join(products, ", ")
}

func TestRankEqualsWooCommercesAnalytics(t *testing.T) {
	folder := wooRecording(t)
	for _, files := range [][]string{{folder + "/rest"}, {folder + "/rest/orders.json", folder + "/rest/refunds.json"}} {
		args := slices.Concat([]string{"rank", "--catalog", folder + "/products.csv", "--format", "csv"}, files)
		testenv.Same(t, productsIn(t, brisk(t, args...), "all", "units"), "10 2, 11 5, 13 4, 14 4, 15 5, 16 3, 30 3")
		testenv.Same(t, productsIn(t, brisk(t, append(args, "--metric", "revenue")...), "all", "units", "score"), wooAnalytics)
	}
}

func TestServeEqualsWooCommercesAnalytics(t *testing.T) {
	folder := wooRecording(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ReplaceAll(strings.TrimPrefix(r.URL.Path, "/wp-json/wc/v3/"), "/", "-")
		http.ServeFile(w, r, filepath.Join(folder, "rest", name+".json"))
	}))
	defer site.Close()
	server := serveIn(t, t.TempDir(), "ranking: {every: 0s, boards: {default: {window: 24h, metric: revenue}}}\n"+
		"woocommerce: {secret: example-secret-0123456789, consumer_key: ck, consumer_secret: cs, url: '"+site.URL+"'}")
	server.cli("import", "--catalog", folder+"/products.csv")
	webhooks, err := os.ReadFile(folder + "/webhooks.jsonl")
	must(t, err)
	for line := range strings.Lines(string(webhooks)) {
		webhook := decode[struct {
			Headers map[string]string
			Body    string
		}](t, line)
		request, err := http.NewRequest(http.MethodPost, server.url+"/v1/hooks/woocommerce", strings.NewReader(webhook.Body))
		must(t, err)
		for name, value := range webhook.Headers {
			request.Header.Set(name, value)
		}
		response, err := server.web.Do(request)
		must(t, err)
		response.Body.Close()
		testenv.Same(t, response.StatusCode, http.StatusOK)
	}
	eventually(t, "the shop has answered", func() bool {
		return strings.Contains(server.ok("GET /metrics", ""), `brisk_outbox_messages{queue="refunds",state="pending"} 0`)
	})
	lists := server.lists("")
	testenv.Same(t, productsIn(t, lists, "all", "units", "score"), wooAnalytics)
	testenv.Same(t, productsIn(t, lists, "Women > Shirts"), "13, 14, 16, 30")
	testenv.Same(t, productsIn(t, lists, "Men"), "16")
	testenv.Same(t, productsIn(t, lists, "Home & Garden > Mugs, Cups"), "10, 11")
	testenv.Same(t, productsIn(t, lists, "Shirts"), "")
}

// wooOrderFile writes a shop's order 1001, of one product.
func wooOrderFile(t *testing.T, link string, product int) string {
	return write(t, filepath.Join(t.TempDir(), "orders.json"), fmt.Sprintf(`[{"id": 1001, "status": "completed",
		"date_created_gmt": "2026-10-10T11:00:00", "date_modified_gmt": "2026-10-10T11:00:%02[2]d",
		"line_items": [{"id": 1, "product_id": %[2]d, "quantity": 1, "total": "1"}], "_links": {"self": [{"href": %[1]q}]}}]`, link, product))
}

func TestTheFilesOfASecondShopAreRefusedByName(t *testing.T) {
	first := wooOrderFile(t, "https://a.example/wp-json/wc/v3/orders/1001", 1)
	same := wooOrderFile(t, "http://www.a.example/index.php?rest_route=/wc/v3/orders/1001", 1)
	second := wooOrderFile(t, "https://b.example/wp-json/wc/v3/orders/1001", 2)
	refused := func(args ...string) {
		t.Helper()
		var output strings.Builder
		testenv.Same(t, cli.Run(args, strings.NewReader(""), &output, &output), cli.ExitBadInput)
		contains(t, output.String(), `"a.example"`, `"b.example"`)
	}
	testenv.Same(t, productsIn(t, brisk(t, "rank", first, same, "--format", "csv"), "all", "units"), "1 1")
	refused("rank", first, second, "--skip-bad-rows")

	server := serveIn(t, t.TempDir(), onDemand)
	server.cli("import", first, "--catalog", write(t, t.TempDir()+"/a.csv", "product_id,name\n1,Mug\n"))
	refused("import", second, "--catalog", write(t, t.TempDir()+"/b.csv", "product_id,name\n1,Hat\n"), "--server", server.url, "--token",
		adminToken)
	body, err := os.ReadFile(second)
	must(t, err)
	status, _ := server.try("POST /v1/events", string(body))
	testenv.Same(t, status, http.StatusConflict)
	testenv.Same(t, productsIn(t, server.lists(""), "all", "name"), "1 Mug")
}
