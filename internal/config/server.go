package config

import (
	"log/slog"
	"net"
	"reflect"
	"slices"
	"time"
)

// Server is all the settings of brisk serve.
type Server struct {
	Data, Listen, Clock string
	TLSCert, TLSKey     string
	LogFormat           string
	LogLevel            slog.Level
	ShutdownTimeout     time.Duration
	API                 API
	Ranking             Ranking
	Trending            map[string]Stream
	Catalog             Catalog
	Sales               Sales
	Webhooks            Webhooks
	Hooks               Hooks
	Sync                Sync
	Cluster             Cluster
}

// NeedRestart names the settings that differ from a running server's, and that it cannot take on.
func (s *Server) NeedRestart(running *Server) (names []string) {
	for name, differs := range map[string]bool{
		"data":    s.Data != running.Data,
		"listen":  s.Listen != running.Listen,
		"clock":   s.Clock != running.Clock,
		"tls":     (s.TLSCert == "") != (running.TLSCert == ""),
		"catalog": !reflect.DeepEqual(s.Catalog, running.Catalog),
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

// URLOf returns the URL at which this machine reaches the server if it listens on an address.
func (s *Server) URLOf(address string) string {
	if host, port, _ := net.SplitHostPort(address); host == "" || net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	if s.TLSCert != "" {
		return "https://" + address
	}
	return "http://" + address
}
