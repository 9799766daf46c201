package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// connections keeps their number within a limit. To make room it closes those that have been quiet longest, so that clients
// who open connections and then dawdle lose their own, and cannot keep others out.
type connections struct {
	// clock counts the connections that have been accepted, which is all the time that is needed.
	clock, closed atomic.Int64
	mutex         sync.Mutex
	open          map[*connection]struct{}
	budget        requestBudget
}

type connection struct {
	// Conn is tcp, or TLS on top of it. tlsInput is nil without TLS.
	net.Conn
	tcp      *net.TCPConn
	tlsInput *tlsInput
	all      *connections
	// activeAt is when its last request began or ended.
	activeAt atomic.Int64
	// These count its streams, and its requests that have shown a token. Each of those has a limit of its own.
	streams, authorized atomic.Int32

	headers headerMeter
	// held is the memory that its requests are charged for.
	held   atomic.Int64
	excess excess
	// isRefused is set once it has been answered with 431.
	isRefused, isClosed atomic.Bool
}

type limitedListener struct {
	*net.TCPListener
	api *API
	// tls is nil for plain HTTP.
	tls *tls.Config
}

// Limit returns the listener for Server to serve plain HTTP on.
func (a *API) Limit(listener *net.TCPListener) net.Listener { return limitedListener{listener, a, nil} }

func (l limitedListener) Accept() (net.Conn, error) {
	for all := &l.api.connections; ; {
		accepted, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: accepted, tcp: accepted, all: all}
		if l.tls != nil {
			c.tlsInput = &tlsInput{Conn: accepted, connection: c}
			c.Conn = tls.Server(c.tlsInput, l.tls)
			// This bounds the handshake, which net/http does not know of. It fails only on a closed connection.
			_ = c.SetDeadline(time.Now().Add(l.api.policy.Load().StallTimeout))
		}
		c.activeAt.Store(all.clock.Add(1))
		if all.add(c, l.api.policy.Load().MaxConnections) {
			return c, nil
		}
		all.closed.Add(1)
		_ = accepted.Close() // nothing has been said on it
	}
}

func (all *connections) add(c *connection, limit int) (hasRoom bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if len(all.open) >= limit {
		// Room is made for many at once, since that takes a sort.
		const share = 16
		quiet := slices.DeleteFunc(slices.Collect(maps.Keys(all.open)), (*connection).isSpared)
		slices.SortFunc(quiet, func(a, b *connection) int { return cmp.Compare(a.activeAt.Load(), b.activeAt.Load()) })
		for _, other := range quiet[:min(len(quiet), len(all.open)-limit+1+len(quiet)/share)] {
			delete(all.open, other)
			all.closed.Add(1)
			other.cut()
		}
	}
	if hasRoom = len(all.open) < limit; hasRoom {
		all.open[c] = struct{}{}
	}
	return hasRoom
}

func (all *connections) count() int {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	return len(all.open)
}

func (c *connection) isSpared() bool { return c.streams.Load() > 0 || c.authorized.Load() > 0 }

// cut ends the connection without waiting. Its goroutine meets the error, and calls Close.
func (c *connection) cut() {
	c.isClosed.Store(true)
	_ = c.tcp.Close()
}

func (c *connection) Read(buffer []byte) (int, error) {
	change, hasTooManyLines := c.headers.beforeRead()
	c.charge(change)
	if hasTooManyLines {
		c.refuseHeaders()
		// After an error of this type, net/http adds no reply of its own.
		return 0, &net.OpError{Op: "read", Err: errTooManyHeaders}
	}
	n, err := c.Conn.Read(buffer)
	if c.tlsInput != nil {
		c.tlsInput.afterRead(err)
	}
	c.headers.afterRead(buffer[:n])
	return n, err
}

// lingerTime lets a client that is still sending read its refusal, which closing the connection could discard.
const lingerTime = 500 * time.Millisecond

func (c *connection) refuseHeaders() {
	if c.isRefused.Swap(true) {
		return
	}
	const reply = "HTTP/1.1 431 %s\r\nContent-Type: application/problem+json\r\nCache-Control: no-store\r\n" +
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s"
	body, _ := encode(errTooManyHeaders) // it holds only text and numbers
	// These fail only where the client has gone.
	_ = c.SetWriteDeadline(time.Now().Add(lingerTime))
	_, _ = fmt.Fprintf(c.Conn, reply, errTooManyHeaders.Title, len(body), body)
	_ = c.CloseWrite()
}

// CloseWrite is how net/http ends a reply to a client that is still sending.
func (c *connection) CloseWrite() error {
	if secure, is := c.Conn.(*tls.Conn); is {
		return secure.CloseWrite()
	}
	return c.tcp.CloseWrite()
}

func (c *connection) Close() error {
	c.isClosed.Store(true)
	if c.held.Load() > connectionAllowance {
		c.all.budget.update(c)
	}
	if c.isRefused.Load() {
		time.AfterFunc(lingerTime, func() { _ = c.closeNow() })
		return nil
	}
	return c.closeNow()
}

func (c *connection) closeNow() error {
	c.all.mutex.Lock()
	delete(c.all.open, c)
	c.all.mutex.Unlock()
	return c.Conn.Close()
}

func noteState(conn net.Conn, state http.ConnState) {
	c, is := conn.(*connection)
	if !is {
		return
	}
	c.charge(c.headers.noteState(state))
	if state == http.StateHijacked {
		c.streams.Add(1)
	} else {
		c.activeAt.Store(c.all.clock.Load())
	}
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, conn)
}

// connectionOf returns nil for a request that has not come through the interface's own listener.
func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}

// spare keeps the connection of a call that has shown a token open until done is called.
func (c *call) spare() (done func()) {
	own := connectionOf(c.request)
	if own == nil {
		return func() {}
	}
	own.authorized.Add(1)
	return func() { own.authorized.Add(-1) }
}

// spareStream is spare for a status stream that shares its connection. Those have a limit of their own, so each gets
// the allowance that it would have on a connection to itself.
func (c *call) spareStream() (done func()) {
	own := connectionOf(c.request)
	if own == nil {
		return func() {}
	}
	cost, _ := headerCost(c.request)
	allowance := http2StreamCost + min(cost, connectionAllowance)
	own.streams.Add(1)
	own.charge(-allowance)
	return func() {
		own.charge(allowance)
		own.streams.Add(-1)
	}
}
