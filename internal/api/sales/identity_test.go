package sales_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// The fake answers as Cloudflare does for its test secrets: the same for any token, and without the widget's cdata.
func TestTurnstilesTestKeys(t *testing.T) {
	cloudflare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		verdict := map[byte]string{
			'2': `"success": false, "error-codes": ["invalid-input-response"]`,
			'3': `"success": false, "error-codes": ["timeout-or-duplicate"]`,
		}[r.PostFormValue("secret")[0]]
		if verdict == "" {
			verdict = `"success": true, "error-codes": [], "hostname": "example.com"`
		}
		fmt.Fprintf(w, `{%s, "metadata": {"result_with_testing_key": true}}`, verdict)
	}))
	defer cloudflare.Close()
	for secret, want := range map[string]int{
		"1x0000000000000000000000000000000AA": http.StatusOK,
		"2x0000000000000000000000000000000AA": http.StatusForbidden,
		"3x0000000000000000000000000000000AA": http.StatusForbidden,
		"0x4-a-real-one-that-needs-its-cdata": http.StatusForbidden,
	} {
		t.Run(secret, func(t *testing.T) {
			s := apitest.SaleShop(t, fmt.Sprintf("turnstile: {site_key: 1x00000000000000000000AA, secret: %s, url: %s}", secret, cloudflare.URL))
			d := s.Sale("drop", 1, `"challenge": "turnstile"`)
			testenv.Same(t, d.Admit("ann", `"challenge": "XXXX.DUMMY.TOKEN.XXXX"`).Status, want)
			testenv.Same(t, strings.Contains(s.Logs.String(), "lets every bot pass"), want == http.StatusOK)
		})
	}
}

func TestTheIssuerAndAudienceOfShopperTokensCanBeSet(t *testing.T) {
	const issuer, audience = "https://login.shop.example/", "storefront"
	s := apitest.NewShop(t, apitest.PlainDay, fmt.Sprintf("shop: {secret: the-shops-secret, issuer: %s, audience: %s}", issuer, audience))
	d := s.Sale("drop", 1, "")
	admit := func(claims ...any) apitest.Answer {
		return s.Call(s.Shopper("ann", claims...), "POST "+d.Path+"/passes", apitest.ShopperBody("ann", ""))
	}
	for name, claims := range map[string][]any{
		"the usual audience": {"iss", issuer},
		"no issuer":          {"aud", audience},
		"another issuer":     {"aud", audience, "iss", "https://login.other.example/"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Contains(t, admit(claims...).Refused(t, 401, "invalid_token").Detail, `"storefront" as its aud`, issuer)
		})
	}
	admit("aud", []string{"account", audience}, "iss", issuer).Want(t)
}

func TestTheLogAndAMetricSayWhenShoppersShareAProxysAddress(t *testing.T) {
	own := func(i int) string { return fmt.Sprint("198.51.100.", i) }
	for _, c := range []struct {
		name, config string
		forwardedFor func(int) string
		// want has the passes that five shoppers get, and the requests counted as untrusted and as no_forwarded_for.
		want, logged string
	}{
		{"an untrusted proxy", "", own, "3 5 0", `add it to trusted_proxies and send SIGHUP" address=127.0.0.1`},
		{"an untrusted CDN", "trusted_proxies: 127.0.0.1", func(i int) string { return own(i) + ", 203.0.113.9" }, "3 5 0", "address=public"},
		{"a proxy without the header", "trusted_proxies: 127.0.0.1", func(int) string { return "" }, "3 0 2", "sends no X-Forwarded-For"},
		{"a trusted proxy", "trusted_proxies: 127.0.0.1", own, "5 0 0", ""},
		{"a classroom", "trusted_proxies: 127.0.0.1", func(int) string { return own(1) }, "3 0 0", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := apitest.SaleShop(t, c.config)
			d := s.Sale("drop", 1, `"ip_limit": 3`)
			for i := range 5 {
				d.Admit(fmt.Sprint("shopper", i), "", "X-Forwarded-For", c.forwardedFor(i))
			}
			const metric = "sale_proxied_requests_total"
			testenv.Same(t, fmt.Sprint(len(d.Passes), s.Metric(metric+`{cause="untrusted"}`), s.Metric(metric+`{cause="no_forwarded_for"}`)),
				c.want)
			logs := s.Logs.String()
			testenv.Contains(t, logs, c.logged)
			testenv.Same(t, strings.Count(logs, "share one ip_limit")+strings.Count(logs, "used up the ip_limit"), min(len(c.logged), 1))
			testenv.Same(t, strings.Contains(logs, "198.51.100.") || strings.Contains(logs, "203.0.113."), false)
		})
	}
}
