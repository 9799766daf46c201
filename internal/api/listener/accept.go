package listener

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

// limitedListener gives net/http the new connections that there is room for, and those that a fastLoop hands back.
type limitedListener struct {
	*net.TCPListener
	all *Connections
	// tls is nil for plain HTTP.
	tls *tls.Config

	loops loops
	// ready has the results of Accept.
	ready  chan accepted
	closed chan struct{}
	start  sync.Once
	stop   sync.Once
}

type accepted struct {
	conn net.Conn
	err  error
}

func (all *Connections) newListener(tcp *net.TCPListener, config *tls.Config) *limitedListener {
	return &limitedListener{TCPListener: tcp, all: all, tls: config, ready: make(chan accepted), closed: make(chan struct{})}
}

// Accept fails only after the last fastLoop has ended. A server that stops waits for that.
func (l *limitedListener) Accept() (net.Conn, error) {
	l.start.Do(func() { go l.acceptAll() })
	select {
	case next := <-l.ready:
		if errors.Is(next.err, net.ErrClosed) {
			break
		}
		return next.conn, next.err
	case <-l.closed:
	}
	l.stop.Do(func() { close(l.closed) })
	l.loops.stop()
	return nil, net.ErrClosed
}

func (l *limitedListener) Close() error {
	l.stop.Do(func() { close(l.closed) })
	return l.TCPListener.Close()
}

// offer reports false if the listener has been closed.
func (l *limitedListener) offer(next accepted) bool {
	select {
	case l.ready <- next:
		return true
	case <-l.closed:
		return false
	}
}

func (l *limitedListener) acceptAll() {
	for {
		tcp, err := l.AcceptTCP()
		if err != nil {
			// net/http knows which errors are worth another try, and waits before it asks again.
			if !l.offer(accepted{err: err}) {
				return
			}
			continue
		}
		if c := l.admit(tcp); c == nil {
			_ = tcp.Close() // nothing has been said on it
		} else if !l.offer(accepted{conn: c}) {
			_ = c.Close()
		}
	}
}

// admit returns nil if there is no room.
func (l *limitedListener) admit(tcp *net.TCPConn) *connection {
	settings := l.all.settings()
	c := &connection{Conn: tcp, tcp: tcp, all: l.all, listener: l}
	if l.tls != nil {
		c.tlsInput = &tlsInput{Conn: tcp, connection: c}
		c.Conn = tls.Server(c.tlsInput, l.tls)
		// This bounds the handshake, which net/http does not know of. It fails only on a closed connection.
		_ = c.SetDeadline(time.Now().Add(settings.StallTimeout))
	}
	if !l.all.add(c, cmp.Or(l.all.limit, settings.MaxConnections)) {
		return nil
	}
	return c
}
