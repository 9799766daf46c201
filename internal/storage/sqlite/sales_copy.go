package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/storage/sqlstore"
)

// pauseIfCopy marks the sales of a database that CopySales has made as restored, however it has come to be opened.
// Such a copy is not in WAL mode, and a database that has been opened always is. So this must come before opening,
// and after a crash in between it is done again.
func pauseIfCopy(path string, now func() time.Time) error {
	db, err := connect(path, "synchronous(FULL)", "fullfsync(1)")
	if err != nil {
		return err
	}
	err = markRestoredIfCopy(db, now)
	if err := errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func markRestoredIfCopy(db *sql.DB, now func() time.Time) error {
	isCopy, err := isCopy(db)
	if err != nil || !isCopy {
		return err
	}
	copied := ledger.Ledger{Store: &sqlstore.DB{Writer: db, Readers: db, Dialect: dialect{now: now}}}
	return copied.MarkRestored(context.Background())
}

func isCopy(db *sql.DB) (bool, error) {
	version, err := salesSchema.checkVersion(db)
	if err != nil || version == 0 {
		return false, explain(err)
	}
	var mode string
	err = db.QueryRow("PRAGMA journal_mode").Scan(&mode)
	return mode != "wal", explain(err)
}
