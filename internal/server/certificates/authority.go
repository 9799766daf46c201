package certificates

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"golang.org/x/crypto/acme"

	"github.com/brisk/brisk/internal/base/login"
)

const (
	callTimeout = 30 * time.Second
	// maxReplyBytes is far more than any chain of certificates takes.
	maxReplyBytes = 1 << 20
	maxRetries    = 5
)

// authority is an http.RoundTripper that notes why the authority has refused.
type authority struct {
	running   context.Context
	transport *http.Transport

	mutex sync.Mutex
	// failures has the last one of each name. That of a call, which may have been for any name, is under "".
	failures map[string]error
}

// problem is the authority's reason for a refusal.
type problem struct {
	Type   string `json:"type"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

func (p *problem) kind() string { return strings.TrimPrefix(p.Type, "urn:ietf:params:acme:error:") }

func newAuthority(ctx context.Context, caFile string) (*authority, error) {
	a := &authority{running: ctx, transport: http.DefaultTransport.(*http.Transport).Clone(), failures: map[string]error{}}
	var err error
	a.transport.TLSClientConfig, err = login.TLS("acme", caFile, "", "")
	return a, err
}

func (a *authority) client(directoryURL string) *acme.Client {
	return &acme.Client{
		DirectoryURL: directoryURL,
		UserAgent:    "brisk",
		HTTPClient:   &http.Client{Transport: a, Timeout: callTimeout},
		RetryBackoff: retryPause,
	}
}

// retryPause returns 0 for no further try. A rate limit lasts for hours, so it is reported and not waited for.
func retryPause(tries int, _ *http.Request, response *http.Response) time.Duration {
	if tries > maxRetries || response != nil && response.StatusCode == http.StatusTooManyRequests {
		return 0
	}
	return 100 * time.Millisecond << tries
}

func (a *authority) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := a.running.Err(); err != nil {
		return nil, err
	}
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		a.note("", err)
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		a.note("", err)
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	a.readReply(response.StatusCode, body)
	return response, nil
}

// readReply notes a refused call, or the failed challenge of an authorization (RFC 8555, 6.7 and 7.1.4).
func (a *authority) readReply(status int, body []byte) {
	var reply struct {
		problem
		Identifier struct{ Value string }
		Challenges []struct{ Error *problem }
	}
	// A chain of certificates, or a proxy's page, has none of these.
	_ = json.Unmarshal(body, &reply)
	// The client answers a stale nonce by trying again.
	if status >= http.StatusBadRequest && reply.Type != "" && reply.kind() != "badNonce" {
		a.note("", &reply.problem)
	}
	for _, challenge := range reply.Challenges {
		if challenge.Error != nil {
			a.note(reply.Identifier.Value, challenge.Error)
		}
	}
}

func (a *authority) note(name string, failure error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.failures[name] = failure
}

// forget keeps an old failure from being given as the reason of a new one.
func (a *authority) forget(name string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	delete(a.failures, name)
	delete(a.failures, "")
}

// lastFailure prefers a name's own, since that is what has led to a rate limit. It returns nil if none is known.
func (a *authority) lastFailure(name string) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if own := a.failures[name]; own != nil {
		return own
	}
	return a.failures[""]
}

// explain says what a shop's owner can do about a failure.
func explain(name string, failure error) string {
	refusal, isRefusal := errors.AsType[*problem](failure)
	if !isRefusal {
		return fmt.Sprintf("the certificate authority cannot be reached; "+
			"check this machine's connection to the internet, and acme.url (%v)", failure)
	}
	advice := "the certificate authority has refused NAME"
	switch refusal.kind() {
	case "dns":
		advice = "NAME is not in the DNS; where you manage the domain, add an A record with this machine's public address"
	case "connection":
		advice = "the certificate authority cannot reach NAME; check that its A and AAAA records in the DNS have this " +
			"machine's public address, and that the firewall lets ports 80 and 443 in"
	case "unauthorized", "tls", "incorrectResponse":
		advice = "another server answers for NAME; check that its A and AAAA records in the DNS have this machine's " +
			"public address, and that no proxy or CDN is in front"
	case "caa":
		advice = "a CAA record in the DNS forbids this authority to certify NAME; add one that allows it"
	case "rateLimited":
		advice = "the certificate authority's rate limit is used up; Brisk keeps trying, and starting it again does " +
			"not help. Keep the data folder between starts, since it has the certificate"
	case "rejectedIdentifier":
		advice = "the certificate authority does not certify NAME; use a public name of your own"
	case "invalidContact":
		advice = "the certificate authority does not take acme.email; change it, or remove it"
	}
	return fmt.Sprintf("%s (it says: %s)", strings.ReplaceAll(advice, "NAME", name), refusal.Detail)
}
