package api_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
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
	s := &apitest.Shop{T: t, Folder: t.TempDir(), Wrap: func(stores *storage.Stores) {
		stores.Log, stores.Blobs = panickyLog{stores.Log, &counting}, panickyBlobs{stores.Blobs, &writing}
	}}
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	d, before := s.Sale("drop", 1, ""), s.Metric("panics_total")

	counting.Store(true)
	s.Sell(0, "kettle 3")
	testenv.Same(t, s.Top(), "kettle 3")

	writing.Store(true)
	s.Sell(0, "kettle 1")
	s.Service.RunSoon()
	testenv.Eventually(t, "both panics are counted", func() bool { return s.Metric("panics_total") == before+2 })
	testenv.Same(t, s.Top(), "kettle 4")
	testenv.Contains(t, s.Logs.String(), "worker=counting", "a planted fault")

	d.LineUp("ann")
	d.Pay("ann", "p").Want(t)
}
