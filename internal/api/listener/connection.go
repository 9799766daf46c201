package listener

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

// connection is what net/http is given in place of a TCP connection. It meters the headers as they are read.
type connection struct {
	// Conn is tcp, or TLS on top of it.
	net.Conn
	tcp *net.TCPConn
	// tlsInput is nil without TLS.
	tlsInput *tlsInput
	all      *Connections
	listener *limitedListener
	// activeAt is when its last request began or ended, by Connections.clock.
	activeAt atomic.Int64
	// streams counts its status streams, which have a limit of their own.
	streams atomic.Int32
	// authorized counts its requests that have shown a token or a signature.
	authorized atomic.Int32

	// hotRequests counts those in a row that net/http has served, and isFast is set while a fastLoop has the connection.
	hotRequests int
	isFast      atomic.Bool
	// unread is what a fastLoop has read and left for net/http.
	unread []byte

	headers headerMeter
	// charged is the memory that its requests are charged for.
	charged atomic.Int64
	// isRefused is set once it has been answered with 431.
	isRefused atomic.Bool
	isClosed  atomic.Bool
}

// isProtected reports whether the connection must not be closed to make room.
func (c *connection) isProtected() bool { return c.streams.Load() > 0 || c.authorized.Load() > 0 }

// charge adds to the memory that the connection is charged for, or subtracts from it.
func (c *connection) charge(bytes int64) {
	if bytes == 0 {
		return
	}
	after := c.charged.Add(bytes)
	before := after - bytes
	if max(before, after) > connectionAllowance {
		c.all.budget.update(c)
	}
}

// abort ends the connection without waiting. Its goroutine meets the error, and calls Close.
func (c *connection) abort() {
	c.isClosed.Store(true)
	_ = c.tcp.Close()
}

func (c *connection) Read(buffer []byte) (int, error) {
	change, hasTooManyLines := c.headers.beforeRead()
	c.charge(change)
	if hasTooManyLines {
		c.refuseHeaders()
		// After an error of this type, net/http adds no reply of its own.
		return 0, &net.OpError{Op: "read", Err: ErrTooManyHeaders}
	}
	n, err := c.readBytes(buffer)
	c.headers.afterRead(buffer[:n])
	return n, err
}

// readBytes is Read without the meter.
func (c *connection) readBytes(buffer []byte) (int, error) {
	if len(c.unread) > 0 {
		n := copy(buffer, c.unread)
		c.unread = c.unread[n:]
		if len(c.unread) == 0 {
			c.unread = nil
		}
		return n, nil
	}
	n, err := c.Conn.Read(buffer)
	if c.tlsInput != nil {
		c.tlsInput.afterRead(err)
	}
	return n, err
}

// lingerTime lets a client that is still sending read its refusal, which closing the connection could discard.
const lingerTime = 500 * time.Millisecond

// refuseHeaders answers a request of HTTP/1 that net/http has not finished reading.
func (c *connection) refuseHeaders() {
	wasRefused := c.isRefused.Swap(true)
	if wasRefused {
		return
	}
	const reply = "HTTP/1.1 431 %s\r\nContent-Type: application/problem+json\r\nCache-Control: no-store\r\n" +
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s"
	body, _ := json.Marshal(ErrTooManyHeaders) // it holds only text and numbers
	body = append(body, '\n')
	// These fail only where the client has gone.
	_ = c.SetWriteDeadline(time.Now().Add(lingerTime))
	_, _ = fmt.Fprintf(c.Conn, reply, ErrTooManyHeaders.Title, len(body), body)
	_ = c.CloseWrite()
}

// CloseWrite is how net/http ends a reply to a client that is still sending.
func (c *connection) CloseWrite() error {
	if secure, isTLS := c.Conn.(*tls.Conn); isTLS {
		return secure.CloseWrite()
	}
	return c.tcp.CloseWrite()
}

func (c *connection) Close() error {
	c.isClosed.Store(true)
	if c.charged.Load() > connectionAllowance {
		c.all.budget.update(c)
	}
	if c.isRefused.Load() {
		time.AfterFunc(lingerTime, func() { _ = c.closeNow() })
		return nil
	}
	return c.closeNow()
}

func (c *connection) closeNow() error {
	c.all.remove(c)
	return c.Conn.Close()
}

// noteState is the server's ConnState.
func noteState(conn net.Conn, state http.ConnState) {
	c, isOurs := conn.(*connection)
	if !isOurs {
		return
	}
	c.charge(c.headers.noteState(state))
	if state == http.StateHijacked && !c.isFast.Load() {
		c.streams.Add(1)
	} else {
		c.activeAt.Store(c.all.clock.Load())
	}
}

type connectionKey struct{}

// withConnection is the server's ConnContext.
func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, conn)
}

// connectionOf returns nil for a request that has not come through this package's listener.
func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}
