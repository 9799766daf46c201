package sale_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
)

// failingPeers cannot tell what has changed.
type failingPeers struct{ ledger.Peers }

func (failingPeers) Marks(context.Context, []string) (map[string]ledger.Mark, error) {
	return nil, errInjected
}

// causeCounter counts the lines of a log that name errInjected.
type causeCounter struct{ atomic.Int64 }

func (c *causeCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), errInjected.Error()) {
		c.Add(1)
	}
	return len(line), nil
}

func TestAServerWithoutSalesLogsThatItCannotFollowItsPeers(t *testing.T) {
	db, err := sqlite.OpenSales(filepath.Join(t.TempDir(), "sales.db"), time.Now)
	testenv.Must(t, err)
	defer func() { testenv.Must(t, db.Close()) }()
	var causes causeCounter
	service, err := sale.Start(t.Context(), sale.Options{
		Stores:   live.Stores{Intake: memory.NewIntake(db), Ledger: db, Peers: failingPeers{}},
		Settings: &config.Sales{Keys: []string{"key"}}, Now: time.Now, Logger: slog.New(slog.NewTextHandler(&causes, nil)),
	})
	testenv.Must(t, err)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	running.Go(func() { service.Run(ctx) })
	testenv.Eventually(t, "the log names the cause", func() bool { return causes.Load() > 0 })
}
