package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"

	"github.com/brisk/brisk/internal/config"
)

// loadCertificate returns nil where TLS is off.
func loadCertificate(settings *config.Server) (*tls.Certificate, error) {
	if settings.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("tls.cert and tls.key must be a certificate chain and its key, as PEM files: %w", err)
	}
	return &certificate, nil
}

func (s *server) listen(web *http.Server, listener *net.TCPListener) error {
	if s.settings.TLSCert == "" {
		return web.Serve(s.api.Limit(listener))
	}
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }
	return s.api.ServeTLS(web, listener, &tls.Config{GetCertificate: current})
}
