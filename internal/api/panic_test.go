package api_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/storage"
)

// trigger panics once after it has been armed.
type trigger struct{ atomic.Bool }

func (t *trigger) pull() {
	if t.Swap(false) {
		panic("a planted fault")
	}
}

type panickyLog struct {
	storage.Log
	*trigger
}

func (l panickyLog) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	l.pull()
	return l.Log.Read(ctx, after, maxBytes)
}

type panickyBlobs struct {
	storage.Blobs
	*trigger
}

func (b panickyBlobs) Put(name string, write func(io.Writer) error) error {
	b.pull()
	return b.Blobs.Put(name, write)
}

func TestAPanicInAWorkerEndsNeitherASaleNorTheLists(t *testing.T) {
	var counting, writing trigger
	s := &shop{t: t, folder: t.TempDir(), wrap: func(stores *ranking.Stores) {
		stores.Log, stores.Blobs = panickyLog{stores.Log, &counting}, panickyBlobs{stores.Blobs, &writing}
	}}
	s.start(plainDay, shopSecret)
	d, before := s.sale("drop", 1, ""), s.metric("panics_total")

	counting.Store(true)
	s.sell(0, "kettle 3")
	same(t, s.top(), "kettle 3")

	writing.Store(true)
	s.service.RunSoon()
	eventually(t, "both panics are counted", func() bool { return s.metric("panics_total") == before+2 })
	s.sell(0, "kettle 1")
	same(t, s.top(), "kettle 4")
	contains(t, s.logs.String(), "worker=counting", "a planted fault")

	d.lineUp("ann")
	d.pay("ann", "p").want(t)
}
