package api_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
)

// saleCalls is the promise, written apart from the table of routes, in an order in which each succeeds.
var saleCalls = []struct{ route, token, body string }{
	{"PUT /v1/sales/{id}", "admin", "RULES"}, {"GET /v1/sales/{id}", "", ""}, {"GET /v1/sales/{id}/stream", "", ""}, {"GET /v1/sales/{id}/draw", "", ""},
	{"GET /v1/sales/{id}/challenge", "shopper", ""}, {"POST /v1/sales/{id}/passes", "shopper", body("ann", "")},
	{"POST /v1/sales/{id}/entries", "pass", body("ann", "")}, {"GET /v1/sales/{id}/me", "pass", ""}, {"DELETE /v1/sales/{id}/me", "pass", ""},
	{"GET /v1/holds/{id}", "checkout", ""}, {"POST /v1/holds/{id}/release", "checkout", ""}, {"POST /v1/holds/{id}/confirm", "checkout", `{"payment_id": "p", "authorised": true}`},
	{"POST /v1/holds/{id}/capture", "checkout", `{"payment_id": "p"}`}, {"POST /v1/holds/{id}/refund", "checkout", ""},
	{"GET /v1/sales", "read", ""}, {"GET /v1/sales/{id}/rules", "read", ""}, {"GET /v1/sales/{id}/audit", "read", ""}, {"GET /v1/sales/{id}/holds", "read", ""},
	{"GET /v1/sales/{id}/refused-payments", "read", ""}, {"GET /v1/webhooks", "read", ""}, {"POST /v1/webhooks/{id}/retry", "admin", ""},
	{"POST /v1/sales/{id}/invitations", "admin", `{"user_ids": ["guest"]}`}, {"POST /v1/sales/{id}/restock", "admin", `{"total": 3}`}, {"POST /v1/sales/{id}/pause", "admin", ""},
	{"POST /v1/sales/{id}/purchases", "admin", `{"purchases": [{"payment_id": "lost"}]}`},
	{"POST /v1/sales/{id}/resume", "admin", `{"reconciled": true}`}, {"POST /v1/sales/{id}/close", "admin", ""}, {"DELETE /v1/sales/{id}", "admin", ""},
}

var saleScopes = func() map[string]string {
	tokens := map[string]string{}
	for _, c := range saleCalls {
		tokens[c.route] = c.token
	}
	return tokens
}()

func TestEverySaleRouteKeepsToItsSchemaItsTokenAndTheManual(t *testing.T) {
	s := challengeShop(t, easyWork)
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.call("", "GET /openapi.json", "").body))
	must(t, err)
	d := s.sale("drop", 2, `"order": "lottery", "challenge": "altcha", "checkout_url": "https://shop.example", "opens_at": "`+s.in(time.Second)+`"`)
	_, solved := d.solve("ann")
	d.admit("ann", `"challenge": `+solved).want(t)
	d.lineUp("ann")
	ids := map[string]string{"sales": "drop", "holds": d.hold("ann").ID, "webhooks": s.queued("")[0].ID}
	tokens := map[string]string{"": "", "wrong": "wrong", "ingest": "ingest", "read": "read", "checkout": "checkout", "shopper": s.shopper("ann"), "pass": d.passes["ann"], "admin": "admin"}
	manual, rules := projectFile(t, "docs/sales-api.md"), s.ok("GET "+d.path+"/rules", "")
	for _, c := range saleCalls {
		contains(t, manual, "`"+c.route+"`")
		method, path, _ := strings.Cut(c.route, " ")
		if strings.HasSuffix(path, "/purchases") {
			s.backUp()()
		}
		operation := document.Paths.Find(path).GetOperation(method)
		request, text := strings.Replace(c.route, "{id}", ids[strings.Split(path, "/")[2]], 1), strings.Replace(c.body, "RULES", rules, 1)
		if text != "" {
			must(t, operation.RequestBody.Value.Content["application/json"].Schema.Value.VisitJSON(decode[any](t, text)))
		}
		for name, token := range tokens {
			if c.token != "" && name != c.token && (name != "admin" || c.token == "shopper" || c.token == "pass") {
				want := http.StatusUnauthorized
				if scopes := []string{"ingest", "read", "checkout", "admin"}; slices.Contains(scopes, name) && slices.Contains(scopes, c.token) {
					want = http.StatusForbidden
				}
				if status := s.call(token, request, text).status; status != want {
					t.Errorf("%s answers %d to the token %q, want %d", c.route, status, name, want)
				}
			}
		}
		must(t, s.webhooks.Flush(t.Context()))
		if content := operation.Responses.Value("200").Value.Content["application/json"]; content != nil {
			must(t, content.Schema.Value.VisitJSON(decode[any](t, s.call(tokens[c.token], request, text).want(t))))
		}
	}
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(projectFile(t, "internal/base/refusal/refusal.go"), -1) {
		contains(t, manual, "`"+match[1]+"`")
	}
	for rule := range decode[map[string]any](t, rules) {
		contains(t, projectFile(t, "docs/sales.md"), "`"+rule+"`")
	}
}
