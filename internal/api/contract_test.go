package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

func projectFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	testenv.Must(t, err)
	return string(text)
}

// scopes is the promise, written apart from the table of routes. Any route that it lacks must be a public read.
var scopes = map[string]string{
	"GET /v1/replay/buyer-key": "ingest", "PUT /v1/replay/buyer-key": "admin", "POST /v1/replay/catalog": "admin",
	"POST /v1/events": "ingest", "PUT /v1/catalog/products": "ingest", "PATCH /v1/catalog/products": "ingest",
	"PUT /v1/catalog/categories":   "ingest",
	"PATCH /v1/catalog/categories": "ingest", "GET /v1/products/{id}/explain": "read", "GET /v1/export": "read", "GET /v1/runs": "read",
	"GET /v1/runs/{id}":      "read",
	"GET /v1/runs/{id}/diff": "read", "GET /metrics": "read", "POST /v1/runs": "admin", "POST /v1/runs/{id}/publish": "admin",
	"POST /v1/runs/resume": "admin",
	"POST /v1/archive":     "admin", "POST /v1/rebuild": "admin", "POST /v1/runs/{id}/audit": "admin", "POST /v1/runs/{id}/inputs": "admin",
	"POST /v1/runs/audit": "admin",
	"POST /v1/runs/load":  "admin", "POST /v1/names/purge": "admin", "POST /v1/trending/{stream}": "ingest",
	"GET /v1/trending/{stream}": "read",
	"POST /v1/buyers/erase":     "admin", "GET /v1/imports": "read", "POST /v1/imports/{id}/undo": "admin",
	"GET /v1/reports/{category}": "read", "GET /v1/products": "read", "POST /v1/imports/preview": "admin",
	"GET /v1/overrides": "read", "PUT /v1/overrides/{id}": "admin", "DELETE /v1/overrides/{id}": "admin",
	"PUT /v1/overrides/tags/{id}": "admin", "DELETE /v1/overrides/tags/{id}": "admin",
	"GET /v1/shop/product": "admin", "GET /v1/actions": "admin",
	"GET /v1/shop": "read", "PUT /v1/shop": "admin", "DELETE /v1/shop": "admin", "POST /v1/shop/sync": "admin",
	"POST /v1/shop/sorts/{id}/preview": "admin", "PUT /v1/shop/sorts/{id}": "admin", "DELETE /v1/shop/sorts/{id}": "admin",
	"POST /v1/shop/badges/preview": "admin", "PUT /v1/shop/badges": "admin", "DELETE /v1/shop/badges": "admin",
}

// prepareShop leaves a connected shop as a route needs it, and returns the route's body.
func prepareShop(s *apitest.Shop, site, route string) (body string) {
	keys := fmt.Sprintf(`{"platform": "woocommerce", "shop": %q, "key": %q, "secret": %q}`, site, fakeshop.Key, fakeshop.Secret)
	s.Call("admin", "DELETE /v1/shop?force=true", "")
	s.OK("PUT /v1/shop", keys)
	s.Connector.Step(s.T.Context())
	if path, isUndoing := strings.CutPrefix(route, "DELETE /v1/shop/"); isUndoing {
		s.OK("PUT /v1/shop/"+path, "")
	}
	if route == "PUT /v1/shop" {
		return keys
	}
	return ""
}

// signedRoutes take no token, but a signature, a challenge or a link's proof. Their own tests try them without.
var signedRoutes = []string{
	"POST /v1/hooks/shopify", "POST /v1/hooks/woocommerce", "POST /v1/hooks/stripe", "GET /v1/holds/{id}/checkout",
	"GET /v1/holds/{id}/return", "POST /v1/holds/{id}/checkout",
	"POST /v1/sales/{id}/sign-in/challenge", "POST /v1/sales/{id}/sign-in", "POST /v1/sales/{id}/sign-in/redeem",
}

func TestEveryRouteKeepsToItsSchemaItsScopeAndTheManual(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	s.Start(apitest.PlainDay, apitest.Streams)
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.Call("", "GET /openapi.json", "").Body))
	testenv.Must(t, err)
	testenv.Must(t, document.Validate(t.Context()))
	store := &fakeshop.Store{Now: s.Now}
	store.AddProduct("mug", "Kitchen")
	site := httptest.NewServer(&fakeshop.WooCommerce{Store: store})
	defer site.Close()
	manual, routes := projectFile(t, "docs/reference/api.md"), 0
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			route, id, body := method+" "+path, "over", ""
			if slices.Contains(signedRoutes, route) {
				testenv.Contains(t, manual+projectFile(t, "docs/reference/sales-api.md"), "`"+route+"`")
				continue
			}
			if strings.HasSuffix(path, "/file") {
				continue // the test of the routes for files tries these
			}
			if _, isOfSales := saleScopes[route]; isOfSales {
				continue
			}
			routes++
			if strings.Contains(path, "/runs/") {
				id = s.Run().RunID
			}
			request := strings.NewReplacer("{category}", "all", "{id}", id, "{stream}", "search", "/v1/badges",
				"/v1/badges?ids=amp,none", "sorts/{id}", "sorts/all").Replace(route)
			for end, content := range map[string]string{
				"events": apitest.CSVHeader, "catalog/products": apitest.AudioCatalog, "catalog/categories": "category_id\nspare\n",
				"{stream}": "mug", "runs/audit": apitest.JobOutput(id, "amp 1"), "runs/load": apitest.JobOutput(id, "amp 1"),
			} {
				if strings.HasSuffix(path, end) {
					body = content
				}
			}
			if strings.HasPrefix(path, "/v1/shop") {
				body = prepareShop(s, site.URL, request)
			}
			if strings.HasPrefix(path, "/v1/overrides/") {
				body = `{"hidden": true}`
				request = strings.Replace(route, "{id}", "unsold", 1)
				s.OK("PUT"+strings.TrimPrefix(request, method), body)
			}
			switch route {
			case "POST /v1/buyers/erase":
				body = `{"buyers": ["nobody"]}`
			case "POST /v1/imports/{id}/undo":
				request = "POST /v1/imports/" + s.ImportOrders("import_file=wrong.csv", "9,x,Stock,1") + "/undo"
			case "GET /v1/shop/product":
				request += "?q=mug"
			case "GET /v1/products":
				request += "?q=amp"
			case "POST /v1/imports/preview":
				body = apitest.AudioCatalog
			case "PUT /v1/replay/buyer-key":
				body = `{"key": "key"}`
			case "POST /v1/replay/catalog":
				// This is a tar file without entries.
				body = string(make([]byte, 1024))
			}
			testenv.Same(t, method == http.MethodGet || scopes[route] != "", true)
			for _, token := range []string{"", "wrong", "ingest", "read", "checkout", "admin"} {
				a, status, mediaType := s.Call(token, request, body, "Content-Type", "text/csv"), "200", "application/json"
				switch isAllowed := scopes[route] == "" || token == scopes[route] || token == "admin"; {
				case token == "wrong" || token == "" && !isAllowed:
					testenv.Same(t, a.Status, http.StatusUnauthorized)
				case !isAllowed:
					testenv.Same(t, a.Status, http.StatusForbidden)
				default:
					testenv.Same(t, a.Status, http.StatusOK)
				}
				if a.Status != http.StatusOK {
					status, mediaType = "default", "application/problem+json"
				}
				if content := operation.Responses.Value(status).Value.Content[mediaType]; content != nil && content.Schema != nil {
					testenv.Must(t, content.Schema.Value.VisitJSON(testenv.Decode[any](t, a.Body)))
				}
			}
			if !strings.Contains(manual, "`"+route+"`") {
				t.Errorf("the manual lacks %s", route)
			}
		}
	}
	testenv.Same(t, routes, 60)
}

func TestMetricsAreThoseOfTheManualAndTheAlerts(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	s.Start(apitest.PlainDay, apitest.Streams)
	s.Audit("live")
	s.Sale("drop", 1, "").Me("nobody").Refused(t, 401, "invalid_pass")
	metrics := s.OK("GET /metrics", "")
	manual, ofClusters, _ := strings.Cut(projectFile(t, "docs/reference/metrics.md"), "## In a cluster")
	for _, match := range regexp.MustCompile(`# TYPE (brisk_\w+)`).FindAllStringSubmatch(metrics, -1) {
		testenv.Contains(t, manual, "`"+match[1])
	}
	for _, name := range regexp.MustCompile(`brisk_\w+`).FindAllString(projectFile(t, "deploy/prometheus/alerts.yaml")+manual, -1) {
		// A cluster's own test looks for those of its guide.
		if !strings.Contains(ofClusters, "`"+name+"`") {
			testenv.Contains(t, metrics, "# TYPE "+name+" ")
		}
	}

	lint := exec.Command(testenv.Promtool(t), "check", "metrics")
	lint.Stdin = strings.NewReader(metrics)
	alerts := exec.Command(testenv.Promtool(t), "test", "rules", filepath.Join(testenv.Root(), "deploy/prometheus/alerts_test.yaml"))
	for _, command := range []*exec.Cmd{lint, alerts} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", command, err, output)
		}
	}
}
