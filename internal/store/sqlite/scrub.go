package sqlite

import (
	"context"
	"errors"
)

var errReaderInTheWay = errors.New("the write-ahead log cannot be emptied while another process reads the database")

// Scrub implements ranking.Scrubber. SQLite leaves deleted rows in free pages, in the gaps of used ones, and in its
// write-ahead log. Overwriting each batch as it is trimmed would double the log's writes,
// so the file is written anew instead.
func (db *DB) Scrub(ctx context.Context) error {
	if _, err := db.writer.ExecContext(ctx, "VACUUM"); err != nil {
		return explain(err)
	}
	var isBusy bool
	var frames, copied int
	err := db.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&isBusy, &frames, &copied)
	if err == nil && isBusy {
		return errReaderInTheWay
	}
	return explain(err)
}
