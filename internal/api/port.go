package api

import (
	"crypto/tls"
	"net"
	"net/http"

	"github.com/brisk/brisk/internal/api/listener"
)

// Port is what the interface answers on an address, and the connections that it keeps there. It is an http.Handler.
type Port struct {
	api         *API
	connections *listener.Connections
	handlers    listener.Handlers
}

// newPort returns a port that answers a cached read without routing it, and passes any other request to a router.
func (a *API) newPort(connections *listener.Connections, router http.Handler) *Port {
	dispatch := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			a.reads.Add(1)
			if a.rankings.ServeCached(w, r) {
				return
			}
		}
		router.ServeHTTP(w, r)
	}
	handlers := listener.Handlers{Handle: dispatch, Refuse: a.router.RefuseHeaders, IsHot: a.router.IsHot}
	return &Port{api: a, connections: connections, handlers: handlers}
}

// WithHandler returns a port that has another handler, and shares this one's limits.
func (p *Port) WithHandler(handler http.Handler) *Port {
	other := *p
	other.handlers.Handle = handler.ServeHTTP
	other.handlers.IsHot = func(*http.Request) bool { return false }
	return &other
}

// Server returns a server with the timeouts and limits that the interface relies on.
func (p *Port) Server() *http.Server {
	server := p.connections.Server(p, p.api.logger)
	server.RegisterOnShutdown(p.api.sales.StopStreams)
	return server
}

// Limit returns the listener for Server to serve plain HTTP on.
func (p *Port) Limit(tcp *net.TCPListener) net.Listener { return p.connections.Limit(tcp) }

// ServeTLS serves HTTPS on a server that Server has returned.
func (p *Port) ServeTLS(server *http.Server, tcp *net.TCPListener, config *tls.Config) error {
	return p.connections.ServeTLS(server, tcp, config)
}

// ServeHTTP charges the request's connection for its headers, and answers the request.
func (p *Port) ServeHTTP(w http.ResponseWriter, r *http.Request) { listener.Serve(w, r, &p.handlers) }
