package rule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

const leastRules = `{"items": [{"sku": "a", "stock": 1}], "opens_at": "2027-01-15T13:00:00+01:00"`

func TestTheDefaults(t *testing.T) {
	rules, err := Parse([]byte(leastRules + `, "ip_limit": null}`))
	testenv.Must(t, err)
	text, err := rules.Encode()
	testenv.Must(t, err)
	testenv.Contains(t, string(text), `"product_id":"a"`,
		`"opens_at":"2027-01-15T12:00:00Z","registration_opens_at":"2027-01-15T11:50:00Z","closes_at":null`,
		`"order":"lottery","rate":200,"hold":"5m","claim":"1m","per_buyer":1,"mail_claim":"30m"`,
		`"all_or_nothing":false,"waiting_list":false,"beacon":"","sign_in":"","min_account_age":"30d"`, `"challenge":"altcha"`, `"ip_limit":3`,
		`"feed_rankings":true`)
	rules, err = Parse([]byte(leastRules + `, "checkout_url": "https://shop.example"}`))
	testenv.Must(t, err)
	testenv.Same(t, *rules.FeedRankings, false)
}

func TestSpans(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0s", "0s": "0s", "0d": "0s", "90s": "1m30s", "1500ms": "1.5s", "2w": "14d", "1d12h": "36h", "1.5h": "90m",
		"": "", "5": "", "-5m": "", "1.5d": "", "5M": "", "0.5ms": "", "1h30": "", "5 m": "", "999w9999d2562047h": "",
	} {
		var span Span
		if err := span.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && span.String() != want {
			t.Errorf("%q is read as %v (%v), want %q", text, span, err, want)
		}
	}
}

func TestABadRuleIsNamed(t *testing.T) {
	for rest, want := range map[string]string{
		`"per_byer": 2`: `no rule "per_byer"; there are name, items`, `"rate": 0`: "rate must be from 1",
		`"rate": 1.5`: "rate takes a whole number",
		`"hold": 300`: "hold takes a span", `"hold": "0s"`: "hold must be from 1s to 7d", `"order": "random"`: "lottery, fifo",
		`"rate": 1, "rate": 2`:                "twice",
		`"closes_at": "2027-01-15T11:00:00Z"`: "after opens_at", `"closes_at": "2027-01-16 12:00"`: "a zone",
		`"login_url": "javascript:alert(1)"`: "login_url takes a URL",
		`"currency": "$"`:                    "three letters", `"invited": [""]`: "invited takes", `"invited": []`: "invited is empty",
		`"chekout_url": null`: "no rule", `"name": "a\nb"`: "one line", `"closes_at": "9999-01-01T00:00:00Z"`: "2199",
	} {
		_, err := Parse([]byte(leastRules + ", " + rest + "}"))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
	for items, want := range map[string]string{
		``: "1 to 200 items", `{"sku": "a"}`: "items[0].stock must be from 1", `{"sku": "a\tb", "stock": 1}`: "items[0].sku",
		`7`: "items[0] is not a JSON object",
		`{"sku": "a", "stock": 1}, {"sku": "a", "stock": 1}`: "as an earlier",
		`{"sku": "a", "stock": 1, "price": "1,50"}`:          "items[0].price takes", `{"sku": "a", "qty": 1}`: `"items[0].qty"`,
	} {
		_, err := Parse([]byte(`{"opens_at": "2027-01-15T12:00:00Z", "items": [` + items + `]}`))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
	_, err := Parse([]byte(`{"items": [{"sku": "a", "stock": 1}]}`))
	testenv.Contains(t, fmt.Sprint(err), "opens_at is missing")
}

// A server reads its stored rules with Parse, so whatever it has taken it must take again.
func FuzzRulesComeBackAsTheyWereStored(f *testing.F) {
	f.Add(leastRules + "}")
	f.Add(strings.Replace(leastRules, `1}`, `1, "price": 1.50}`,
		1) + `, "hold": "1.005s", "claim": "0", "invited": ["b", "a", "b"], "closes_at": "2028-01-01T00:00:00.1234Z"}`)
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := Parse([]byte(text))
		if err != nil {
			return
		}
		stored, err := rules.Encode()
		testenv.Must(t, err)
		again, err := Parse(stored)
		testenv.Must(t, err)
		testenv.Same(t, again.Differences(rules).All(), nil)
	})
}
