package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/gcerrors"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

// maxBufferedBytes is about the most that sockets and proxies hold of an upload that has not arrived yet.
const maxBufferedBytes = 8 << 20

// watchdog ends calls that make no progress, however long the others take.
//
// Progress is any byte that the HTTP client sends or receives. A byte counts as sent once a socket's buffer has it,
// so the end of a slow upload looks like silence. A call therefore also gets the time that those bytes may still need.
type watchdog struct {
	// stallAfter is how long a call may move nothing, and stoppingStallAfter takes its place during a shutdown.
	stallAfter, stoppingStallAfter time.Duration
	// drainTime is how long maxBufferedBytes take on the slowest link that is supported, of 1 Mbit/s.
	drainTime time.Duration

	// stopping ends when a shutdown begins, and running when all calls are given up.
	stopping, running context.Context
	stop, giveUp      context.CancelFunc
}

func newWatchdog() *watchdog {
	w := &watchdog{stallAfter: 20 * time.Second, stoppingStallAfter: 3 * time.Second, drainTime: 64 * time.Second}
	w.stopping, w.stop = context.WithCancel(context.Background())
	w.running, w.giveUp = context.WithCancel(context.Background())
	return w
}

func (w *watchdog) beginShutdown(longest time.Duration) {
	w.stop()
	time.AfterFunc(longest, w.giveUp)
}

// watch runs a call, whose requests must use the context that it is given.
func (w *watchdog) watch(call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(w.running)
	defer cancel()
	p := &progress{watchdog: w}
	p.timer = time.AfterFunc(w.stallAfter, func() {
		if w.stopping.Err() != nil {
			w.giveUp()
		}
		cancel()
	})
	defer p.end()
	forget := context.AfterFunc(w.stopping, func() { p.note(0) })
	defer forget()

	switch err := call(context.WithValue(ctx, progressKey{}, p)); {
	case err == nil || errors.Is(err, storage.ErrNoSpace):
		return err
	case w.running.Err() != nil:
		return fmt.Errorf("the object storage %w in time, and the server is stopping", stored.ErrUnreachable)
	case ctx.Err() != nil:
		return fmt.Errorf("the object storage %w: it has been silent for %v", stored.ErrUnreachable, w.stallAfter)
	case gcerrors.Code(err) == gcerrors.NotFound && !strings.Contains(err.Error(), "NoSuchBucket"):
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	case strings.Contains(err.Error(), "StatusCode: 403"):
		return fmt.Errorf("the object storage refuses; "+
			"check the keys, and that they may list, read, write and delete: %s", err.Error())
	default:
		return fmt.Errorf("the object storage %w: %s", stored.ErrUnreachable, err.Error())
	}
}

// progress is the timer of one call, which its context carries to the HTTP client.
type progress struct {
	*watchdog
	mutex    sync.Mutex
	timer    *time.Timer
	sent     int
	hasEnded bool
}

type progressKey struct{}

// note starts the timer again, after so many more bytes have been sent.
func (p *progress) note(sent int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.sent = min(p.sent+sent, maxBufferedBytes)
	switch {
	case p.hasEnded:
	case p.stopping.Err() != nil:
		p.timer.Reset(p.stoppingStallAfter)
	default:
		p.timer.Reset(p.stallAfter + p.drainTime/maxBufferedBytes*time.Duration(p.sent))
	}
}

func (p *progress) end() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.hasEnded = true
	p.timer.Stop()
}

// progressClient tells a call's timer of the bytes that its requests move.
type progressClient struct{ s3.HTTPClient }

func (c progressClient) Do(request *http.Request) (*http.Response, error) {
	p, isWatched := request.Context().Value(progressKey{}).(*progress)
	if !isWatched {
		return c.HTTPClient.Do(request)
	}
	if request.Body != nil && request.Body != http.NoBody {
		request = request.Clone(request.Context())
		request.Body = progressReader{request.Body, p.note}
	}
	response, err := c.HTTPClient.Do(request)
	if err == nil {
		p.note(0)
		response.Body = progressReader{response.Body, func(int) { p.note(0) }}
	}
	return response, err
}

type progressReader struct {
	io.ReadCloser
	note func(bytes int)
}

func (r progressReader) Read(buffer []byte) (int, error) {
	n, err := r.ReadCloser.Read(buffer)
	if n > 0 {
		r.note(n)
	}
	return n, err
}
