package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/config"
)

// The settings that each name a port.
const (
	mainPort      = "listen"
	adminPort     = "admin_listen"
	localPort     = "local_listen"
	challengePort = "acme.listen"
)

// port is one address that a server listens on.
type port struct {
	// address has the host as the settings spell it, and the number that the system has given.
	address  string
	hasTLS   bool
	listener *net.TCPListener
	// web is nil until the port is served.
	web *http.Server
}

// url returns where this machine reaches the port.
func (p *port) url() string { return config.LocalURL(p.address, p.hasTLS) }

// ports are those that a server has, by their settings.
type ports map[string]*port

// openPorts listens where the settings say. A server that takes an earlier one's place keeps that one's addresses.
func openPorts(settings *config.Server, earlier ports) (ports, error) {
	type wanted struct {
		setting, address string
		hasTLS           bool
	}
	all := []wanted{
		{mainPort, settings.Listen, settings.HasTLS()},
		{adminPort, settings.AdminListen, settings.HasAdminTLS()},
		{localPort, settings.LocalAddress(), false},
	}
	if settings.ACME.IsOn() {
		all = append(all, wanted{challengePort, settings.ACME.Listen, false})
	}
	opened := ports{}
	for _, w := range all {
		if w.address == "" {
			continue
		}
		if kept := earlier[w.setting]; kept != nil {
			w.address = kept.address
			w.hasTLS = kept.hasTLS
		}
		listener, err := net.Listen("tcp", w.address)
		if err != nil {
			opened.release()
			return nil, fmt.Errorf("%w; %s", err, listenAdvice(w.setting, settings.ACME.IsOn(), err))
		}
		host, _, _ := net.SplitHostPort(w.address) // it has just been listened on
		address := net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
		opened[w.setting] = &port{address: address, hasTLS: w.hasTLS, listener: listener.(*net.TCPListener)}
	}
	return opened, nil
}

func listenAdvice(setting string, hasDomain bool, err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		program, _ := os.Executable() // the advice does without it
		return "ports below 1024 need a permission; give it once with: sudo setcap cap_net_bind_service=+ep " +
			cmp.Or(program, "brisk") + " (or run Brisk by its package's systemd unit, which has it)"
	case setting == challengePort:
		return "stop the web server that has the port, or do without redirects by setting acme.listen to off"
	case setting == mainPort && hasDomain:
		return "stop the web server that has the port, or keep it as a proxy in front and leave out domain"
	case setting == mainPort:
		return "choose another address with --listen"
	}
	return "choose another address for " + setting
}

// release closes the listeners. Their servers have, unless they never started.
func (all ports) release() {
	for _, p := range all {
		_ = p.listener.Close()
	}
}

// serve answers on a port in the background, and reports why that has ended.
func (p *port) serve(answers *api.Port, certificates *tls.Config, ended chan<- error) {
	go func() {
		if p.hasTLS {
			ended <- answers.ServeTLS(p.web, p.listener, certificates)
		} else {
			ended <- p.web.Serve(answers.Limit(p.listener))
		}
	}()
}

// drain stops all ports from taking requests at once, and reports whether those under way have ended in time.
func (all ports) drain(ctx context.Context) bool {
	var draining sync.WaitGroup
	for _, p := range all {
		// Only the end of the context matters.
		draining.Go(func() { _ = p.web.Shutdown(ctx) })
	}
	draining.Wait()
	return ctx.Err() == nil
}

// cutOff closes all connections.
func (all ports) cutOff() (err error) {
	for _, p := range all {
		err = errors.Join(err, p.web.Close())
	}
	return err
}
