// Package servicetest runs a single server's best-seller service on real stores, without HTTP, for the tests of its
// parts.
package servicetest

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
)

// NewStores returns empty ones in a temporary folder.
func NewStores(t *testing.T) storage.Stores {
	folder := t.TempDir()
	db, err := sqlite.Open(filepath.Join(folder, "brisk.db"))
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	return storage.Stores{
		Log:     db,
		Records: db,
		Blobs:   blob.NewFolder(folder, storage.OwnFolders),
		Tables:  blob.NewFolder(folder, storage.TableFolders),
	}
}

// Shop is a running service. It makes runs only on demand, and its clock moves only by Wait.
type Shop struct {
	*ranking.Service
	Stores   storage.Stores
	Settings *config.Ranking

	t      *testing.T
	waited atomic.Int64
}

// NewShop starts one whose only board counts the units of 30 days.
func NewShop(t *testing.T) *Shop {
	rules := board.Default()
	rules.Window = board.Window(30 * board.Day)
	s := &Shop{t: t, Stores: NewStores(t)}
	s.Settings = &config.Ranking{
		Boards:          map[string]*board.Board{board.DefaultName: &rules},
		LagDeadline:     time.Minute,
		StaleAfter:      time.Hour,
		CheckpointEvery: time.Hour,
		ArchiveEvery:    time.Hour,
		ArchiveKeep:     365 * board.Day,
		AuditAt:         -1,
		RunsMaxBytes:    1 << 30,
		MaxBacklogBytes: 1 << 30,
	}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *Shop) start() {
	var err error
	s.Service, err = ranking.Start(s.t.Context(), ranking.Options{
		Stores:   s.Stores,
		Settings: s.Settings,
		BuyerKey: "the key of a test",
		Now:      s.Now,
		Logger:   slog.New(slog.DiscardHandler),
	})
	testenv.Must(s.t, err)
	testenv.Eventually(s.t, "there is a first run", func() bool { return s.Runs.Live() != nil })
}

func (s *Shop) stop() { testenv.Must(s.t, s.Close(context.Background())) }

// Restart stops the service, calls a function, and starts the service again on the same stores.
func (s *Shop) Restart(meanwhile func()) {
	s.stop()
	// The cleanup needs a running service, even if the function ends the test.
	defer s.start()
	meanwhile()
}

// Now returns the time by the shop's clock.
func (s *Shop) Now() time.Time {
	return time.Date(2026, 3, 14, 12, 30, 0, 0, time.UTC).Add(time.Duration(s.waited.Load()))
}

// Wait moves the shop's clock on.
func (s *Shop) Wait(span time.Duration) { s.waited.Add(int64(span)) }

// Sale returns one that happens now.
func (s *Shop) Sale(orderID, productID string, units int) order.Event {
	item := order.Item{ProductID: productID, Units: order.Units(units) * order.Unit, HasUnits: true}
	return order.Event{Type: order.Sale, OrderID: orderID, Time: order.TimeOf(s.Now()), Item: item}
}

// Send has some events accepted together.
func (s *Shop) Send(events ...order.Event) ingest.Receipt {
	s.t.Helper()
	intake, err := s.Ingest.NewIntake()
	testenv.Must(s.t, err)
	for i := range events {
		testenv.Must(s.t, intake.Add(&events[i]))
	}
	receipt, err := s.Ingest.Accept(s.t.Context(), intake)
	testenv.Must(s.t, err)
	return receipt
}

// Run makes one, which may be held.
func (s *Shop) Run() *run.Record {
	s.t.Helper()
	made, err := s.Leader.Run(s.t.Context(), coordinator.Request{})
	testenv.Must(s.t, err)
	return made
}

// Top returns the live list of all products, each as its id and its units.
func (s *Shop) Top() []string {
	s.t.Helper()
	var scope refcount.Scope
	defer scope.Release()
	live, err := s.Runs.Open("", &scope)
	testenv.Must(s.t, err)
	view, err := live.Board("").Visible.View("", "")
	testenv.Must(s.t, err)
	list := view.Best(catalog.Root)
	var top []string
	for item := range list.Items(0, list.Len()) {
		top = append(top, item.ID+" "+item.Units.String())
	}
	return top
}
