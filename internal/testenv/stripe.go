package testenv

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/stripe/stripe-go/v85"
)

// The key that Stripe takes, and the secret that it signs with.
const (
	StripeKey    = "sk_test_123"
	StripeSecret = "whsec_test"
)

// Stripe is a fake of the calls that Brisk makes, with the states of checkouts and payments.
// It sends no webhook by itself.
type Stripe struct {
	*httptest.Server
	// Now is its clock, and OnRequest, if not nil, sees each request first.
	Now       func() time.Time
	OnRequest func(*http.Request, []byte)

	mutex     sync.Mutex
	checkouts []*StripeCheckout
	// trials are the checkouts that name no hold.
	trials  []*StripeCheckout
	account StripeAccount
	faults  map[string][]StripeFault
	keys    map[string]bool
	t       testing.TB
}

// StripeCheckout is a checkout and its payment.
type StripeCheckout struct {
	ID   string
	Form url.Values
	// Status is the checkout's, and Payment the payment's, with refunded as one more.
	Status, Payment string
	Captures        int
	created         int64
}

// StripeFault is what goes wrong with one call. With IsDone it has its effect all the same.
// Then, if not nil, runs before the answer.
type StripeFault struct {
	Status int
	IsDone bool
	Then   func()
}

// NewStripe starts one.
func NewStripe(t testing.TB) *Stripe {
	s := &Stripe{Now: time.Now, faults: map[string][]StripeFault{}, keys: map[string]bool{}, t: t}
	mux := http.NewServeMux()
	for pattern, name := range map[string]string{
		"POST /v1/checkout/sessions":             "create",
		"GET /v1/checkout/sessions":              "list",
		"GET /v1/checkout/sessions/{id}":         "read",
		"POST /v1/checkout/sessions/{id}/expire": "expire",
		"POST /v1/payment_intents/{id}/capture":  "capture",
		"POST /v1/payment_intents/{id}/cancel":   "cancel",
		"POST /v1/refunds":                       "refund",
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.answer(name, w, r) })
	}
	mux.HandleFunc("GET /pay/{id}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `<!doctype html><form method="post"><button>Pay</button></form>`)
	})
	mux.HandleFunc("POST /pay/{id}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.Pay(r.PathValue("id"), "requires_capture"), http.StatusSeeOther)
	})
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

// Config returns Brisk's settings for it.
func (s *Stripe) Config() string {
	return fmt.Sprintf("stripe: {secret_key: %s, webhook_secret: %s, url: '%s', rate: 1000}", StripeKey, StripeSecret,
		s.URL)
}

// Fail sets the faults of a call's next uses: create, list, read, expire, capture, cancel or refund.
func (s *Stripe) Fail(call string, faults ...StripeFault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.faults[call] = faults
}

// Checkouts returns them as they are, oldest first.
func (s *Stripe) Checkouts() (all []StripeCheckout) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.checkouts {
		all = append(all, *c)
	}
	return all
}

// Trials returns the checkouts that were made only to try the settings.
func (s *Stripe) Trials() (all []StripeCheckout) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.trials {
		all = append(all, *c)
	}
	return all
}

// find takes the id of a checkout or of its payment. It returns nil for an unknown one.
func (s *Stripe) find(id string) *StripeCheckout {
	for _, c := range slices.Concat(s.checkouts, s.trials) {
		if c.ID == strings.Replace(id, "pi_", "cs_", 1) {
			return c
		}
	}
	return nil
}

// Pay gives a checkout's payment a status, unless it has expired, and returns where the shopper goes next.
func (s *Stripe) Pay(id, payment string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := s.find(id)
	if c.Status == "expired" {
		return ""
	}
	c.Payment = payment
	if payment != "requires_payment_method" {
		c.Status = "complete"
	}
	return strings.Replace(c.Form.Get("success_url"), "{CHECKOUT_SESSION_ID}", id, 1)
}

// Webhook returns an event about a checkout or its charge, and its signature.
func (s *Stripe) Webhook(kind, id string) (body, signature string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	object := s.find(id).object(s.URL, false)
	if kind == "charge.refunded" {
		object["id"], object["refunded"] = "ch_1", true
	}
	text, _ := json.Marshal(map[string]any{
		"type":        kind,
		"api_version": "2020-08-27",
		"data":        map[string]any{"object": object},
	}) // it has only text and numbers
	return string(text), stripe.GenerateTestSignedPayload(
		&stripe.UnsignedPayload{Payload: text, Secret: StripeSecret}).Header
}

func (c *StripeCheckout) intent() map[string]any {
	return map[string]any{
		"id":            strings.Replace(c.ID, "cs_", "pi_", 1),
		"status":        strings.Replace(c.Payment, "refunded", "succeeded", 1),
		"latest_charge": map[string]any{"refunded": c.Payment == "refunded"},
	}
}

func (c *StripeCheckout) object(root string, isExpanded bool) map[string]any {
	object := map[string]any{
		"id":         c.ID,
		"status":     c.Status,
		"url":        root + "/pay/" + c.ID,
		"created":    c.created,
		"expires_at": json.Number(c.Form.Get("expires_at")),
		"metadata":   map[string]string{"brisk_hold": c.Form.Get("metadata[brisk_hold]")},
	}
	if c.Payment != "" && isExpanded {
		object["payment_intent"] = c.intent()
	} else if c.Payment != "" {
		object["payment_intent"] = c.intent()["id"]
	}
	return object
}

func (s *Stripe) answer(call string, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.ParseForm() != nil {
		s.t.Errorf("%s has a faulty form", call)
	}
	if s.OnRequest != nil {
		s.OnRequest(r, body)
	}
	s.mutex.Lock()
	// Stripe would replay the first answer, even a failure.
	if key := r.Header.Get("Idempotency-Key"); r.Method == http.MethodPost {
		if key == "" || s.keys[key] {
			s.t.Errorf("%s has no idempotency key of its own", call)
		}
		s.keys[key] = true
	}
	var fault StripeFault
	if faults := s.faults[call]; len(faults) > 0 {
		fault = faults[0]
		s.faults[call] = faults[1:]
	}
	var reply any
	refused := s.account.refuse(call, r, s.Now())
	if refused == nil && (fault.Status == 0 || fault.IsDone) {
		var code string
		reply, code = s.carryOut(call, r)
		refused = stripeRefusalOf(code)
	}
	if fault.Status != 0 {
		refused = &stripeRefusal{status: fault.Status, Code: "fault"}
	}
	s.mutex.Unlock()
	if fault.Then != nil {
		fault.Then()
	}
	if refused != nil {
		w.WriteHeader(refused.status)
		refused.Type = "invalid_request_error"
		reply = map[string]any{"error": refused}
	}
	_ = json.NewEncoder(w).Encode(reply) // Brisk may have been killed
}

func (s *Stripe) carryOut(call string, r *http.Request) (reply any, code string) {
	isExpanded := r.Form.Get("expand[0]") == "payment_intent.latest_charge"
	switch call {
	case "create":
		all := &s.checkouts
		prefix := "cs_"
		if !r.Form.Has("client_reference_id") {
			all = &s.trials
			prefix = "cs_trial_"
		}
		made := &StripeCheckout{ID: fmt.Sprint(prefix, len(*all)+1), Form: r.Form, Status: "open", created: s.Now().Unix()}
		*all = append(*all, made)
		return made.object(s.URL, false), ""
	case "list":
		return s.list(r.Form), ""
	}
	switch c := s.find(r.PathValue("id") + r.Form.Get("payment_intent")); {
	case c == nil:
		return nil, "resource_missing"
	case call == "read":
		return c.object(s.URL, isExpanded), ""
	case call == "expire" && c.Status == "open":
		c.Status = "expired"
		return c.object(s.URL, isExpanded), ""
	case call == "capture" && c.Payment == "requires_capture":
		c.Payment = "succeeded"
		c.Captures++
		return c.intent(), ""
	case call == "cancel" && c.Payment == "requires_capture":
		c.Payment = "canceled"
		return c.intent(), ""
	case call == "refund" && c.Payment == "succeeded":
		c.Payment = "refunded"
		return map[string]string{"id": "re_1"}, ""
	case call == "refund" && c.Payment == "refunded":
		return nil, "charge_already_refunded"
	}
	return nil, "payment_intent_unexpected_state"
}

// list has short pages, so that Brisk must turn them.
func (s *Stripe) list(query url.Values) any {
	since, _ := strconv.ParseInt(query.Get("created[gte]"), 10, 64)
	page := []any{}
	hasBegun := !query.Has("starting_after")
	for _, c := range slices.Backward(s.checkouts) {
		if hasBegun && c.Status == query.Get("status") && c.created >= since {
			page = append(page, c.object(s.URL, false))
		}
		hasBegun = hasBegun || c.ID == query.Get("starting_after")
	}
	return map[string]any{"object": "list", "data": page[:min(len(page), 2)], "has_more": len(page) > 2}
}
