//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/testenv"
)

// doctor examines a running server, with its own config, and returns the exit status and the findings.
func (p *process) doctor() string {
	var output strings.Builder
	args := []string{"doctor", "--config", p.command.Dir + "/brisk.yaml", "--server", p.url, "--token", adminToken}
	status := cli.Run(args, nil, &output, &output)
	return fmt.Sprintf("exit %d\n%s", status, &output)
}

func TestDoctorNamesAnUntrustedProxy(t *testing.T) {
	server := serveIn(t, t.TempDir(), "public_url: https://brisk.shop.example")
	contains(t, server.doctor(), "exit 0", "there is a proxy in front, but trusted_proxies is empty", "has seen no shopper behind a proxy")

	server.cli("sale", "create", "drop", "--item", "a:9", "--opens-at", "now", "--challenge", "none")
	request, err := http.NewRequest(http.MethodPost, server.url+"/v1/sales/drop/passes", strings.NewReader(`{"device": "phone"}`))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+server.invitation("drop", "ann"))
	request.Header.Set("X-Forwarded-For", "198.51.100.7")
	response, err := server.web.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	contains(t, server.doctor(), "exit 0", "X-Forwarded-For from an address that is not in trusted_proxies", "requests so far: 1")
	eventually(t, "the log names the proxy", func() bool { return strings.Contains(server.stderr.String(), `"address":"127.0.0.1"`) })
}

func TestDoctorTriesTheKeyAndEachSaleAtStripe(t *testing.T) {
	stripe, folder := testenv.NewStripe(t), t.TempDir()
	server := serveIn(t, folder, stripe.Config())
	server.cli("sale", "create", "drop", "--item", "a:9:9.90", "--opens-at", "+1h", "--payment", "stripe", "--tax", "true", "--tax-behavior",
		"inclusive")
	contains(t, server.doctor(), "exit 0", "the key may write", "sale drop: Stripe makes")

	stripe.SetAccount(testenv.StripeAccount{LacksTax: true})
	contains(t, server.doctor(), "exit 1", "sale drop: a checkout", "stripe_tax_inactive")

	write(t, folder+"/brisk.yaml", strings.Replace(stripe.Config(), testenv.StripeKey, "sk_test_wrong", 1))
	contains(t, server.doctor(), "exit 1", "Stripe does not know stripe.secret_key")
	for _, trial := range stripe.Trials() {
		testenv.Same(t, trial.Status+" "+trial.Form.Get("line_items[0][price_data][tax_behavior]"), "expired inclusive")
	}
}
