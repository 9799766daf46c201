// Package login has what a client needs to be let in by a server: certificates, and OAuth tokens.
package login

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

// requestTimeout bounds one HTTP request, with its reply.
const requestTimeout = 10 * time.Second

// TLS loads PEM files, any of which may be "". Its errors name the settings section.ca, section.cert and section.key.
func TLS(section, ca, cert, key string) (*tls.Config, error) {
	config := &tls.Config{}
	if ca != "" {
		text, err := os.ReadFile(ca)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, errors.Join(fmt.Errorf("%s.ca must be a file of certificates, as PEM", section), err)
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%s.cert and %[1]s.key must be a certificate and its key, as PEM files: %w",
				section, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// HTTPClient returns one that follows no redirect, so that credentials go only where the settings say.
func HTTPClient(config *tls.Config) *http.Client {
	return &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
