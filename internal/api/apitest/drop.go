package apitest

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
)

const ShopSecret = "shop: {secret: the-shops-secret}"

func SaleShop(t *testing.T, others ...string) *Shop {
	return NewShop(t, PlainDay, append(others, ShopSecret)...)
}

// Wait moves the clock in steps that do not look like downtime.
func (s *Shop) Wait(span time.Duration) {
	for ; span > 0; span -= time.Second {
		s.Advance(min(span, time.Second))
		s.Sales.Step(s.T.Context())
	}
}

func (s *Shop) In(span time.Duration) string { return s.Now().Add(span).Format(time.RFC3339Nano) }

// Drop is one sale, and the passes that its shoppers have.
type Drop struct {
	*Shop
	ID, Path string
	Rules    map[string]any
	Passes   map[string]string
}

// Sale makes one that is open, first come first served and unguarded, but for the JSON fields in rules.
func (s *Shop) Sale(id string, stock int, rules string) *Drop {
	s.T.Helper()
	d := &Drop{Shop: s, ID: id, Path: "/v1/sales/" + id, Passes: map[string]string{}, Rules: map[string]any{
		"items":     []any{map[string]any{"sku": "a", "stock": stock, "price": "9.90"}},
		"opens_at":  s.In(0),
		"order":     "fifo",
		"challenge": "none",
		"ip_limit":  0,
		"hold":      "20s",
		"claim":     "0s",
	}}
	d.Rules = d.With(rules)
	d.Put("").Want(s.T)
	return d
}

func (d *Drop) With(rules string) map[string]any {
	all := maps.Clone(d.Rules)
	maps.Copy(all, testenv.Decode[map[string]any](d.T, "{"+rules+"}"))
	return all
}

func (d *Drop) Put(rules string) Answer {
	text, err := json.Marshal(d.With(rules))
	testenv.Must(d.T, err)
	return d.Call("admin", "PUT "+d.Path+"?replace=true", string(text))
}

// Want returns the body of an answer that must be a success.
func (a Answer) Want(t *testing.T) string {
	t.Helper()
	if a.Status != http.StatusOK {
		t.Fatalf("got %d: %s", a.Status, a.Body)
	}
	return a.Body
}

// Claims are an old account's, with changes as names and values in turn. A nil value drops its claim.
func (s *Shop) Claims(user string, changes ...any) jwt.MapClaims {
	claims := jwt.MapClaims{
		"sub":                user,
		"aud":                "brisk",
		"exp":                s.Now().Add(time.Hour).Unix(),
		"account_created_at": s.Now().Add(-400 * Day).Unix(),
	}
	for i := 0; i < len(changes); i += 2 {
		claims[changes[i].(string)] = changes[i+1]
		if changes[i+1] == nil {
			delete(claims, changes[i].(string))
		}
	}
	return claims
}

func (s *Shop) Shopper(user string, changes ...any) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256,
		s.Claims(user, changes...)).SignedString([]byte("the-shops-secret"))
	testenv.Must(s.T, err)
	return token
}

// ShopperBody returns a request's JSON, with the user's own device unless fields has another.
func ShopperBody(user, fields string) string {
	if strings.Contains(fields, `"device"`) {
		return "{" + fields + "}"
	}
	return strings.TrimSuffix(fmt.Sprintf(`{"device": "of %s", %s`, user, fields), ", ") + "}"
}

// Admit asks for a pass, and keeps it.
func (d *Drop) Admit(user, fields string, headers ...string) Answer {
	a := d.Call(d.Shopper(user), "POST "+d.Path+"/passes", ShopperBody(user, fields), headers...)
	if a.Status == http.StatusOK {
		d.Passes[user] = testenv.Decode[admission.Pass](d.T, a.Body).Pass
	}
	return a
}

func (d *Drop) TryEnter(user, fields string) Answer {
	d.T.Helper()
	if d.Passes[user] == "" {
		d.Admit(user, "").Want(d.T)
	}
	return d.Call(d.Passes[user], "POST "+d.Path+"/entries", ShopperBody(user, fields))
}

func (d *Drop) Enter(user, fields string) entry.Me {
	d.T.Helper()
	return testenv.Decode[entry.Me](d.T, d.TryEnter(user, fields).Want(d.T))
}

// LineUp has users enter in turn, and lets a second pass.
func (d *Drop) LineUp(users string) {
	d.T.Helper()
	for user := range strings.FieldsSeq(users) {
		d.Enter(user, "")
	}
	d.Wait(time.Second)
}

func (d *Drop) Me(user string) Answer { return d.Call(d.Passes[user], "GET "+d.Path+"/me", "") }

func (d *Drop) Leave(user string) Answer { return d.Call(d.Passes[user], "DELETE "+d.Path+"/me", "") }

func (d *Drop) Place(user string) entry.Me {
	d.T.Helper()
	return testenv.Decode[entry.Me](d.T, d.Me(user).Want(d.T))
}

// Expect checks states that are given as "user state, …".
func (d *Drop) Expect(states string) {
	d.T.Helper()
	var got []string
	for pair := range strings.SplitSeq(states, ", ") {
		user, _, _ := strings.Cut(pair, " ")
		got = append(got, user+" "+string(d.Place(user).State))
	}
	testenv.Same(d.T, strings.Join(got, ", "), states)
}

// Hold returns a user's, and does not claim it.
func (d *Drop) Hold(user string) *ledger.Reservation {
	d.T.Helper()
	for _, hold := range testenv.Decode[types.Holds](d.T, d.OK("GET "+d.Path+"/holds", "")).Holds {
		if hold.UserID == user {
			return hold
		}
	}
	d.T.Fatalf("%s has no hold", user)
	return nil
}

// Checkout always sends the same request id, so that the replies to a repeat can be compared.
func (d *Drop) Checkout(user, action, body string) Answer {
	d.T.Helper()
	return d.Call("checkout", "POST /v1/holds/"+d.Hold(user).ID+"/"+action, body, types.RequestIDHeader, "same")
}

func (d *Drop) Pay(user, payment string) Answer {
	d.T.Helper()
	return d.Checkout(user, "confirm", `{"payment_id": "`+payment+`"}`)
}

func (d *Drop) Status() live.Status {
	d.T.Helper()
	return testenv.Decode[live.Status](d.T, d.Call("", "GET "+d.Path, "").Want(d.T))
}

func (d *Drop) Audit() audit.Audit {
	d.T.Helper()
	return testenv.Decode[audit.Audit](d.T, d.OK("GET "+d.Path+"/audit", ""))
}

// Stock returns the state, and the first item as available/held/sold.
func (d *Drop) Stock() string {
	d.T.Helper()
	audit := d.Audit()
	testenv.Same(d.T, audit.Divergence, 0)
	return fmt.Sprintf("%s %d/%d/%d", d.Status().State, audit.Items[0].Available, audit.Items[0].Held,
		audit.Items[0].Sold)
}

func (s *Shop) Queued(query string) []types.Webhook {
	s.T.Helper()
	return testenv.Decode[types.Webhooks](s.T, s.OK("GET /v1/webhooks?"+query, "")).Webhooks
}

// ChallengeShop has a clock near the real one, by which ALTCHA's library also checks expiry.
func ChallengeShop(t *testing.T, others ...string) *Shop {
	s := SaleShop(t, append(others, "trusted_proxies: 127.0.0.1")...)
	s.Advance(time.Since(Noon).Truncate(time.Second) + time.Hour)
	return s
}

const EasyWork = "sales: {challenge_tries: 2}"
