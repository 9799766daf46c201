package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const shopSecret = "shop: {secret: the-shops-secret}"

func saleShop(t *testing.T, others ...string) *shop {
	return newShop(t, plainDay, append(others, shopSecret)...)
}

// wait moves the clock in steps that do not look like downtime.
func (s *shop) wait(span time.Duration) {
	for ; span > 0; span -= time.Second {
		s.advance(min(span, time.Second))
		s.sales.Step(s.t.Context())
	}
}

func (s *shop) in(span time.Duration) string { return s.now().Add(span).Format(time.RFC3339Nano) }

// drop is one sale, and the passes that its shoppers have.
type drop struct {
	*shop
	id, path string
	rules    map[string]any
	passes   map[string]string
}

// sale makes one that is open, first come first served and unguarded, but for the JSON fields in rules.
func (s *shop) sale(id string, stock int, rules string) *drop {
	s.t.Helper()
	d := &drop{shop: s, id: id, path: "/v1/sales/" + id, passes: map[string]string{}, rules: map[string]any{
		"items": []any{map[string]any{"sku": "a", "stock": stock, "price": "9.90"}}, "opens_at": s.in(0), "order": "fifo", "challenge": "none", "ip_limit": 0, "hold": "20s", "claim": "0s",
	}}
	d.rules = d.with(rules)
	d.put("").want(s.t)
	return d
}

func (d *drop) with(rules string) map[string]any {
	all := maps.Clone(d.rules)
	maps.Copy(all, decode[map[string]any](d.t, "{"+rules+"}"))
	return all
}

func (d *drop) put(rules string) answer {
	text, err := json.Marshal(d.with(rules))
	must(d.t, err)
	return d.call("admin", "PUT "+d.path+"?replace=true", string(text))
}

// want returns the body of an answer that must be a success.
func (a answer) want(t *testing.T) string {
	t.Helper()
	if a.status != http.StatusOK {
		t.Fatalf("got %d: %s", a.status, a.body)
	}
	return a.body
}

// claims are an old account's, with changes as names and values in turn. A nil value drops its claim.
func (s *shop) claims(user string, changes ...any) jwt.MapClaims {
	claims := jwt.MapClaims{"sub": user, "aud": "brisk", "exp": s.now().Add(time.Hour).Unix(), "account_created_at": s.now().Add(-400 * day).Unix()}
	for i := 0; i < len(changes); i += 2 {
		if claims[changes[i].(string)] = changes[i+1]; changes[i+1] == nil {
			delete(claims, changes[i].(string))
		}
	}
	return claims
}

func (s *shop) shopper(user string, changes ...any) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, s.claims(user, changes...)).SignedString([]byte("the-shops-secret"))
	must(s.t, err)
	return token
}

// body returns a request's JSON, with the user's own device unless fields has another.
func body(user, fields string) string {
	if strings.Contains(fields, `"device"`) {
		return "{" + fields + "}"
	}
	return strings.TrimSuffix(fmt.Sprintf(`{"device": "of %s", %s`, user, fields), ", ") + "}"
}

// admit asks for a pass, and keeps it.
func (d *drop) admit(user, fields string, headers ...string) answer {
	a := d.call(d.shopper(user), "POST "+d.path+"/passes", body(user, fields), headers...)
	if a.status == http.StatusOK {
		d.passes[user] = decode[sale.Pass](d.t, a.body).Pass
	}
	return a
}

func (d *drop) tryEnter(user, fields string) answer {
	d.t.Helper()
	if d.passes[user] == "" {
		d.admit(user, "").want(d.t)
	}
	return d.call(d.passes[user], "POST "+d.path+"/entries", body(user, fields))
}

func (d *drop) enter(user, fields string) sale.Me {
	d.t.Helper()
	return decode[sale.Me](d.t, d.tryEnter(user, fields).want(d.t))
}

// lineUp has users enter in turn, and lets a second pass.
func (d *drop) lineUp(users string) {
	d.t.Helper()
	for user := range strings.FieldsSeq(users) {
		d.enter(user, "")
	}
	d.wait(time.Second)
}

func (d *drop) me(user string) answer    { return d.call(d.passes[user], "GET "+d.path+"/me", "") }
func (d *drop) leave(user string) answer { return d.call(d.passes[user], "DELETE "+d.path+"/me", "") }

func (d *drop) place(user string) sale.Me {
	d.t.Helper()
	return decode[sale.Me](d.t, d.me(user).want(d.t))
}

// expect checks states that are given as "user state, …".
func (d *drop) expect(states string) {
	d.t.Helper()
	var got []string
	for pair := range strings.SplitSeq(states, ", ") {
		user, _, _ := strings.Cut(pair, " ")
		got = append(got, user+" "+string(d.place(user).State))
	}
	same(d.t, strings.Join(got, ", "), states)
}

// hold returns a user's, and does not claim it.
func (d *drop) hold(user string) *ledger.Reservation {
	d.t.Helper()
	for _, hold := range decode[api.Holds](d.t, d.ok("GET "+d.path+"/holds", "")).Holds {
		if hold.UserID == user {
			return hold
		}
	}
	d.t.Fatalf("%s has no hold", user)
	return nil
}

func (d *drop) checkout(user, action, body string) answer {
	d.t.Helper()
	return d.call("checkout", "POST /v1/holds/"+d.hold(user).ID+"/"+action, body)
}

func (d *drop) pay(user, payment string) answer {
	d.t.Helper()
	return d.checkout(user, "confirm", `{"payment_id": "`+payment+`"}`)
}

func (d *drop) status() sale.Status {
	d.t.Helper()
	return decode[sale.Status](d.t, d.call("", "GET "+d.path, "").want(d.t))
}

func (d *drop) audit() sale.Audit {
	d.t.Helper()
	return decode[sale.Audit](d.t, d.ok("GET "+d.path+"/audit", ""))
}

// books returns the state, and the first item as available/held/sold.
func (d *drop) books() string {
	d.t.Helper()
	audit := d.audit()
	same(d.t, audit.Divergence, 0)
	return fmt.Sprintf("%s %d/%d/%d", d.status().State, audit.Items[0].Available, audit.Items[0].Held, audit.Items[0].Sold)
}

func (s *shop) queued(query string) []api.Webhook {
	s.t.Helper()
	return decode[api.Webhooks](s.t, s.ok("GET /v1/webhooks?"+query, "")).Webhooks
}
