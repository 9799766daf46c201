package sales

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/api/listener"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/base/supervise"
)

const (
	eventStream = "text/event-stream"
	// streamBufferBytes keeps what the kernel holds for a reader that has stopped small, so that it shows soon.
	streamBufferBytes = 16 << 10
)

// streams counts the status streams, and ends them when the server stops.
type streams struct {
	open, dropped atomic.Int64
	stopping      context.Context
	stop          context.CancelFunc
}

func newStreams() *streams {
	s := &streams{}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// subscriber is one stream's connection.
type subscriber interface {
	write(event []byte, within time.Duration) error
	// await returns when the context ends or the time has passed, and false once the reader has gone.
	await(changed context.Context, timeout time.Duration) bool
}

func (h *Handler) stream(c *route.Call) error {
	if _, _, err := h.sales.Live.Watch(c.ID); err != nil {
		return err
	}
	c.Header().Set("Content-Type", eventStream)
	c.Header().Set("Cache-Control", "no-cache, no-store, no-transform")
	c.Header().Set("X-Accel-Buffering", "no")
	if c.Request.Method == http.MethodHead {
		c.WriteHeader(http.StatusOK)
		return nil
	}
	if h.streams.open.Add(1) > int64(c.Policy.MaxStreams) {
		h.streams.open.Add(-1)
		c.Header()["Cache-Control"] = route.NoStore
		problem := route.Overloaded(fmt.Sprintf("the limit of %d streams is open, so poll the status meanwhile",
			c.Policy.MaxStreams))
		problem.RetryAfter = 30 * time.Second
		return problem
	}
	// Each page waits another time before it reconnects, so that a restart does not bring all back at once.
	opening := fmt.Appendf(nil, "retry: %d\n", 1000+rand.IntN(9000))
	conn, _, err := http.NewResponseController(c.Writer).Hijack()
	if err != nil {
		defer listener.ProtectStream(c.Request)()
		c.ClearDeadlines()
		c.WriteHeader(http.StatusOK)
		ctx, leave := context.WithCancel(c.Request.Context())
		defer leave()
		defer context.AfterFunc(h.streams.stopping, leave)()
		h.follow(c.ID, sharedListener{c.Writer, ctx}, opening)
		return nil
	}
	// The handler returns, so net/http's two goroutines and its buffers are freed.
	c.Status = http.StatusOK
	c.SetRequestID()
	c.Header().Set("Connection", "close")
	head := bytes.NewBufferString("HTTP/1.1 200 OK\r\n")
	_ = c.Header().Write(head) // into memory
	// The id is part of the request's first line, which may be long.
	go h.followAlone(strings.Clone(c.ID), conn, append(append(head.Bytes(), "\r\n"...), opening...))
	return nil
}

func (h *Handler) followAlone(id string, conn net.Conn, opening []byte) {
	defer conn.Close() //nolint:errcheck // nothing that matters is still to be sent
	defer context.AfterFunc(h.streams.stopping, func() { _ = conn.Close() })()
	listener.SetWriteBuffer(conn, streamBufferBytes)
	supervise.Once(h.logger, "stream", func() { h.follow(id, ownListener{conn}, opening) })
}

// follow always sends the newest status, so a reader that is slow misses some and none queues up.
func (h *Handler) follow(id string, to subscriber, prefix []byte) {
	defer h.streams.open.Add(-1)
	for {
		status, changed, err := h.sales.Live.Watch(id)
		if err != nil {
			return
		}
		settings := h.policy()
		if err := to.write(append(append(append(prefix, "data: "...), status...), "\n\n"...),
			settings.StallTimeout); err != nil {
			if errors.Is(err, os.ErrDeadlineExceeded) {
				h.streams.dropped.Add(1)
			}
			return
		}
		prefix = nil
		if !to.await(changed, settings.Heartbeat) {
			return
		}
		// A page cannot see a comment, so the status goes with it.
		if changed.Err() == nil {
			prefix = []byte(": heartbeat\n")
		}
	}
}

// ownListener has a connection of HTTP/1 to itself.
type ownListener struct{ net.Conn }

func (l ownListener) write(event []byte, within time.Duration) error {
	_ = l.SetWriteDeadline(time.Now().Add(within)) // it fails only if the write does
	_, err := l.Write(event)
	return err
}

// await reads, which shows at once when the reader goes. A change wakes it through the deadline.
func (l ownListener) await(changed context.Context, timeout time.Duration) bool {
	_ = l.SetReadDeadline(time.Now().Add(timeout))
	defer context.AfterFunc(changed, func() { _ = l.SetReadDeadline(time.Unix(1, 0)) })()
	_, err := l.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// sharedListener is one stream of an HTTP/2 connection.
type sharedListener struct {
	writer http.ResponseWriter
	ctx    context.Context
}

func (l sharedListener) write(event []byte, within time.Duration) error {
	controller := http.NewResponseController(l.writer)
	_ = controller.SetWriteDeadline(time.Now().Add(within))
	_, err := l.writer.Write(event)
	return errors.Join(err, controller.Flush(), controller.SetWriteDeadline(time.Time{}))
}

func (l sharedListener) await(changed context.Context, timeout time.Duration) bool {
	select {
	case <-changed.Done():
	case <-time.After(timeout):
	case <-l.ctx.Done():
	}
	return l.ctx.Err() == nil
}
