package cli

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/store/datadir"
)

func (s *server) urlAt(address net.Addr) string {
	host, _, _ := net.SplitHostPort(s.settings.Listen)
	return urlOf(s.settings, net.JoinHostPort(host, strconv.Itoa(address.(*net.TCPAddr).Port)))
}

func (s *server) greet(address net.Addr) {
	bound, url := address.(*net.TCPAddr), s.urlAt(address)
	s.logger.Info("serving", "url", url, "data", s.settings.Data, "clock", s.settings.Clock, "version", buildVersion())
	if !bound.IP.IsLoopback() && s.settings.TLSCert == "" {
		s.logger.Warn("tokens cross the network in the clear; set tls.cert and tls.key, or put a proxy with HTTPS in front")
	}
	send := "brisk import orders.csv --catalog products.csv"
	for _, name := range []string{"config", "data"} {
		if s.flags.Changed(name) {
			send += " --" + name + " " + s.flags.Lookup(name).Value.String()
		}
	}
	if s.flags.Changed("listen") {
		send += " --server " + url
	}
	fmt.Fprintf(s.stdout, "Brisk is serving on %s\n", url)
	if c := &s.settings.Cluster; !c.Has(config.API) {
		fmt.Fprintf(s.stdout, "  Roles:        %s; without api it answers only /healthz, /readyz and /metrics\n", strings.Join(c.Roles, ", "))
		return
	} else if s.service.IsOff() {
		s.logger.Warn("ranking is off, since there is no --blob; sales are served")
		fmt.Fprintln(s.stdout, "  Ranking is off, since there is no --blob. Sales are served.")
	} else {
		fmt.Fprintf(s.stdout, "  Send orders:  %s\n  Read a list:  curl %s/v1/rankings/all\n  Best sellers: %[2]s/bestsellers\n", send, url)
	}
	// Later starts are a service's, whose output goes to a log.
	console := url + "/admin"
	if s.hasMadeToken {
		console += "#token=" + s.settings.API.Tokens[api.Admin][0]
	}
	fmt.Fprintf(s.stdout, "  Console:      %s\n", console)
	if s.hasOwnToken {
		fmt.Fprintf(s.stdout, "  Admin token:  in %s\n", datadir.AdminToken.Path(s.settings.Data))
	}
}
