package server

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/base/version"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
)

func (s *server) urlAt(address net.Addr) string {
	host, _, _ := net.SplitHostPort(s.settings.Listen)
	return s.settings.URLOf(net.JoinHostPort(host, strconv.Itoa(address.(*net.TCPAddr).Port)))
}

func (s *server) greet(address net.Addr) {
	bound := address.(*net.TCPAddr)
	url := s.urlAt(address)
	s.logger.Info("serving", "url", url, "data", s.settings.Data, "clock", s.settings.Clock, "version", version.Version())
	if !bound.IP.IsLoopback() && s.settings.TLSCert == "" {
		s.logger.Warn("tokens cross the network in the clear; set tls.cert and tls.key, or put a proxy with HTTPS in front")
	}
	send := s.options.ImportCommand(url)
	fmt.Fprintf(s.options.Stdout, "Brisk is serving on %s\n", url)
	if c := &s.settings.Cluster; !c.Has(config.RoleAPI) {
		fmt.Fprintf(s.options.Stdout, "  Roles:        %s; without api it answers only /healthz, /readyz and /metrics\n",
			strings.Join(c.Roles, ", "))
		return
	}
	if s.ranking.IsOff() {
		s.logger.Warn("ranking is off, since there is no --blob; sales are served")
		fmt.Fprintln(s.options.Stdout, "  Ranking is off, since there is no --blob. Sales are served.")
	} else {
		fmt.Fprintf(s.options.Stdout,
			"  Send orders:  %s\n  Read a list:  curl %s/v1/rankings/all\n  Best sellers: %[2]s/bestsellers\n", send, url)
	}
	// Later starts are a service's, whose output goes to a log.
	console := url + "/admin"
	if s.node.Secrets.HasMadeToken {
		console += "#token=" + s.settings.API.Tokens[config.ScopeAdmin][0]
	}
	fmt.Fprintf(s.options.Stdout, "  Console:      %s\n", console)
	if s.node.Secrets.HasOwnToken {
		fmt.Fprintf(s.options.Stdout, "  Admin token:  in %s\n", datadir.AdminToken.Path(s.settings.Data))
	}
}
