package sqlite

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
)

func standingClock() time.Time { return time.Unix(1_800_000_000, 0) }

func opener[Store any](t *testing.T) storetest.Opener[Store] {
	path := filepath.Join(t.TempDir(), "sales.db")
	return func() Store {
		db, err := OpenSales(path, standingClock)
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, db.Close()) })
		return any(db).(Store)
	}
}

func TestJournal(t *testing.T) { storetest.Journal(t, opener[queue.Journal](t)) }
func TestLedger(t *testing.T)  { storetest.Ledger(t, opener[ledger.Store](t)) }
func TestOutbox(t *testing.T)  { storetest.Outbox(t, opener[outbox.Store](t)) }

func TestLedgerIsLinearizable(t *testing.T) {
	storetest.LedgerIsLinearizable(t, opener[ledger.Store](t)())
}

func TestIntakeOnTheJournal(t *testing.T) {
	open := opener[queue.Journal](t)
	storetest.Intake(t, func() queue.Intake { return memory.NewIntake(open()) })
}

func TestSalesAreSyncedAndAGapOrANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sales.db")
	db, err := OpenSales(path, standingClock)
	testenv.Must(t, err)
	var synchronous int
	testenv.Must(t, db.Writer.QueryRow("PRAGMA synchronous").Scan(&synchronous))
	testenv.Same(t, synchronous, 2)
	_, err = db.Writer.Exec("INSERT INTO journal VALUES (1, 1, x'00'), (1, 3, x'00'); PRAGMA user_version = 999")
	testenv.Must(t, err)
	_, err = db.ReadBatches(t.Context(), 1, 0)
	testenv.Same(t, errors.Is(err, stored.ErrDamaged), true)
	testenv.Must(t, db.Close())
	_, err = OpenSales(path, standingClock)
	testenv.Same(t, errors.Is(err, stored.ErrNewer), true)
}
