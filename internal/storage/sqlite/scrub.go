package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

var errReaderInTheWay = errors.New("the write-ahead log is being read, as by a backup; try again when that has ended")

// Scrub implements storage.Scrubber.
func (db *DB) Scrub(ctx context.Context) error { return scrub(ctx, db.writer) }

// Scrub implements ledger.Store.
func (db *Sales) Scrub(ctx context.Context) error { return scrub(ctx, db.Writer) }

// scrub writes a database anew, and empties its write-ahead log. SQLite leaves deleted rows in free pages and in that
// log. Even where it overwrites them, it leaves the copies that it made in a page's free space when it moved a row.
func scrub(ctx context.Context, writer *sql.DB) error {
	if _, err := writer.ExecContext(ctx, "VACUUM"); err != nil {
		return explain(err)
	}
	var isBusy bool
	var frames, copied int
	err := writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&isBusy, &frames, &copied)
	if err == nil && isBusy {
		return errReaderInTheWay
	}
	return explain(err)
}
