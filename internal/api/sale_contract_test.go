package api_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// saleCalls is the promise, written apart from the table of routes, in an order in which each succeeds.
var saleCalls = []struct{ route, token, body string }{
	{"PUT /v1/sales/{id}", "admin", "RULES"}, {"GET /v1/sales/{id}", "", ""}, {"GET /v1/sales/{id}/stream", "", ""},
	{"GET /v1/sales/{id}/draw", "", ""},
	{"GET /v1/sales/{id}/challenge", "shopper", ""}, {"POST /v1/sales/{id}/passes", "shopper", apitest.ShopperBody("ann", "")},
	{"POST /v1/sales/{id}/entries", "pass", apitest.ShopperBody("ann", "")}, {"GET /v1/sales/{id}/me", "pass", ""},
	{"DELETE /v1/sales/{id}/me", "pass", ""},
	{"GET /v1/holds/{id}", "checkout", ""}, {"POST /v1/holds/{id}/release", "checkout", ""},
	{"POST /v1/holds/{id}/confirm", "checkout", `{"payment_id": "p", "authorised": true}`},
	{"POST /v1/holds/{id}/capture", "checkout", `{"payment_id": "p"}`}, {"POST /v1/holds/{id}/refund", "checkout", ""},
	{"GET /v1/sales", "read", ""}, {"GET /v1/sales/{id}/rules", "read", ""}, {"GET /v1/sales/{id}/audit", "read", ""},
	{"GET /v1/sales/{id}/holds", "read", ""},
	{"GET /v1/sales/{id}/refused-payments", "read", ""}, {"GET /v1/webhooks", "read", ""}, {"POST /v1/webhooks/{id}/retry", "admin", ""},
	{"POST /v1/sales/{id}/invitations", "admin", `{"user_ids": ["guest"]}`}, {"POST /v1/sales/{id}/restock", "admin", `{"total": 3}`},
	{"GET /v1/mail", "read", ""}, {"POST /v1/sales/{id}/pause", "admin", ""},
	{"POST /v1/sales/{id}/purchases", "admin", `{"purchases": [{"payment_id": "lost"}]}`},
	{"POST /v1/sales/{id}/resume", "admin", `{"reconciled": true}`}, {"POST /v1/sales/{id}/close", "admin", ""},
	{"DELETE /v1/sales/{id}", "admin", ""},
}

var saleScopes = func() map[string]string {
	tokens := map[string]string{}
	for _, c := range saleCalls {
		tokens[c.route] = c.token
	}
	return tokens
}()

func TestEverySaleRouteKeepsToItsSchemaItsTokenAndTheManual(t *testing.T) {
	s := apitest.ChallengeShop(t, apitest.EasyWork)
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.Call("", "GET /openapi.json", "").Body))
	testenv.Must(t, err)
	d := s.Sale("drop", 2, `"order": "lottery", "challenge": "altcha", "checkout_url": "https://shop.example", "opens_at": "`+
		s.In(time.Second)+`"`)
	_, solved := d.Solve("ann")
	d.Admit("ann", `"challenge": `+solved).Want(t)
	d.LineUp("ann")
	ids := map[string]string{"sales": "drop", "holds": d.Hold("ann").ID, "webhooks": s.Queued("")[0].ID}
	tokens := map[string]string{
		"": "", "wrong": "wrong", "ingest": "ingest", "read": "read", "checkout": "checkout", "shopper": s.Shopper("ann"),
		"pass": d.Passes["ann"], "admin": "admin",
	}
	manual, rules := projectFile(t, "docs/reference/sales-api.md"), s.OK("GET "+d.Path+"/rules", "")
	for _, c := range saleCalls {
		testenv.Contains(t, manual, "`"+c.route+"`")
		method, path, _ := strings.Cut(c.route, " ")
		if strings.HasSuffix(path, "/purchases") {
			s.BackUp()()
		}
		operation := document.Paths.Find(path).GetOperation(method)
		request, text := strings.Replace(c.route, "{id}", ids[strings.Split(path, "/")[2]], 1), strings.Replace(c.body, "RULES", rules, 1)
		if text != "" {
			testenv.Must(t, operation.RequestBody.Value.Content["application/json"].Schema.Value.VisitJSON(testenv.Decode[any](t, text)))
		}
		for name, token := range tokens {
			if c.token != "" && name != c.token && (name != "admin" || c.token == "shopper" || c.token == "pass") {
				want := http.StatusUnauthorized
				if scopes := []string{"ingest", "read", "checkout", "admin"}; slices.Contains(scopes, name) && slices.Contains(scopes, c.token) {
					want = http.StatusForbidden
				}
				if status := s.Call(token, request, text).Status; status != want {
					t.Errorf("%s answers %d to the token %q, want %d", c.route, status, name, want)
				}
			}
		}
		testenv.Must(t, s.Webhooks.Flush(t.Context()))
		if content := operation.Responses.Value("200").Value.Content["application/json"]; content != nil {
			testenv.Must(t, content.Schema.Value.VisitJSON(testenv.Decode[any](t, s.Call(tokens[c.token], request, text).Want(t))))
		}
	}
	manuals := manual + projectFile(t, "docs/reference/api.md")
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(projectFile(t, "internal/base/refusal/refusal.go"), -1) {
		testenv.Contains(t, manuals, "`"+match[1]+"`")
	}
	for rule := range testenv.Decode[map[string]any](t, rules) {
		testenv.Contains(t, projectFile(t, "docs/concepts/sales.md"), "`"+rule+"`")
	}
}
