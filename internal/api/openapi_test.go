package api_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/testenv"
)

func documentOf(t *testing.T, s *apitest.Shop) *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.OK("GET /openapi.json", "")))
	testenv.Must(t, err)
	return document
}

// make test-clients runs the generators themselves. These are the rules by which they drop an operation, or warn.
func TestEveryOperationHasWhatGeneratorsNeed(t *testing.T) {
	document := documentOf(t, apitest.NewShop(t, apitest.PlainDay))
	sendable := []string{"application/json", "application/octet-stream", "application/x-www-form-urlencoded"}
	isReadable := func(name string) bool {
		return strings.HasSuffix(name, "json") && name != "application/x-ndjson" || strings.HasPrefix(name, "text/") ||
			name == "application/octet-stream"
	}
	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			id := operation.OperationID
			if len(operation.Tags) != 1 || document.Tags.Get(operation.Tags[0]) == nil {
				t.Errorf("%s has the tags %q, want one of the document's", id, operation.Tags)
			}
			if operation.RequestBody != nil {
				forms := operation.RequestBody.Value.Content
				for name, body := range forms {
					// Python's client fails as it chooses among several forms, if one of them is a list.
					if len(forms) > 1 || body.Schema == nil || !slices.Contains(sendable, name) {
						t.Errorf("a client cannot send %s to %s", name, id)
					}
				}
			}
			for status, reply := range operation.Responses.Map() {
				names := slices.Sorted(maps.Keys(reply.Value.Content))
				first := slices.IndexFunc(names, isReadable)
				if status[0] != '3' && (first < 0 || reply.Value.Content[names[first]].Schema == nil) {
					t.Errorf("a client cannot read the reply %s of %s: %q", status, id, names)
				}
			}
		}
	}
}

func TestOnlyTheListsOfASalesRulesMayBeNull(t *testing.T) {
	s := apitest.SaleShop(t)
	var nullable []string
	for name, schema := range documentOf(t, s).Components.Schemas {
		for field, property := range schema.Value.Properties {
			if property.Value.Type.Includes("array") && property.Value.Type.Includes("null") {
				nullable = append(nullable, name+"."+field)
			}
		}
	}
	slices.Sort(nullable)
	testenv.Same(t, nullable, []string{"Rules.exclude_winners_of", "Rules.invited", "Rules.shipping_countries"})
	testenv.Contains(t, s.OK("GET "+s.Sale("drop", 1, "").Path+"/rules", ""),
		`"exclude_winners_of":null`, `"invited":null`, `"shipping_countries":null`)
}

// A list is likeliest to be nil where there is nothing to list.
func TestTheRepliesOfAnEmptyServerKeepToTheDocument(t *testing.T) {
	s := apitest.SaleShop(t, apitest.Streams)
	s.OK("PUT /v1/catalog/products", "product_id,name\ndrop,Unsold\n")
	runID := s.Run().RunID
	s.Sale("drop", 1, "")
	checked := 0
	for path, item := range documentOf(t, s).Paths.Map() {
		if item.Get == nil || item.Get.Responses.Value("200") == nil {
			continue
		}
		body := item.Get.Responses.Value("200").Value.Content["application/json"]
		if body == nil {
			continue
		}
		fill := strings.NewReplacer("runs/{id}", "runs/"+runID, "{id}", "drop", "{category}", "all", "{stream}", "search")
		answer := s.Call("admin", "GET "+fill.Replace(path), "")
		if answer.Status != http.StatusOK {
			continue
		}
		checked++
		if err := body.Schema.Value.VisitJSON(testenv.Decode[any](t, answer.Body)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if checked < 25 {
		t.Errorf("only %d routes have answered", checked)
	}
}

func TestAFileRouteDoesAsItsRouteForTheSameTokens(t *testing.T) {
	s := apitest.SaleShop(t)
	orders := "order_id,product_id,units,ts\n1,mug,2," + s.In(0) + "\n"
	send := func(token string) apitest.Answer {
		return s.Call(token, "POST /v1/events/file", orders, "Content-Type", "application/octet-stream")
	}
	testenv.Same(t, send("read").Status, http.StatusForbidden)
	send("ingest").Want(t)
	s.Sale("drop", 1, "").LineUp("ann")
	for path, cell := range map[string]string{"/v1/reports/all": "mug", "/v1/sales/drop/holds": "ann"} {
		file := "GET " + path + "/file"
		table := s.Call("read", file, "").Want(t)
		testenv.Contains(t, table, cell)
		testenv.Same(t, table, s.OK("GET "+path+"?format=csv", ""))
		s.Call("read", file+"?format=json", "").Refused(t, http.StatusBadRequest, "invalid_parameter")
		testenv.Same(t, s.Call("", file, "").Status, http.StatusUnauthorized)
		testenv.Same(t, s.Call("ingest", file, "").Status, http.StatusForbidden)
	}
	testenv.Same(t, s.OK("GET /v1/reports/all/file?format=xlsx", "")[:2], "PK")
}

// checkDelivery holds a webhook to the document, which must also name each of its fields. It returns the type.
func checkDelivery(t *testing.T, document *openapi3.T, request *http.Request) string {
	text, _ := io.ReadAll(request.Body) // a part of it is no JSON
	payload := testenv.Decode[map[string]any](t, string(text))
	kind := payload["type"].(string)
	operation := document.Webhooks[kind].Post
	schema := operation.RequestBody.Value.Content[request.Header.Get("Content-Type")].Schema.Value
	if err := schema.VisitJSON(payload); err != nil {
		t.Errorf("%s: %v", kind, err)
	}
	for field := range payload["data"].(map[string]any) {
		if schema.Properties["data"].Value.Properties[field] == nil {
			t.Errorf("the document lacks %s of %s", field, kind)
		}
	}
	for name := range request.Header {
		name = strings.ToLower(name)
		if strings.HasPrefix(name, "webhook-") && operation.Parameters.GetByInAndName("header", name) == nil {
			t.Errorf("the document lacks the header %s of %s", name, kind)
		}
	}
	for _, header := range operation.Parameters {
		if request.Header.Get(header.Value.Name) == "" {
			t.Errorf("%s comes without %s", kind, header.Value.Name)
		}
	}
	return kind
}

func TestEveryWebhookIsDeliveredAsTheDocumentSays(t *testing.T) {
	document := documentOf(t, apitest.NewShop(t, apitest.PlainDay))
	testenv.Same(t, slices.Sorted(maps.Keys(document.Webhooks)), slices.Sorted(slices.Values(outbox.Types)))
	var delivered sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		delivered.Store(checkDelivery(t, document, request), true)
	}))
	defer receiver.Close()
	s := apitest.NewShop(t, apitest.PlainDay+", stale_after: 10m", apitest.ShopSecret,
		"webhooks: {url: "+receiver.URL+", secret: YS1zZWNyZXQ=}")

	// Ann pays too late, when Bob has bought the only unit.
	d := s.Sale("drop", 1, "")
	d.LineUp("ann bob")
	s.Wait(25 * time.Second)
	d.Pay("bob", "in-time").Want(t)
	d.Pay("ann", "late").Refused(t, http.StatusConflict, "hold_expired")

	// The second run has another top than the first, and so is held.
	s.Sell(0, apitest.Many("usual", 25, 100))
	s.Run()
	s.Advance(time.Second)
	s.Sell(0, apitest.Many("rush", 15, 900))
	s.Run()
	s.Advance(11 * time.Minute)
	s.Service.RunSoon()
	for _, kind := range outbox.Types {
		testenv.Eventually(t, kind+" is delivered", func() bool {
			testenv.Must(t, s.Webhooks.Flush(t.Context()))
			_, isDelivered := delivered.Load(kind)
			return isDelivered
		})
	}
}
