package listener

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
)

// tlsInput is what TLS reads from. It charges for a long handshake, which TLS keeps in memory.
type tlsInput struct {
	net.Conn
	connection *connection
	// pending is what has come since TLS last gave out any bytes, and charged is what has been charged for that.
	// The charge stays, since TLS keeps its largest buffer.
	pending, charged int64
}

// usualTLSBytes is two of the largest records. Every connection's buffers have room for that.
const usualTLSBytes = 34 << 10

func (in *tlsInput) Read(buffer []byte) (int, error) {
	n, err := in.Conn.Read(buffer)
	in.pending += int64(n)
	if more := in.pending - usualTLSBytes - in.charged; more > 0 {
		in.charged += more
		in.connection.charge(more)
	}
	return n, err
}

// afterRead is called when a read through TLS has returned.
func (in *tlsInput) afterRead(err error) {
	in.pending = 0
	if err == nil {
		return
	}
	if notTLS, is := errors.AsType[tls.RecordHeaderError](err); is && notTLS.Conn != nil {
		const reply = "HTTP/1.0 400 Bad Request\r\n\r\nThis server speaks only HTTPS; use https:// in its address.\n"
		_, _ = io.WriteString(in.Conn, reply) // the connection ends anyway
		in.connection.abort()
	}
}

// IsHTTPS reports whether this server has decrypted the request.
func IsHTTPS(r *http.Request) bool {
	own := connectionOf(r)
	return r.TLS != nil || own != nil && own.tlsInput != nil
}
