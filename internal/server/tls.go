package server

import (
	"crypto/tls"
	"fmt"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/server/certificates"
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

// tlsConfig returns where the ports with TLS get their certificates.
func (s *server) tlsConfig() *tls.Config {
	if s.certificates != nil {
		return s.certificates.TLSConfig()
	}
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }
	return &tls.Config{GetCertificate: current}
}

// measureCertificates adds nothing where TLS is off.
func (s *server) measureCertificates(add func(name, help string, value float64)) {
	var status certificates.Status
	switch {
	case s.certificates != nil:
		status = s.certificates.Status()
	case s.settings.TLSCert != "":
		status.Expiry = s.certificate.Load().Leaf.NotAfter
	default:
		return
	}
	add("certificate_expiry_timestamp_seconds", "When the first of the certificates ends, or 0 while a name has none.",
		float64(max(status.Expiry.Unix(), 0)))
	add("certificate_failing", "1 while a certificate of domain cannot be had or renewed.",
		map[bool]float64{true: 1}[status.IsFailing])
}
