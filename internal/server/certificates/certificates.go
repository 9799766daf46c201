// Package certificates gets and renews a server's certificates from an ACME authority, such as Let's Encrypt.
//
// Package autocert does the protocol and times the renewals. Left alone, it would order a certificate whenever a
// visitor came without one, and would keep quiet about why an order has failed. So visitors are served from a store
// and never start an order, and the authority's replies are read on their way to autocert.
package certificates

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
)

// retryPauses follow the failed orders of a name, and the last one repeats. An order fails both of its challenges, and
// Let's Encrypt allows a name five failed challenges at once, and one more every 12 minutes.
var retryPauses = []time.Duration{2 * time.Minute, 15 * time.Minute, 30 * time.Minute}

// checkEvery is how often an overdue renewal is logged.
const checkEvery = time.Hour

// Manager has the certificates of a server's names.
type Manager struct {
	names     []string
	logger    *slog.Logger
	store     *store
	authority *authority
	autocert  *autocert.Manager
	// failed has the names whose last order has failed.
	failed sync.Map
}

// New loads the certificates that a data folder has. The manager does nothing more once the context has ended.
func New(ctx context.Context, settings *config.ACME, dataFolder string, logger *slog.Logger) (*Manager, error) {
	authority, err := newAuthority(ctx, settings.CA)
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, settings, dataFolder, logger)
	if err != nil {
		return nil, err
	}
	return &Manager{
		names:     settings.Domains,
		logger:    logger,
		store:     store,
		authority: authority,
		autocert: &autocert.Manager{
			Prompt:     autocert.AcceptTOS,
			Cache:      store,
			HostPolicy: autocert.HostWhitelist(settings.Domains...),
			Email:      settings.Email,
			Client:     authority.client(settings.URL),
		},
	}, nil
}

// TLSConfig serves the certificates, answers the authority's challenges over TLS, and refuses any other name.
func (m *Manager) TLSConfig() *tls.Config {
	return &tls.Config{NextProtos: []string{acme.ALPNProto}, GetCertificate: m.certificateFor}
}

func (m *Manager) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if slices.Equal(hello.SupportedProtos, []string{acme.ALPNProto}) {
		return m.autocert.GetCertificate(hello)
	}
	if certificate := m.store.certificate(strings.ToLower(hello.ServerName)); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("there is no certificate for that name")
}

// HTTPHandler answers the authority's challenges over plain HTTP, and sends browsers on to HTTPS.
// Only after a call of it does the manager offer such challenges.
func (m *Manager) HTTPHandler() http.Handler {
	handler := m.autocert.HTTPHandler(http.HandlerFunc(redirect))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host, _, err := net.SplitHostPort(r.Host); err == nil {
			r.Host = host
		}
		r.Host = strings.ToLower(strings.TrimSuffix(r.Host, "."))
		if !slices.Contains(m.names, r.Host) {
			http.Error(w, "This server does not have that name.", http.StatusMisdirectedRequest)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// redirect refuses a write, whose sender would otherwise never notice that it sends its secrets in the clear.
func redirect(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.Error(w, "This server speaks only HTTPS; use https:// in its address.", http.StatusBadRequest)
		return
	}
	target := *r.URL
	target.Scheme = "https"
	target.Host = r.Host
	target.User = nil
	target.Opaque = ""
	http.Redirect(w, r, target.String(), http.StatusMovedPermanently)
}

// Start orders the certificates that are missing, and has all renewed until the context ends.
// The server must be listening by then.
func (m *Manager) Start(ctx context.Context) {
	for _, name := range m.names {
		// Nothing waits for these, since autocert cannot be interrupted. Its next call of the authority fails.
		go func() {
			m.obtain(ctx, name)
			m.watchRenewals(ctx, name)
		}()
	}
}

// obtain returns once autocert has a certificate for the name, which it renews from then on.
func (m *Manager) obtain(ctx context.Context, name string) {
	// This makes autocert choose an ECDSA key.
	hello := &tls.ClientHelloInfo{ServerName: name, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}}
	for attempt := 0; ctx.Err() == nil; attempt++ {
		m.authority.forget(name)
		_, err := m.autocert.GetCertificate(hello)
		if err == nil || ctx.Err() != nil {
			m.failed.Delete(name)
			return
		}
		pause := retryPauses[min(attempt, len(retryPauses)-1)]
		m.failed.Store(name, true)
		m.logger.Error("there is no certificate, so HTTPS does not work yet", "domain", name,
			"reason", m.reason(name, err), "next_try_in", pause.String())
		wait.Sleep(ctx, pause)
	}
}

// watchRenewals logs what autocert does not: that a renewal keeps failing.
func (m *Manager) watchRenewals(ctx context.Context, name string) {
	for ctx.Err() == nil {
		certificate := m.store.certificate(name)
		wait.Sleep(ctx, time.Until(overdueAt(certificate)))
		// After a long stop the first try is only now under way.
		isPending := func() bool { return ctx.Err() == nil && m.store.certificate(name) == certificate }
		for limit := time.Now().Add(time.Minute); isPending() && time.Now().Before(limit); wait.Sleep(ctx, time.Second) {
			if m.authority.lastFailure(name) != nil {
				break
			}
		}
		if isPending() {
			m.logger.Error("the certificate has not been renewed", "domain", name, "expires", certificate.Leaf.NotAfter,
				"reason", m.reason(name, errors.New("the certificate authority has given none")))
			wait.Sleep(ctx, checkEvery)
		}
		if !isPending() {
			m.authority.forget(name)
		}
	}
}

// overdueAt is somewhat after autocert's first try, which comes with a third of the lifetime left, or 30 days at most.
func overdueAt(certificate *tls.Certificate) time.Time {
	leaf := certificate.Leaf
	return leaf.NotAfter.Add(-min(leaf.NotAfter.Sub(leaf.NotBefore)/4, 28*24*time.Hour))
}

func (m *Manager) reason(name string, fallback error) string {
	if err := m.authority.lastFailure(name); err != nil {
		return explain(name, err)
	}
	return fallback.Error()
}

// Status is the state of the name that is worst off.
type Status struct {
	// Expiry is zero while a name has no certificate.
	Expiry time.Time
	// IsFailing is set if an order has failed, or a renewal is overdue.
	IsFailing bool
}

// Status returns the current one.
func (m *Manager) Status() Status {
	var status Status
	var expiries []time.Time
	for _, name := range m.names {
		var expiry time.Time
		_, isFailing := m.failed.Load(name)
		if certificate := m.store.certificate(name); certificate != nil {
			expiry = certificate.Leaf.NotAfter
			isFailing = time.Now().After(overdueAt(certificate))
		}
		expiries = append(expiries, expiry)
		status.IsFailing = status.IsFailing || isFailing
	}
	status.Expiry = slices.MinFunc(expiries, time.Time.Compare)
	return status
}
