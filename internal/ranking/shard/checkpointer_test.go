package shard_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

// slowBlobs holds up the next file of a checkpoint once it is armed.
type slowBlobs struct {
	storage.Blobs
	isArmed   atomic.Bool
	isWriting chan struct{}
	freed     chan struct{}
}

func (b *slowBlobs) Put(name string, write func(io.Writer) error) error {
	if strings.HasPrefix(name, storage.StateFolder) && b.isArmed.Swap(false) {
		close(b.isWriting)
		<-b.freed
	}
	return b.Blobs.Put(name, write)
}

func TestWhatIsCountedDuringACheckpointIsKept(t *testing.T) {
	shop := servicetest.NewShop(t)
	disk := &slowBlobs{Blobs: shop.Stores.Blobs, isWriting: make(chan struct{}), freed: make(chan struct{})}
	disk.isArmed.Store(true)
	shop.Restart(func() { shop.Stores.Blobs = disk })
	shop.Send(shop.Sale("1", "mug", 2))
	shop.Run()
	shop.Reconfigure(shop.Settings)

	<-disk.isWriting
	shop.Send(shop.Sale("2", "cup", 1))
	shop.Run()
	close(disk.freed)
	testenv.Eventually(t, "the checkpoint is stored", func() bool { return shop.Status().Checkpointed > 0 })

	shop.Restart(func() {})
	shop.Run()
	testenv.Same(t, shop.Top(), []string{"mug 2", "cup 1"})
}

// crashingRecords keep no checkpoint after their first, as if the server had crashed then.
type crashingRecords struct {
	storage.Records
	hasCrashed atomic.Bool
}

func (r *crashingRecords) Put(ctx context.Context, name string, data []byte) error {
	if name == "checkpoint" && r.hasCrashed.Swap(true) {
		return nil
	}
	return r.Records.Put(ctx, name, data)
}

func TestACheckpointSaysWhichOldEventsItHasDropped(t *testing.T) {
	shop := servicetest.NewShop(t)
	shop.Send(shop.Sale("1", "mug", 2))
	shop.Wait(20 * board.Day)
	shop.Send(shop.Sale("2", "cup", 1))
	shop.Run()
	sound := shop.Stores.Records
	crashing := &crashingRecords{Records: sound}
	shop.Restart(func() {
		shop.Wait(20 * board.Day)
		shop.Stores.Records = crashing
	})
	testenv.Eventually(t, "a checkpoint drops the mugs", crashing.hasCrashed.Load)

	shop.Restart(func() {
		shop.Stores.Records = sound
		shop.Settings.Boards[board.DefaultName].Window = board.Window(60 * board.Day)
	})
	testenv.Eventually(t, "the longer window is complete", func() bool { return !shop.Run().Boards[0].Incomplete })
	testenv.Same(t, slices.Sorted(slices.Values(shop.Top())), []string{"cup 1", "mug 2"})
}

var errDeposed = errors.New("the lease has passed to another server")

type leasedRecords struct {
	storage.Records
	isDeposed bool
}

func (r *leasedRecords) Get(ctx context.Context, name string) ([]byte, error) {
	if r.isDeposed {
		return nil, errDeposed
	}
	return r.Records.Get(ctx, name)
}

func TestADeposedShardTakesNoSweptFileForALoss(t *testing.T) {
	shop := servicetest.NewShop(t)
	shop.Send(shop.Sale("1", "mug", 2))
	shop.Run()
	shop.Restart(func() {
		stores := shop.Stores
		records := &leasedRecords{Records: stores.Records}
		stores.Records = records
		e := env.New(shop.Settings, time.Now, slog.New(slog.DiscardHandler))
		local, err := shard.Open(t.Context(), shard.Options{Env: e, Stores: stores})
		testenv.Must(t, err)

		records.isDeposed = true
		deleteCheckpoint(t, stores.Blobs)
		testenv.Same(t, local.Verify(t.Context()), errDeposed)
		testenv.Same(t, e.Faults().Damaged, 0)
	})
}
