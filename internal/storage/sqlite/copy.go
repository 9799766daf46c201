package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// Copy writes the database at one path, which a server may be writing to, to another as it is at one moment.
func Copy(ctx context.Context, from, to string) error { return logSchema.copy(ctx, from, to) }

func (s *schema) copy(ctx context.Context, from, to string) error {
	if err := s.vacuumInto(ctx, from, to); err != nil {
		return fmt.Errorf("%s: %w", from, explain(err))
	}
	if err := checkIntegrity(ctx, to); err != nil {
		return fmt.Errorf("%s: %w", from, explain(err))
	}
	return nil
}

func (s *schema) vacuumInto(ctx context.Context, from, to string) (err error) {
	db, err := connect(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if _, err := s.checkVersion(db); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", to)
	return err
}

// checkIntegrity finds the damage that VACUUM passes on, such as an index that differs from its table.
func checkIntegrity(ctx context.Context, path string) error {
	db, err := connect(path)
	if err != nil {
		return err
	}
	var finding string
	err = db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&finding)
	if err == nil && finding != "ok" {
		err = fmt.Errorf("%w (%s)", ErrCorrupt, finding)
	}
	return errors.Join(err, db.Close())
}

// Draft is a copy of brisk.db that is being made ready. It keeps its version, and stays one file.
type Draft struct{ *DB }

// OpenDraft opens what Copy or Salvage has written.
func OpenDraft(path string) (Draft, error) {
	db, err := connect(path)
	if err != nil {
		return Draft{}, err
	}
	return Draft{DB: newDB(pools{writer: db, readers: db})}, nil
}

// DeleteRecord deletes a record, if there is one.
func (d Draft) DeleteRecord(ctx context.Context, name string) error {
	_, err := d.writer.ExecContext(ctx, "DELETE FROM records WHERE name = ?", name)
	return explain(err)
}

// FillLog makes the log whole after a position, up to its end or to another position if that is later. Each batch
// that is missing becomes one that reads as damaged, so a server counts it as lost, and gives no position twice.
func (d Draft) FillLog(ctx context.Context, after, through int64, now order.Time) error {
	state, err := d.State(ctx)
	if err != nil {
		return err
	}
	through = max(through, after, state.Last)
	_, err = d.writer.ExecContext(ctx, `
		WITH RECURSIVE wanted(position) AS (SELECT ?1 + 1 UNION ALL SELECT position + 1 FROM wanted WHERE position < ?2)
		INSERT OR IGNORE INTO log SELECT position, ?3, 0, x'00' FROM wanted WHERE position <= ?2`,
		after, through, int64(now))
	if err != nil {
		return explain(err)
	}
	if _, err := d.writer.ExecContext(ctx, "DELETE FROM sqlite_sequence WHERE name = 'log'"); err != nil {
		return explain(err)
	}
	_, err = d.writer.ExecContext(ctx, "INSERT INTO sqlite_sequence VALUES ('log', ?)", through)
	return explain(err)
}

// DamagedPieces counts the pieces of trending streams whose checksums do not match.
func (db *DB) DamagedPieces(ctx context.Context) (damaged int, _ error) {
	rows, err := db.readers.QueryContext(ctx, "SELECT data FROM trending")
	if err != nil {
		return 0, explain(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the same
	for rows.Next() {
		var data sql.RawBytes
		if err := rows.Scan(&data); err != nil {
			return damaged, explain(err)
		}
		if stored.Verify(data) != nil {
			damaged++
		}
	}
	return damaged, explain(rows.Err())
}
