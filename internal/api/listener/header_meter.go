package listener

import (
	"bytes"
	"net/http"
	"sync"
)

// headerMeter estimates what net/http holds of a connection's unfinished headers, which no handler has seen yet.
// It watches the bytes that net/http reads. Each method returns by how much the estimate has changed.
type headerMeter struct {
	mutex    sync.Mutex
	estimate int64
	// prefaceBytes is how much of the preface of HTTP/2 the connection has begun with, or -1 if it began otherwise.
	prefaceBytes int
	http1        http1Headers
	http2        http2Headers
}

const http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

func (m *headerMeter) isHTTP2() bool { return m.prefaceBytes == len(http2Preface) }

func (m *headerMeter) set(estimate int64) (change int64) {
	change = estimate - m.estimate
	m.estimate = estimate
	return change
}

// beforeRead is called when net/http wants more bytes. So any headers that it has begun are unfinished.
func (m *headerMeter) beforeRead() (change int64, hasTooManyLines bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case m.isHTTP2():
		return m.set(m.http2.cost()), false
	case m.http1.isFinished:
		return 0, false
	}
	// The request's first line is no header.
	return m.set(m.http1.cost()), m.http1.lines > maxHeaderLines+1
}

func (m *headerMeter) afterRead(data []byte) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.prefaceBytes >= 0 && !m.isHTTP2() {
		rest := http2Preface[m.prefaceBytes:]
		size := min(len(data), len(rest))
		if string(data[:size]) == rest[:size] {
			m.prefaceBytes += size
			data = data[size:]
		} else {
			m.prefaceBytes = -1
		}
	}
	if m.isHTTP2() {
		m.http2.scan(data)
	} else {
		m.http1.scan(data)
	}
}

// replace sets the exact cost of a request of HTTP/1. That holds until the connection is idle again.
func (m *headerMeter) replace(cost int64) (change int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.set(cost)
}

// restart is for a hijacked connection that net/http is to take for a new one.
func (m *headerMeter) restart() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.prefaceBytes = 0
	m.http1 = http1Headers{}
}

func (m *headerMeter) noteState(state http.ConnState) (change int64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case m.isHTTP2():
	case state == http.StateActive:
		m.http1.isFinished = true
	case state == http.StateIdle:
		m.http1 = http1Headers{lastFields: m.http1.lastFields, earlyFields: m.http1.lastFields}
		return m.set(0)
	case state == http.StateHijacked:
		return m.set(0)
	}
	return 0
}

// http1Headers counts the headers of one request.
type http1Headers struct {
	isFinished   bool
	bytes, lines int
	// net/http reads ahead, so some of a request's headers may have come with the request before. lastFields is how
	// many headers the newest read could have held, and earlyFields is what that was when this request began.
	lastFields, earlyFields int
}

// readAheadBytes is the size of net/http's buffer.
const readAheadBytes = 4 << 10

func (h *http1Headers) scan(data []byte) {
	// A larger read goes straight into a body. By reading one byte, net/http only watches for the client to leave.
	if h.isFinished && (len(data) > readAheadBytes || len(data) <= 1) {
		return
	}
	lines := bytes.Count(data, []byte("\n"))
	h.lastFields = min(lines, bytes.Count(data, []byte(":")))
	if !h.isFinished {
		h.bytes += len(data)
		h.lines += lines
	}
}

func (h *http1Headers) cost() int64 { return int64(h.bytes + (h.lines+h.earlyFields)*headerLineCost) }

// http2Headers follows the frames of HTTP/2, to find a block of headers that has begun and not ended.
type http2Headers struct {
	// head is the part of the current frame's head that has come, and payloadLeft is what is missing of its payload.
	head                   [9]byte
	headBytes, payloadLeft int
	// blockBytes is the size so far of the unfinished block, and largestBlock is that of the largest finished one.
	blockBytes, largestBlock int
}

// The values that RFC 9113 gives to the parts of a frame's head.
const (
	headersFrame, continuationFrame = 0x1, 0x9
	endHeadersFlag                  = 0x4
)

func (h *http2Headers) scan(data []byte) {
	for len(data) > 0 {
		if h.headBytes < len(h.head) {
			copied := copy(h.head[h.headBytes:], data)
			h.headBytes += copied
			data = data[copied:]
			if h.headBytes < len(h.head) {
				return
			}
			h.payloadLeft = int(h.head[0])<<16 | int(h.head[1])<<8 | int(h.head[2])
		}
		size := min(h.payloadLeft, len(data))
		h.payloadLeft -= size
		data = data[size:]
		hasHeaders := h.head[3] == headersFrame || h.head[3] == continuationFrame
		if hasHeaders {
			h.blockBytes += size
		}
		if h.payloadLeft > 0 {
			return
		}
		h.headBytes = 0
		if hasHeaders && h.head[4]&endHeadersFlag != 0 {
			h.largestBlock = max(h.largestBlock, h.blockBytes)
			h.blockBytes = 0
		}
	}
}

// cost allows for compression, by which one byte can stand for a whole header. The decoder keeps its largest buffer.
func (h *http2Headers) cost() int64 {
	const decodedHeaderBytes = 48
	return int64(min(h.blockBytes*decodedHeaderBytes, 2*maxHeaderBytes) + h.largestBlock)
}
