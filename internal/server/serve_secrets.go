package server

import (
	"crypto/tls"
	"fmt"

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
