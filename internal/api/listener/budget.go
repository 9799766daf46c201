package listener

import (
	"container/list"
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

// memoryBudget bounds the memory that unfinished requests hold.
//
// Each connection is charged for the headers, and the bodies without a token, that have really come. What passes its
// allowance counts against one shared limit. Past that limit, the connections that have been over their allowance for
// longest are closed. A sound request with large headers is over its allowance only for the moment that it takes, so
// it is the slow senders who lose their connections, and they cannot keep anybody out.
type memoryBudget struct {
	// closed counts the connections that were closed for the budget.
	closed atomic.Int64

	mutex sync.Mutex
	// total is the sum of all overdrafts.
	total int64
	// overdrafts has an *overdraft for each connection that is over its allowance, the earliest first.
	overdrafts list.List
	elementOf  map[*connection]*list.Element
}

// overdraft is by how much a connection is over its allowance.
type overdraft struct {
	connection *connection
	bytes      int64
}

// update notes a connection's overdraft, and closes connections while the total is past the shared limit.
func (b *memoryBudget) update(c *connection) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	over := max(c.charged.Load()-connectionAllowance, 0)
	if c.isClosed.Load() {
		over = 0
	}
	b.setOverdraft(c, over)
	for element := b.overdrafts.Front(); element != nil && b.total > sharedRequestBytes; {
		oldest := element.Value.(*overdraft).connection
		element = element.Next()
		if oldest.authorized.Load() == 0 {
			oldest.abort()
			b.setOverdraft(oldest, 0)
			b.closed.Add(1)
		}
	}
}

func (b *memoryBudget) setOverdraft(c *connection, bytes int64) {
	element := b.elementOf[c]
	if element == nil {
		if b.elementOf == nil {
			b.elementOf = map[*connection]*list.Element{}
		}
		element = b.overdrafts.PushBack(&overdraft{connection: c})
		b.elementOf[c] = element
	}
	current := element.Value.(*overdraft)
	b.total += bytes - current.bytes
	current.bytes = bytes
	if bytes == 0 {
		b.overdrafts.Remove(element)
		delete(b.elementOf, c)
	}
}
