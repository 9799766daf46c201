package server

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/brisk/brisk/internal/base/version"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// urlOf returns where people reach a port, which under a domain's certificate is only by that name.
func (s *server) urlOf(p *port) string {
	if !p.hasTLS || !s.settings.ACME.IsOn() {
		return p.url()
	}
	_, number, _ := net.SplitHostPort(p.address) // it is being listened on
	return "https://" + strings.TrimSuffix(net.JoinHostPort(s.settings.ACME.Domains[0], number), ":443")
}

func (s *server) warnOfPorts() {
	// Tokens go to the admin port if there is one, and shoppers' passes to the main one.
	for _, setting := range []string{mainPort, adminPort} {
		if p := s.ports[setting]; p != nil && !p.hasTLS && !config.IsLoopback(p.address) {
			s.logger.Warn("tokens cross the network in the clear; set domain, or tls.cert and tls.key, "+
				"or put a proxy with HTTPS in front", "setting", setting)
		}
	}
	if s.settings.ACME.IsOn() && config.IsLoopback(s.settings.Listen) {
		s.logger.Warn("only this machine can reach listen; unless port 443 is forwarded to it, remove that setting")
	}
}

func (s *server) greet() {
	url := s.urlOf(s.ports[mainPort])
	adminURL := s.urlOf(cmp.Or(s.ports[adminPort], s.ports[mainPort]))
	s.logger.Info("serving", "url", url, "data", s.settings.Data, "clock", s.settings.Clock, "version", version.Version())
	s.warnOfPorts()
	send := s.options.ImportCommand(cmp.Or(s.ports[localPort], s.ports[adminPort], s.ports[mainPort]).url())
	fmt.Fprintf(s.options.Stdout, "Brisk is serving on %s\n", url)
	if s.ports[adminPort] != nil {
		fmt.Fprintf(s.options.Stdout, "  Admin port:   %s\n", adminURL)
	}
	if local := s.ports[localPort]; local != nil {
		fmt.Fprintf(s.options.Stdout, "  Local port:   %s\n", local.url())
	}
	if s.certificates != nil && s.certificates.Status().Expiry.IsZero() {
		fmt.Fprintln(s.options.Stdout, "  Certificate:  on order; the log says when it has come, or why it has not")
	}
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
	console := adminURL + "/admin"
	if s.node.Secrets.HasMadeToken {
		console += "#token=" + s.settings.API.Tokens[config.ScopeAdmin][0]
	}
	fmt.Fprintf(s.options.Stdout, "  Console:      %s\n", console)
	if s.node.Secrets.HasOwnToken {
		fmt.Fprintf(s.options.Stdout, "  Admin token:  in %s\n", datadir.AdminToken.Path(s.settings.Data))
	}
}
