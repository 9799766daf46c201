package listener

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
)

const (
	// hotStreak is after how many hot requests in a row a connection moves to a fastLoop.
	hotStreak = 2
	// requestBufferBytes is the largest request that a fastLoop takes. It lies within a connection's allowance.
	requestBufferBytes = 8 << 10
)

// fastLoop serves the hot requests of one connection of HTTP/1.1, at about half the cost of net/http.
//
// Every connection begins with net/http. One that keeps asking for hot routes is hijacked after a reply, and is handed
// back, with all that has been read of it, at the first request that is not both hot and simple. So a request is read
// by only one of the two, and both give it to the same handler.
type fastLoop struct {
	connection *connection
	handler    http.Handler
	isHot      func(*http.Request) bool
	// template has what all the connection's requests share.
	template *http.Request

	// input has what has been read, from the start of the next request.
	input   []byte
	request simpleRequest
	reply   simpleReply
}

// countHot notes whether a request that net/http has read is hot, and reports whether enough in a row have been.
func (c *connection) countHot(r *http.Request, isHot bool) bool {
	isSmall := r.ContentLength >= 0 && r.ContentLength <= requestBufferBytes
	if !isHot || !isSmall || !r.ProtoAtLeast(1, 1) || r.Close || r.Header["Expect"] != nil {
		c.hotRequests = 0
		return false
	}
	c.hotRequests++
	return c.hotRequests >= hotStreak
}

// hasKnownEnd reports whether a reply is whole once it is flushed. net/http would end any other with a last chunk, but
// not after a hijack. It does not tell a reply's status, so a 304 is known by having a tag and no body.
func hasKnownEnd(header http.Header) bool {
	if header["Content-Type"] == nil {
		return header["Etag"] != nil
	}
	return bodyLength(http.StatusOK, header) >= 0
}

// takeOver moves the connection to a fastLoop, if a request has been read and answered to its end.
func (c *connection) takeOver(w http.ResponseWriter, r *http.Request, isHot func(*http.Request) bool) {
	if !hasKnownEnd(w.Header()) {
		return
	}
	controller := http.NewResponseController(w)
	if _, err := io.Copy(io.Discard, r.Body); err != nil || controller.Flush() != nil {
		return
	}
	server := r.Context().Value(http.ServerContextKey).(*http.Server)
	ctx := context.WithValue(context.Background(), http.ServerContextKey, server)
	template := (&http.Request{RemoteAddr: r.RemoteAddr}).WithContext(withConnection(ctx, c))
	loop := &fastLoop{connection: c, handler: server.Handler, isHot: isHot, template: template}
	if !c.listener.loops.add(loop) {
		return
	}
	c.hotRequests = 0
	c.isFast.Store(true)
	_, buffered, err := controller.Hijack()
	if err != nil {
		c.isFast.Store(false)
		c.listener.loops.remove(loop)
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // they are there
	loop.input = append(make([]byte, 0, requestBufferBytes), early...)
	loop.reply = simpleReply{conn: c.Conn, header: http.Header{}}
	go loop.run()
}

func (l *fastLoop) run() {
	c := l.connection
	defer c.listener.loops.remove(l)
	isHandedBack := false
	// The router has caught and logged any panic, and passes one on only to end a reply that is cut short.
	_ = supervise.Catch(func() error {
		defer ignoreAbort()
		isHandedBack = l.serve() && l.handBack()
		return nil
	})
	if !isHandedBack {
		_ = c.Close() // nothing more is to be sent
	}
}

func ignoreAbort() {
	if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // a panic's value
		panic(cause)
	}
}

// serve returns false once the connection has ended, and true at a request that is for net/http.
func (l *fastLoop) serve() bool {
	c := l.connection
	for {
		size, found, err := l.readRequest()
		if err != nil {
			return false
		}
		if found != parsed || !l.isHot(&l.request.request) {
			return true
		}
		c.activeAt.Store(c.all.clock.Load())
		l.reply.timeout = c.all.settings().StallTimeout
		l.handler.ServeHTTP(&l.reply, &l.request.request)
		if !l.reply.finish() {
			return false
		}
		l.input = l.input[:copy(l.input, l.input[size:])]
	}
}

// readRequest gives a request the stall timeout from its first byte, as net/http does.
func (l *fastLoop) readRequest() (size int, _ outcome, _ error) {
	l.skipEmptyLine()
	if len(l.input) == 0 {
		// Under load the next request comes while others have their turn, which saves a read that finds nothing.
		runtime.Gosched()
		if err := l.readMore(time.Now().Add(idleTimeout)); err != nil {
			return 0, incomplete, err
		}
		l.skipEmptyLine()
	}
	var deadline time.Time
	for {
		size, found := l.request.parse(l.input, l.template)
		if found != incomplete || size > cap(l.input) || len(l.input) == cap(l.input) {
			return size, found, nil
		}
		// Only a hot request is worth waiting for here.
		if size > 0 && !l.isHot(&l.request.request) {
			return size, notSimple, nil
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(l.connection.all.settings().StallTimeout)
		}
		if err := l.readMore(deadline); err != nil {
			return 0, incomplete, err
		}
	}
}

// skipEmptyLine passes over the line end that some clients send after a body, as net/http does.
func (l *fastLoop) skipEmptyLine() {
	if rest, isEmpty := bytes.CutPrefix(l.input, []byte("\r\n")); isEmpty {
		l.input = l.input[:copy(l.input, rest)]
	}
}

func (l *fastLoop) readMore(deadline time.Time) error {
	c := l.connection
	_ = c.SetReadDeadline(deadline) // it fails only if the read does
	// A stop sets its flag before it moves the deadline, so it cannot be missed.
	if c.listener.loops.isStopping.Load() {
		return http.ErrServerClosed
	}
	n, err := c.readBytes(l.input[len(l.input):cap(l.input)])
	l.input = l.input[:len(l.input)+n]
	if n > 0 {
		return nil
	}
	return err
}

// handBack gives net/http the connection as if it were a new one.
func (l *fastLoop) handBack() bool {
	c := l.connection
	c.unread = slices.Concat(l.input, c.unread)
	c.isFast.Store(false)
	c.headers.restart()
	return c.listener.offer(accepted{conn: c})
}
