package sqlite

import (
	"path/filepath"
	"testing"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/trending"
)

func logOpener[Store any](t *testing.T) storetest.Opener[Store] {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	return func() Store {
		db, err := Open(path)
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, db.Close()) })
		return any(db).(Store)
	}
}

func TestLog(t *testing.T)     { storetest.Log(t, logOpener[storage.Log](t)) }
func TestRecords(t *testing.T) { storetest.Records(t, logOpener[storage.Records](t)) }

func TestTrending(t *testing.T) {
	open := logOpener[*DB](t)
	storetest.Trending(t, func() trending.Store { return open().Trending() })
}

func TestActions(t *testing.T) {
	open := logOpener[*DB](t)
	storetest.Actions(t, func() action.Store { return open().Actions() })
}

func TestCommitsAreSynced(t *testing.T) {
	var synchronous int
	testenv.Must(t, logOpener[*DB](t)().writer.QueryRow("PRAGMA synchronous").Scan(&synchronous))
	testenv.Same(t, synchronous, 2)
}
