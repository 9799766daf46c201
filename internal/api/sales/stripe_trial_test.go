package sales_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestWhatStripeWouldRefuseAWinnerIsRefusedWhenTheSaleIsMade(t *testing.T) {
	d := newPaidDrop(t, 1, "", "")
	d.Path = "/v1/sales/new"
	priced := func(price string) string {
		return `"items": [{"sku": "a", "stock": 9, "price": "20"}, {"sku": "b", "stock": 9, "price": "` + price + `"}]`
	}
	for _, c := range []struct {
		name, rules string
		account     testenv.StripeAccount
		want        string
	}{
		{name: "a low price", rules: priced("0.30") + `, "per_buyer": 2`, want: `1 × "b" cannot be made: Stripe answers 400 amount_too_small`},
		{name: "a high price", rules: priced("1000000"), want: "amount_too_large"},
		{name: "a high total", rules: priced("400000") + `, "per_buyer": 3`, want: `3 × "b"`},
		{name: "a country", rules: `"shipping_countries": ["US", "CU", "CA"]`, want: "no addresses in CU"},
		{name: "no Stripe Tax", rules: `"tax": true`, account: testenv.StripeAccount{LacksTax: true}, want: "stripe_tax_inactive"},
		{name: "no checkouts", account: testenv.StripeAccount{Denied: []string{"create"}}, want: "may not write Checkout Sessions"},
		{name: "no captures", account: testenv.StripeAccount{Denied: []string{"capture", "cancel"}}, want: "may not write Payment Intents"},
		{name: "no refunds", account: testenv.StripeAccount{Denied: []string{"refund"}}, want: "may not write Charges and Refunds"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d.stripe.SetAccount(c.account)
			detail := d.Put(c.rules).Refused(t, 422, "invalid_rules").Detail
			testenv.Contains(t, detail, c.want)
			testenv.Same(t, strings.Contains(detail, testenv.StripeKey), false)
			d.Call("", "GET "+d.Path, "").Refused(t, 404, "unknown_sale")
		})
	}
	for _, trial := range d.stripe.Trials() {
		testenv.Same(t, trial.Status, "expired")
	}

	d.Start(apitest.PlainDay, strings.Replace(d.stripe.Config(), testenv.StripeKey, "sk_test_wrong", 1))
	detail := d.Put("").Refused(t, 422, "invalid_rules").Detail
	testenv.Contains(t, detail, "does not know stripe.secret_key")
	testenv.Same(t, strings.Contains(detail+d.Logs.String(), "sk_test_wrong"), false)
}

func TestWhileStripeIsDownOnlyChangesToCheckoutsMustWait(t *testing.T) {
	d := newPaidDrop(t, 1, "ann", `"shipping_countries": ["US"]`)
	testenv.Contains(t, d.Put(`"shipping_countries": ["KP"]`).Refused(t, 422, "invalid_rules").Detail, "KP")
	d.stripe.Fail("create", fault{Status: 500})
	d.Put(`"shipping_countries": ["CA"]`).Refused(t, 503, "unavailable")
	d.stripe.Close()
	testenv.Contains(t, d.Put(`"shipping_countries": ["CA"]`).Refused(t, 503, "unavailable").Detail, "no answer from Stripe")
	d.Put(`"rate": 7`).Want(t)
	testenv.Contains(t, d.OK("GET "+d.Path+"/rules", ""), `"rate":7`, `"shipping_countries":["US"]`)
}

func TestAPriceGetsATaxBehaviorUnlessTheAccountHasADefault(t *testing.T) {
	d := newPaidDrop(t, 1, "", "")
	for i, c := range []struct {
		name, rules string
		hasDefault  bool
		want        string
	}{
		{"the account's", `"tax": true`, true, ""},
		{"the rule's", `"tax": true, "tax_behavior": "inclusive"`, true, "inclusive"},
		{"dollars", `"tax": true`, false, "exclusive"},
		{"euros", `"tax": true, "currency": "EUR"`, false, "inclusive"},
		{"no tax", `"tax": false`, false, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			d.stripe.SetAccount(testenv.StripeAccount{HasTaxDefault: c.hasDefault})
			taxed := &paidDrop{d.Sale(fmt.Sprint("taxed", i), 1, `"payment": "stripe", `+c.rules), d.stripe}
			taxed.LineUp("ann")
			taxed.open("ann")
			testenv.Same(t, d.stripe.Checkouts()[i].Form.Get("line_items[0][price_data][tax_behavior]"), c.want)
		})
	}
	testenv.Contains(t, d.Put(`"tax_behavior": "added"`).Refused(t, 422, "invalid_rules").Detail, "inclusive or exclusive")
}
