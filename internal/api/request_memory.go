package api

import (
	"container/list"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// The limits of requests that anybody can send.
const (
	// maxHeaderBytes has room for 100 of the longest ids, each byte percent-encoded, and for a browser's cookies.
	maxHeaderBytes = 128 << 10
	// maxHeaderLines has room for a proxy that puts each of a browser's cookies on a line of its own.
	maxHeaderLines = 500
	// connectionAllowance is what a connection's requests may hold without drawing on the shared budget.
	// An ordinary request stays within it.
	connectionAllowance = 16 << 10
	// sharedRequestBytes is what all connections together may hold beyond their allowances.
	sharedRequestBytes = 128 << 20
)

// Estimates of what net/http keeps beside the bytes themselves.
const (
	headerLineCost  = 128
	http2StreamCost = 12 << 10
	// http2Window is how much of a body a client may send before the handler has read it.
	http2Window = 1 << 20
)

var errTooManyHeaders = problemOf(http.StatusRequestHeaderFieldsTooLarge, "too_large",
	"the request has more than the limit of %d header lines; send fewer", maxHeaderLines)

// requestBudget bounds the memory that unfinished requests hold.
//
// Each connection is charged for the headers, and the bodies without a token, that have really come. What passes its
// allowance counts against one shared limit. Past that limit, the connections that have been over their allowance for
// longest are closed. A sound request with large headers is over its allowance only for the moment that it takes, so
// it is the slow senders who lose their connections, and they cannot keep anybody out.
type requestBudget struct {
	mutex sync.Mutex
	total int64
	// overAllowance has the connections that are over their allowance, in the order in which they passed it.
	overAllowance list.List
	closed        atomic.Int64
}

// excess is one connection's part of a requestBudget, whose mutex guards it.
type excess struct {
	bytes int64
	place *list.Element
}

// charge adds to what a connection holds, or subtracts from it.
func (c *connection) charge(bytes int64) {
	if bytes == 0 {
		return
	}
	after := c.held.Add(bytes)
	if max(after, after-bytes) > connectionAllowance {
		c.all.budget.update(c)
	}
}

// update notes by how much a connection is over its allowance, and closes others if that passes the shared limit.
func (b *requestBudget) update(c *connection) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	over := max(c.held.Load()-connectionAllowance, 0)
	if c.isClosed.Load() {
		over = 0
	}
	b.setExcess(c, over)
	for place := b.overAllowance.Front(); place != nil && b.total > sharedRequestBytes; {
		oldest := place.Value.(*connection)
		place = place.Next()
		if oldest.authorized.Load() == 0 {
			oldest.cut()
			b.setExcess(oldest, 0)
			b.closed.Add(1)
		}
	}
}

func (b *requestBudget) setExcess(c *connection, bytes int64) {
	b.total += bytes - c.excess.bytes
	c.excess.bytes = bytes
	switch {
	case bytes > 0 && c.excess.place == nil:
		c.excess.place = b.overAllowance.PushBack(c)
	case bytes == 0 && c.excess.place != nil:
		b.overAllowance.Remove(c.excess.place)
		c.excess.place = nil
	}
}

// headerCost returns what a request's first line and headers hold, and how many headers there are.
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

// serveStream serves a request of HTTP/2, and charges its connection for as long as the request holds memory.
func (c *connection) serveStream(handler http.HandlerFunc, w http.ResponseWriter, r *http.Request, headers int64) {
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
	handler(w, r)
	// Otherwise net/http would wait for a slow reader after the charge has ended.
	_ = r.Body.Close()
	_ = http.NewResponseController(w).Flush()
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

// chargeBody charges the call's connection for what is read of its body, until done is called.
func (c *call) chargeBody() (done func()) {
	own := connectionOf(c.request)
	if own == nil {
		return func() {}
	}
	body := &chargedBody{ReadCloser: c.request.Body, connection: own}
	// net/http goes by the type of its own request's body, so that one stays as it is.
	request := *c.request
	request.Body = body
	c.request = &request
	return func() { own.charge(-body.charged) }
}
