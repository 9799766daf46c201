// Package listener accepts connections, with or without TLS, and keeps what strangers can cost within limits: the
// number of connections, and the memory of unfinished headers and bodies.
//
// net/http serves each connection, except while it asks only for hot routes. A fastLoop then takes its place.
package listener

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/brisk/brisk/internal/api/types"
)

// ErrTooManyHeaders refuses a request with more than maxHeaderLines.
var ErrTooManyHeaders = &types.Problem{
	Type:   "about:blank",
	Title:  http.StatusText(http.StatusRequestHeaderFieldsTooLarge),
	Status: http.StatusRequestHeaderFieldsTooLarge,
	Code:   "too_large",
	Detail: fmt.Sprintf("the request has more than the limit of %d header lines; send fewer", maxHeaderLines),
}

const idleTimeout = 2 * time.Minute

// Server returns a server with the timeouts and hooks that the limits rely on. Its handler must call Serve.
func (all *Connections) Server(handler http.Handler, logger *slog.Logger) *http.Server {
	stall := all.settings().StallTimeout
	return &http.Server{
		Handler:                      handler,
		ReadTimeout:                  stall,
		WriteTimeout:                 stall,
		IdleTimeout:                  idleTimeout,
		ConnState:                    noteState,
		ConnContext:                  withConnection,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		HTTP2: &http.HTTP2Config{
			// A frame's buffer is made before the frame has come, so frames get the least size that HTTP/2 allows.
			MaxReadFrameSize:          16 << 10,
			MaxReceiveBufferPerStream: http2Window,
			WriteByteTimeout:          stall,
		},
	}
}

// Limit returns the listener for Server to serve plain HTTP on.
func (all *Connections) Limit(tcp *net.TCPListener) net.Listener {
	return all.newListener(tcp, nil)
}

// ServeTLS serves HTTPS on a server that Server has returned.
//
// The limits on headers must see the bytes after TLS, which net/http does not show. So the listener does TLS itself,
// and net/http takes each connection for a plain one, on which it tells HTTP/2 from HTTP/1 by the first bytes.
func (all *Connections) ServeTLS(server *http.Server, tcp *net.TCPListener, config *tls.Config) error {
	config = config.Clone()
	config.NextProtos = append([]string{"h2", "http/1.1"}, config.NextProtos...)
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server.Serve(all.newListener(tcp, config))
}

// SetWriteBuffer sets the kernel's buffer for a hijacked connection, if it is one of this package's.
func SetWriteBuffer(conn net.Conn, bytes int) {
	if c, isOurs := conn.(*connection); isOurs {
		_ = c.tcp.SetWriteBuffer(bytes) // the connection works with any size
	}
}
