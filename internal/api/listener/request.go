package listener

import (
	"io"
	"net/http"
)

// Handlers are what Serve gives a request to.
type Handlers struct {
	Handle http.HandlerFunc
	// Refuse answers a request with too many headers.
	Refuse http.HandlerFunc
	// IsHot tells the requests that a fastLoop may serve. Their handlers must not take long, since they do not hear of a
	// caller who has gone. They must give their replies a length, and keep nothing of a request but its strings.
	IsHot func(*http.Request) bool
}

// Serve charges a request's connection for its headers, and has it answered.
//
// The headerMeter has already estimated the headers on the wire, but that cannot replace this count. It does not see
// where pipelined requests begin, takes the start of a body for headers, and sees those of HTTP/2 only compressed.
func Serve(w http.ResponseWriter, r *http.Request, handlers *Handlers) {
	handle := handlers.Handle
	// A fastLoop has a buffer of a fixed size.
	if _, isFast := w.(*simpleReply); isFast {
		handle(w, r)
		return
	}
	cost, lines := headerCost(r)
	if lines > maxHeaderLines {
		handle = handlers.Refuse
	}
	c := connectionOf(r)
	switch {
	case c == nil:
		handle(w, r)
	case r.ProtoMajor == 2:
		c.serveHTTP2(handle, w, r, cost)
	default:
		c.charge(c.headers.replace(cost))
		isWorthTakingOver := c.countHot(r, handlers.IsHot(r))
		handle(w, r)
		if isWorthTakingOver {
			c.takeOver(w, r, handlers.IsHot)
		}
	}
}

// headerCost returns the memory of a request's first line and headers, and how many headers there are.
func headerCost(r *http.Request) (bytes int64, lines int) {
	size := len(r.RequestURI) + len(r.Host) + len(r.Method)
	for name, values := range r.Header {
		size += len(name)
		lines += len(values)
		for _, value := range values {
			size += len(value)
		}
	}
	for name := range r.Trailer {
		size += len(name)
		lines++
	}
	return int64(size + lines*headerLineCost), lines
}

// serveHTTP2 serves one stream, and charges the connection for as long as the request holds memory.
func (c *connection) serveHTTP2(handle http.HandlerFunc, w http.ResponseWriter, r *http.Request, headers int64) {
	cost := headers + http2StreamCost
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		// No such route reads a body, and net/http keeps nothing of one that is closed.
		_ = r.Body.Close()
		r.Body = http.NoBody
	case r.ContentLength < 0:
		cost += http2Window
	default:
		cost += min(r.ContentLength, http2Window)
	}
	c.charge(cost)
	defer c.charge(-cost)
	handle(w, r)
	// Otherwise net/http would wait for a slow reader after the charge has ended.
	_ = r.Body.Close()
	_ = http.NewResponseController(w).Flush()
}

// Protect keeps the connection of a request that has shown a token or a signature open, until done is called.
func Protect(r *http.Request) (done func()) {
	c := connectionOf(r)
	if c == nil {
		return func() {}
	}
	c.authorized.Add(1)
	return func() { c.authorized.Add(-1) }
}

// ProtectStream is Protect for a status stream that shares its connection. Streams have a limit of their own, so each
// gets the allowance that it would have on a connection to itself.
func ProtectStream(r *http.Request) (done func()) {
	c := connectionOf(r)
	if c == nil {
		return func() {}
	}
	cost, _ := headerCost(r)
	allowance := http2StreamCost + min(cost, connectionAllowance)
	c.streams.Add(1)
	c.charge(-allowance)
	return func() {
		c.charge(allowance)
		c.streams.Add(-1)
	}
}

// ChargeBody returns a copy of a request whose connection is charged for what is read of the body, until done is
// called. It is a copy because net/http goes by the type of its own request's body.
func ChargeBody(r *http.Request) (_ *http.Request, done func()) {
	c := connectionOf(r)
	if c == nil {
		return r, func() {}
	}
	body := &chargedBody{ReadCloser: r.Body, connection: c}
	charged := *r
	charged.Body = body
	return &charged, func() { c.charge(-body.charged) }
}

// chargedBody is the body of a request that has shown no token.
type chargedBody struct {
	io.ReadCloser
	connection *connection
	charged    int64
}

func (b *chargedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	// A buffer that grows as the bytes come takes up to twice their size.
	cost := 2 * int64(n)
	b.charged += cost
	b.connection.charge(cost)
	return n, err
}
