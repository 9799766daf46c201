package blob

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

var must = testenv.Must

// link is a proxy before the S3 server, which can be slow or silent.
type link struct {
	*Storage
	files storage.Blobs
	// bytesPerSecond limits each body, unless it is 0.
	bytesPerSecond int
	// swallows says which requests get no answer, and swallowed counts them.
	swallows  func(*http.Request) bool
	swallowed atomic.Int64
}

func (l *link) open(t *testing.T) *link {
	address := fmt.Sprintf(testenv.SharedServers(t).S3, testenv.NewName())
	_, endpoint, _ := strings.Cut(address, "endpoint=")
	target, err := url.Parse(endpoint)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Body = l.throttle(response.Body)
		return nil
	}
	ended := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if l.swallows != nil && l.swallows(request) {
			l.swallowed.Add(1)
			<-ended
			return
		}
		request.Body = l.throttle(request.Body)
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(func() { close(ended); server.Close() })
	l.Storage, err = OpenStorage(t.Context(), strings.Replace(address, endpoint, server.URL, 1), t.TempDir())
	must(t, err)
	l.files, err = l.Area("shards/1", []string{"layers"})
	must(t, err)
	return l
}

func (l *link) throttle(body io.ReadCloser) io.ReadCloser {
	if l.bytesPerSecond == 0 {
		return body
	}
	began, moved := time.Now(), 0
	return progressReader{body, func(bytes int) {
		moved += bytes
		time.Sleep(time.Until(began.Add(time.Duration(moved) * time.Second / time.Duration(l.bytesPerSecond))))
	}}
}

func (l *link) put(content []byte) error {
	return l.files.Put("layers/1", func(out io.Writer) error { _, err := out.Write(content); return err })
}

// roundTrip sends a file, and fetches it again.
func (l *link) roundTrip(t *testing.T, size int) {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	must(t, l.put(content))
	must(t, l.Forget("shards/1"))
	var scope refcount.Scope
	defer scope.Release()
	file, err := l.files.Open("layers/1", &scope)
	must(t, err)
	testenv.Same(t, bytes.Equal(file.Bytes, content), true)
}

func (l *link) unfinished(t *testing.T) int {
	count, err := l.UnfinishedUploads()
	must(t, err)
	return count
}

func TestASteadyUploadMayTakeLongerThanAStall(t *testing.T) {
	t.Parallel()
	// It takes 5 s. A stall is 2 s, and up to 2 s more for what the sockets hold.
	l := (&link{bytesPerSecond: 3 << 20}).open(t)
	l.bucket.stallAfter, l.bucket.drainTime = 2*time.Second, 2*time.Second
	must(t, l.put(make([]byte, 15<<20)))
}

func TestChaosSlowLinkOfFourMegabits(t *testing.T) {
	if os.Getenv("BRISK_TEST_CHAOS") == "" {
		t.Skip("skipped: it takes over a minute, and make chaos runs it")
	}
	(&link{bytesPerSecond: 500_000}).open(t).roundTrip(t, 18<<20)
}

func TestAFailedUploadIsAborted(t *testing.T) {
	t.Parallel()
	isSecondPart := func(request *http.Request) bool { return request.URL.Query().Get("partNumber") == "2" }
	l := (&link{swallows: isSecondPart}).open(t)
	failure := make(chan error)
	go func() { failure <- l.put(make([]byte, partBytes+1)) }()
	testenv.Eventually(t, "the second part hangs", func() bool { return l.swallowed.Load() > 0 })
	testenv.Same(t, l.unfinished(t), 1)
	l.bucket.giveUp()
	testenv.Same(t, errors.Is(<-failure, stored.ErrUnreachable), true)
	l.bucket.watchdog = newWatchdog()
	testenv.Eventually(t, "the upload is aborted", func() bool { return l.unfinished(t) == 0 })
}

func TestOnlyOwnUploadsThatStandStillAreTakenForAbandoned(t *testing.T) {
	t.Parallel()
	b, ctx := new(link).open(t).bucket, t.Context()
	// begin returns a function that adds a part, which fails once the upload is aborted.
	begin := func(key string) func() error {
		key, part := b.prefix+key, int32(0)
		upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
		must(t, err)
		return func() error {
			part++
			_, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: &b.name, Key: &key, UploadId: upload.UploadId, PartNumber: &part,
				Body: strings.NewReader("part"),
			})
			return err
		}
	}
	crashed, live, foreign := begin("shards/1/layers/1.brisk"), begin("runs/2.brisk"), begin("dumps/shop.sql")
	must(t, crashed())
	seen, err := b.abortUnchanged(nil)
	must(t, err)
	must(t, live())
	_, err = b.abortUnchanged(seen)
	must(t, err)
	testenv.Contains(t, fmt.Sprint(crashed()), "NoSuchUpload")
	must(t, live())
	must(t, foreign())
}

func TestASilentServerFailsACall(t *testing.T) {
	t.Parallel()
	l := (&link{swallows: func(*http.Request) bool { return true }}).open(t)
	l.bucket.stallAfter = 100 * time.Millisecond
	testenv.Contains(t, fmt.Sprint(l.put([]byte("small"))), "has been silent")
}

func TestAShutdownEndsHungCallsAndLetsOthersFinish(t *testing.T) {
	t.Parallel()
	l := (&link{swallows: func(request *http.Request) bool { return request.URL.Query().Has("list-type") }}).open(t)
	l.bucket.stallAfter, l.bucket.stoppingStallAfter = time.Hour, time.Hour
	l.BeginShutdown(time.Hour)
	must(t, l.put([]byte("the last checkpoint")))

	l.bucket.watchdog = newWatchdog()
	l.bucket.stallAfter, l.bucket.stoppingStallAfter = time.Hour, 100*time.Millisecond
	failure := make(chan error)
	go func() { _, err := l.files.List(); failure <- err }()
	testenv.Eventually(t, "the call hangs", func() bool { return l.swallowed.Load() > 0 })
	l.BeginShutdown(time.Hour)
	testenv.Contains(t, fmt.Sprint(<-failure), "the server is stopping")
	// Later calls do not wait in their turn.
	_, err := l.files.List()
	testenv.Contains(t, fmt.Sprint(err), "the server is stopping")
	testenv.Same(t, l.swallowed.Load(), 1)
}
