package listener

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// replyBufferBytes is the size up to which a reply is sent with one write. A longer body is not copied.
const replyBufferBytes = 32 << 10

var replyBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, replyBufferBytes)) }}

// simpleReply is the http.ResponseWriter of a simpleRequest.
type simpleReply struct {
	conn    net.Conn
	timeout time.Duration
	header  http.Header

	// buffer is nil until the reply has begun.
	buffer *[]byte
	// missing is what is still to come of the body, or -1 if the end of the connection is to end it.
	missing int64
	err     error
}

func (w *simpleReply) Header() http.Header { return w.header }

// The request has been read already, and each write has a deadline of its own.
func (*simpleReply) SetReadDeadline(time.Time) error  { return nil }
func (*simpleReply) SetWriteDeadline(time.Time) error { return nil }

func (w *simpleReply) WriteHeader(status int) {
	if w.buffer != nil {
		return
	}
	w.buffer = replyBuffers.Get().(*[]byte)
	head := (*w.buffer)[:0]
	head = append(head, "HTTP/1.1 "...)
	head = strconv.AppendInt(head, int64(status), 10)
	head = append(append(head, ' '), http.StatusText(status)...)
	head = append(append(head, "\r\nDate: "...), currentDate()...)
	for name, values := range w.header {
		for _, value := range values {
			head = append(append(head, "\r\n"...), name...)
			head = append(append(head, ": "...), withoutLineBreaks(value)...)
		}
	}
	w.missing = bodyLength(status, w.header)
	if w.missing < 0 {
		head = append(head, "\r\nConnection: close"...)
	}
	head = append(head, "\r\n\r\n"...)
	*w.buffer = head
}

// bodyLength returns -1 unless the connection can go on after the reply.
func bodyLength(status int, header http.Header) int64 {
	if header["Connection"] != nil {
		return -1
	}
	if status == http.StatusNotModified || status == http.StatusNoContent {
		return 0
	}
	if values := header["Content-Length"]; len(values) == 1 {
		if length, err := strconv.ParseInt(values[0], 10, 64); err == nil {
			return length
		}
	}
	return -1
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

func withoutLineBreaks(value string) string {
	if strings.IndexByte(value, '\n') < 0 && strings.IndexByte(value, '\r') < 0 {
		return value
	}
	return lineBreaks.Replace(value)
}

func (w *simpleReply) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.missing >= 0 {
		if int64(len(data)) > w.missing {
			return 0, http.ErrContentLength
		}
		w.missing -= int64(len(data))
	}
	if len(*w.buffer)+len(data) <= replyBufferBytes {
		*w.buffer = append(*w.buffer, data...)
		return len(data), w.err
	}
	w.flush()
	w.send(data)
	return len(data), w.err
}

func (w *simpleReply) flush() {
	w.send(*w.buffer)
	*w.buffer = (*w.buffer)[:0]
}

func (w *simpleReply) send(data []byte) {
	if w.err == nil && len(data) > 0 {
		_ = w.conn.SetWriteDeadline(time.Now().Add(w.timeout)) // it fails only if the write does
		_, w.err = w.conn.Write(data)
	}
}

// finish sends the rest of the reply, and reports whether the connection can take another request.
func (w *simpleReply) finish() (canGoOn bool) {
	w.WriteHeader(http.StatusOK)
	w.flush()
	replyBuffers.Put(w.buffer)
	w.buffer = nil
	clear(w.header)
	return w.err == nil && w.missing == 0
}

type formattedDate struct {
	second int64
	text   string
}

var lastDate atomic.Pointer[formattedDate]

// currentDate formats each second once.
func currentDate() string {
	now := time.Now()
	date := lastDate.Load()
	if date == nil || date.second != now.Unix() {
		date = &formattedDate{second: now.Unix(), text: now.UTC().Format(http.TimeFormat)}
		lastDate.Store(date)
	}
	return date.text
}
