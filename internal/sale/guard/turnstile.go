package guard

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
)

const maxTurnstileBytes = 2048

// Turnstile is a site's account with Cloudflare's challenge. Cloudflare sees to it that a token works once.
type Turnstile config.Turnstile

var turnstileClient = func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 256
	return &http.Client{Transport: transport, Timeout: 5 * time.Second}
}()

// passingTestSecret is the secret that Cloudflare publishes for tests, and with which it passes every token.
const passingTestSecret = "1x0000000000000000000000000000000AA"

// PassesEverybody reports whether the secret is Cloudflare's for tests that succeed.
func (t *Turnstile) PassesEverybody() bool { return t.Secret == passingTestSecret }

// Binding returns the cdata that ties a Turnstile token to a sale and an account, and tells Cloudflare of neither.
func (k *Keys) Binding(sale, account string) string { return k.binding(0, sale, account) }

func (k *Keys) binding(key int, sale, account string) string {
	sum := k.sum(key, forTurnstile, sale, []byte(account))
	return hex.EncodeToString(sum[:16])
}

// Check asks Cloudflare about a token. An error that is no refusal means that there was no verdict.
func (t *Turnstile) Check(ctx context.Context, keys *Keys, sale, account, token string, from netip.Addr) error {
	failed := refusal.New(refusal.ChallengeFailed, "the Turnstile token is missing, wrong, spent, "+
		"or made without this account's cdata; solve the challenge again")
	if token == "" || len(token) > maxTurnstileBytes {
		return failed
	}
	form := url.Values{"secret": {t.Secret}, "response": {token}, "remoteip": {from.String()}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := turnstileClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var verdict struct {
		Success *bool    `json:"success"`
		CData   string   `json:"cdata"`
		Errors  []string `json:"error-codes"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&verdict) != nil || verdict.Success == nil ||
		slices.Contains(verdict.Errors, "internal-error") {
		return fmt.Errorf("no verdict, with status %d", response.StatusCode)
	}
	if slices.Contains(verdict.Errors, "invalid-input-secret") ||
		slices.Contains(verdict.Errors, "missing-input-secret") {
		return errors.New("turnstile.secret is refused")
	}
	// The verdict for the test secret does not carry the widget's cdata.
	if *verdict.Success && t.PassesEverybody() {
		return nil
	}
	for key := range keys.keys {
		if *verdict.Success && verdict.CData == keys.binding(key, sale, account) {
			return nil
		}
	}
	return failed
}
