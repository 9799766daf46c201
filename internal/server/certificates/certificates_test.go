package certificates

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

const name, day = "brisk.shop.test", 24 * time.Hour

// site is a manager with its settings, its folder and its log.
type site struct {
	*Manager
	t        *testing.T
	settings config.ACME
	folder   string
	log      testenv.Buffer
	ctx      context.Context
}

func newSite(t *testing.T, url, ca string, names ...string) *site {
	s := &site{t: t, settings: config.ACME{Domains: names, URL: url, CA: ca}, folder: t.TempDir(), ctx: t.Context()}
	s.load()
	return s
}

func (s *site) load() {
	var err error
	s.Manager, err = New(s.ctx, &s.settings, s.folder, slog.New(slog.NewTextHandler(&s.log, nil)))
	testenv.Must(s.t, err)
}

// startWith begins from a stored file.
func (s *site) startWith(key string, content []byte) {
	testenv.Must(s.t, os.WriteFile(s.store.path(key), content, 0o600))
	s.load()
}

func (s *site) awaitLog(text string) {
	s.t.Helper()
	testenv.Eventually(s.t, "the log has "+text, func() bool { return strings.Contains(s.log.String(), text) })
}

func (s *site) leaf() *x509.Certificate {
	certificate, err := s.TLSConfig().GetCertificate(&tls.ClientHelloInfo{ServerName: name})
	if err != nil {
		return nil
	}
	return certificate.Leaf
}

// serve answers on an address, with TLS if there is a config.
func serve(t *testing.T, address string, handler http.Handler, secure *tls.Config) {
	listener, err := net.Listen("tcp", address)
	testenv.Must(t, err)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { testenv.Must(t, server.Close()) })
}

func TestACertificateIsRenewedWithoutAVisitor(t *testing.T) {
	t.Parallel()
	pebble := testenv.StartPebble(t, 10*time.Second)
	s := newSite(t, pebble.URL, pebble.CA, name)
	serve(t, pebble.TLS, nil, s.TLSConfig())
	s.Start(s.ctx)
	s.awaitLog("there is a new certificate")
	first := s.leaf()
	testenv.Eventually(t, "it is renewed", func() bool { return s.leaf().NotAfter.After(first.NotAfter) })

	s.load()
	testenv.Same(t, s.leaf().NotAfter.After(first.NotAfter), true)
}

func TestPort80AloneIsEnoughAndDamagedFilesAreReplaced(t *testing.T) {
	t.Parallel()
	pebble := testenv.StartPebble(t, 90*day)
	s := newSite(t, pebble.URL, pebble.CA, name)
	s.startWith(accountKey, nil)
	s.startWith(name, testenv.SelfSigned(t, name, time.Now(), time.Now().Add(day))[:300])
	serve(t, pebble.HTTP, s.HTTPHandler(), nil)
	s.Start(s.ctx)
	s.awaitLog("there is a new certificate")
	testenv.Contains(t, s.log.String(), "is damaged", accountKey)
	testenv.Same(t, strings.Contains(s.log.String(), "ERROR"), false)
	testenv.Same(t, s.Status(), Status{Expiry: s.leaf().NotAfter})
}

func TestAFailedOrderIsExplainedAndVisitorsStartNoOther(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		name  string
		other http.Handler
	}{
		"cannot reach missing.test":          {name: "missing.test"},
		"cannot reach " + name:               {name: name},
		"another server answers for " + name: {name: name, other: http.NotFoundHandler()},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			pebble := testenv.StartPebble(t, 90*day)
			s := newSite(t, pebble.URL, pebble.CA, c.name)
			if c.other != nil {
				serve(t, pebble.HTTP, c.other, nil)
			}
			s.HTTPHandler()
			_, err := s.TLSConfig().GetCertificate(&tls.ClientHelloInfo{ServerName: c.name})
			testenv.Contains(t, fmt.Sprint(err), "no certificate")
			testenv.Same(t, pebble.Orders(), 0)

			s.Start(s.ctx)
			s.awaitLog("there is no certificate")
			testenv.Contains(t, s.log.String(), want, "next_try_in=2m")
			testenv.Same(t, s.Status(), Status{IsFailing: true})
		})
	}
}

// limitedAuthority refuses everything but its directory with a rate limit, which Pebble does not have.
func limitedAuthority(t *testing.T) (url, ca string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Replay-Nonce", "bm9uY2U")
		if r.Method != http.MethodPost {
			fmt.Fprintf(w, `{"newNonce": "https://%s/nonce", "newAccount": "https://%[1]s/a", "newOrder": "https://%[1]s/o"}`,
				r.Host)
			return
		}
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"type": "urn:ietf:params:acme:error:rateLimited", "detail": "retry after tomorrow"}`)
	}))
	t.Cleanup(server.Close)
	ca = filepath.Join(t.TempDir(), "ca.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	testenv.Must(t, os.WriteFile(ca, text, 0o600))
	return server.URL, ca
}

func TestARateLimitAndAnUntrustedAuthorityAreExplained(t *testing.T) {
	t.Parallel()
	url, ca := limitedAuthority(t)
	for trusted, want := range map[string][]string{
		ca: {"rate limit is used up", "retry after tomorrow"},
		"": {"authority cannot be reached", "x509"},
	} {
		s := newSite(t, url, trusted, name)
		s.Start(s.ctx)
		s.awaitLog("there is no certificate")
		testenv.Contains(t, s.log.String(), want...)
	}
}

// Pebble reports such a name as one that it cannot connect to, and Let's Encrypt has a type of problem for it.
func TestANameThatIsNotInTheDNSIsExplained(t *testing.T) {
	a := &authority{failures: map[string]error{}}
	a.readReply(http.StatusOK, []byte(`{"identifier": {"type": "dns", "value": "a.test"}, "status": "invalid",
		"challenges": [{"type": "http-01", "error": {"type": "urn:ietf:params:acme:error:dns", "detail": "NXDOMAIN"}}]}`))
	testenv.Contains(t, explain("a.test", a.lastFailure("a.test")), "a.test is not in the DNS", "NXDOMAIN")
	testenv.Same(t, a.lastFailure("b.test"), nil)
}

func TestAFailingRenewalIsReportedWhileTheOldCertificateServes(t *testing.T) {
	t.Parallel()
	url, ca := limitedAuthority(t)
	s := newSite(t, url, ca, name)
	s.startWith(name, testenv.SelfSigned(t, name, time.Now().Add(-80*day), time.Now().Add(10*day)))
	s.Start(s.ctx)
	s.awaitLog("has not been renewed")
	testenv.Contains(t, s.log.String(), "rate limit is used up")
	testenv.Same(t, s.Status(), Status{Expiry: s.leaf().NotAfter, IsFailing: true})
}

func TestAnotherAuthorityDoesNotGetTheCertificatesOfTheFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, "https://127.0.0.1/staging", "", name)
	s.startWith(name, testenv.SelfSigned(t, name, time.Now(), time.Now().Add(day)))
	testenv.Same(t, s.leaf() != nil, true)
	s.settings.URL = "https://127.0.0.1/real"
	s.load()
	testenv.Same(t, s.leaf() != nil, false)
}

func TestPlainHTTPOnlyRedirects(t *testing.T) {
	t.Parallel()
	handler := newSite(t, "https://127.0.0.1/dir", "", name).HTTPHandler()
	for request, want := range map[string]string{
		"GET http://brisk.shop.test/a%2Fb?x=1":                                   "301 https://brisk.shop.test/a%2Fb?x=1",
		"GET http://Brisk.Shop.Test.:80//other.test/":                            "301 https://brisk.shop.test//other.test/",
		"GET http://other.test/":                                                 "421 ",
		"POST http://brisk.shop.test/v1/events":                                  "400 ",
		"GET http://brisk.shop.test/.well-known/acme-challenge/acme_account+key": "404 ",
	} {
		method, url, _ := strings.Cut(request, " ")
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(method, url, nil))
		testenv.Same(t, fmt.Sprint(reply.Code, " ", reply.Header().Get("Location")), want)
	}
}
