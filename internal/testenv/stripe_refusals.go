package testenv

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// StripeAccount is how the fake's account and key are set up. The zero value has a key that may do everything, and
// Stripe Tax without a default tax behavior.
type StripeAccount struct {
	// Denied lists the calls that the key may not make.
	Denied                  []string
	HasTaxDefault, LacksTax bool
}

// SetAccount takes effect for the next call.
func (s *Stripe) SetAccount(account StripeAccount) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.account = account
}

type stripeRefusal struct {
	status  int
	Type    string `json:"type"`
	Code    string `json:"code,omitempty"`
	Param   string `json:"param,omitempty"`
	Message string `json:"message,omitempty"`
}

// stripeRefusalOf returns nil for no code.
func stripeRefusalOf(code string) *stripeRefusal {
	switch code {
	case "":
		return nil
	case "resource_missing":
		return &stripeRefusal{status: http.StatusNotFound, Code: code}
	}
	return &stripeRefusal{status: http.StatusBadRequest, Code: code}
}

// The limits are those in the comments of stripe-go. The least amount is that of USD, which the fake takes for all.
const leastStripeAmount, mostStripeAmount = 50, 99_999_999

var unsupportedByStripe = strings.Fields("AS CX CC CU HM IR KP MH FM NF MP PW SY UM VI")

// refuse returns nil for a call that the key may make, with parameters that Stripe takes.
func (a *StripeAccount) refuse(call string, r *http.Request, now time.Time) *stripeRefusal {
	switch key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case key != StripeKey:
		return &stripeRefusal{status: http.StatusUnauthorized, Message: "The key is invalid: " + key}
	case slices.Contains(a.Denied, call):
		return &stripeRefusal{status: http.StatusForbidden, Message: "The key lacks a permission: " + key}
	case call == "create":
		return a.refuseCheckout(r.Form, now)
	}
	return nil
}

func (a *StripeAccount) refuseCheckout(form url.Values, now time.Time) *stripeRefusal {
	invalid := func(code, param, message string) *stripeRefusal {
		return &stripeRefusal{status: http.StatusBadRequest, Code: code, Param: param, Message: message}
	}
	number := func(name string) int64 {
		value, _ := strconv.ParseInt(form.Get(name), 10, 64) // 0 is refused too
		return value
	}
	for i := 0; ; i++ {
		param := fmt.Sprintf("shipping_address_collection[allowed_countries][%d]", i)
		if !form.Has(param) {
			break
		}
		if slices.Contains(unsupportedByStripe, form.Get(param)) {
			return invalid("", param, "The country must be one of AC, AD, AE, and so on")
		}
	}
	const behavior = "line_items[0][price_data][tax_behavior]"
	total := number("line_items[0][price_data][unit_amount]") * number("line_items[0][quantity]")
	lifetime := time.Unix(number("expires_at"), 0).Sub(now.Truncate(time.Second))
	hasTax := form.Get("automatic_tax[enabled]") == "true"
	switch {
	case lifetime < 30*time.Minute || lifetime > 24*time.Hour:
		return invalid("parameter_invalid_integer", "expires_at", "")
	case total < leastStripeAmount:
		return invalid("amount_too_small", "", "The total must be at least $0.50")
	case total > mostStripeAmount:
		return invalid("amount_too_large", "", "The total must be no more than $999,999.99")
	case hasTax && a.LacksTax:
		return invalid("stripe_tax_inactive", "", "Stripe Tax is not active on the account")
	case hasTax && !a.HasTaxDefault && !form.Has(behavior):
		return invalid("", behavior, "Automatic tax needs a tax behavior")
	}
	return nil
}
