package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"time"
)

// Server is all the settings of brisk serve.
type Server struct {
	Data, Listen, Clock string
	// AdminListen, if not empty, is the only address with the private routes, beside LocalListen.
	AdminListen string
	// LocalListen is where commands reach a server with a domain. See LocalAddress.
	LocalListen string
	// IsListenGiven and IsPublicURLGiven tell a choice from a default, which a domain changes.
	IsListenGiven, IsPublicURLGiven bool
	TLSCert, TLSKey                 string
	ACME                            ACME
	LogFormat                       string
	LogLevel                        slog.Level
	ShutdownTimeout                 time.Duration
	API                             API
	Ranking                         Ranking
	Trending                        map[string]Stream
	Catalog                         Catalog
	Sales                           Sales
	Webhooks                        Webhooks
	Hooks                           Hooks
	Sync                            Sync
	Cluster                         Cluster
}

// ACME says how the server gets its own certificates. It is off without Domains.
type ACME struct {
	// Domains are in lower-case ASCII. The first is the one that links have.
	Domains []string
	// URL is the authority's directory, and CA a file of the certificates that its own is signed by.
	URL, CA string
	Email   string
	// Listen is the address for challenges and redirects. It is empty for none.
	Listen string
}

// IsOn reports whether the server gets its own certificates.
func (a *ACME) IsOn() bool { return len(a.Domains) > 0 }

// Check refuses settings that cannot work together.
func (s *Server) Check() error {
	if err := s.Cluster.Check(); err != nil {
		return err
	}
	switch {
	case isSamePort(s.Listen, s.AdminListen):
		return errors.New("admin_listen needs another port than listen")
	case !s.ACME.IsOn():
		return nil
	case s.TLSCert != "":
		return errors.New("domain has Brisk get a certificate, and tls.cert gives it one; remove one of the two")
	case s.Cluster.IsShared():
		return errors.New("domain is for a single server, since a cluster's would each ask for a certificate; " +
			"remove it, and give the certificate to the load balancer, or to each server as tls.cert")
	case isSamePort(s.Listen, s.LocalAddress()):
		return fmt.Errorf("with domain, HTTPS needs another port than local_listen, %s; "+
			"remove listen from the config, or set BRISK_LISTEN=:443", s.LocalListen)
	case isSamePort(s.AdminListen, s.LocalAddress()):
		return fmt.Errorf("admin_listen needs another port than local_listen, %s", s.LocalListen)
	}
	return nil
}

// isSamePort reports whether two addresses cannot both be listened on.
func isSamePort(one, other string) bool {
	// An empty address gives an empty port.
	host, port, _ := net.SplitHostPort(one)
	otherHost, otherPort, _ := net.SplitHostPort(other)
	return port == otherPort && port != "" && port != "0" && (host == otherHost || isAnyHost(host) || isAnyHost(otherHost))
}

func isAnyHost(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// IsLoopback reports whether only this machine can reach an address.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// NeedRestart names the settings that differ from a running server's, and that it cannot take on.
func (s *Server) NeedRestart(running *Server) (names []string) {
	for name, differs := range map[string]bool{
		"data":           s.Data != running.Data,
		"listen":         s.Listen != running.Listen,
		"admin_listen":   s.AdminListen != running.AdminListen,
		"local_listen":   s.LocalListen != running.LocalListen,
		"domain or acme": !reflect.DeepEqual(s.ACME, running.ACME),
		"clock":          s.Clock != running.Clock,
		"tls":            (s.TLSCert == "") != (running.TLSCert == ""),
		"catalog":        !reflect.DeepEqual(s.Catalog, running.Catalog),
		"timeouts": s.ShutdownTimeout != running.ShutdownTimeout ||
			s.API.StallTimeout != running.API.StallTimeout,
		"mail.connections":                       s.Sales.Mail.Connections != running.Sales.Mail.Connections,
		"log.format":                             s.LogFormat != running.LogFormat,
		"roles, blob, postgres, valkey or kafka": !reflect.DeepEqual(s.Cluster, running.Cluster),
	} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// HasTLS reports whether the address in Listen speaks HTTPS.
func (s *Server) HasTLS() bool { return s.TLSCert != "" || s.ACME.IsOn() }

// HasAdminTLS reports whether the address in AdminListen does. What stays on this machine needs no certificate.
func (s *Server) HasAdminTLS() bool { return s.HasTLS() && !IsLoopback(s.AdminListen) }

// LocalAddress returns where a server with a domain also speaks plain HTTP, or "" if it needs no such address.
// Commands on its machine then need neither DNS nor a certificate, which may be the very things that are broken.
func (s *Server) LocalAddress() string {
	if !s.ACME.IsOn() || IsLoopback(s.AdminListen) {
		return ""
	}
	return s.LocalListen
}

// AdminURL returns the URL at which commands on this machine reach all routes.
func (s *Server) AdminURL() string {
	switch {
	case s.LocalAddress() != "":
		return LocalURL(s.LocalListen, false)
	case s.AdminListen != "":
		return LocalURL(s.AdminListen, s.HasAdminTLS())
	}
	return LocalURL(s.Listen, s.HasTLS())
}

// LocalURL returns the URL at which this machine reaches a server that listens on an address.
func LocalURL(address string, hasTLS bool) string {
	if host, port, _ := net.SplitHostPort(address); isAnyHost(host) {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if hasTLS {
		return "https://" + address
	}
	return "http://" + address
}
