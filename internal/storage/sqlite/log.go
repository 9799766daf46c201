package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/groupcommit"
	"github.com/brisk/brisk/internal/storage"
)

// One commit takes the batches that have come during the one before, up to these limits.
const (
	maxGroupBatches = 1024
	maxGroupBytes   = 16 << 20
)

var errClosed = errors.New("the log is closed")

// Append implements storage.Log.
func (db *DB) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	ticket, err := db.appends.Add(groupcommit.NoLimit, batch)
	if err != nil {
		return 0, errClosed
	}
	position, err := ticket.Wait()
	return position, explain(err)
}

// insert writes batches in one transaction, and returns their positions.
func (db *DB) insert(batches []storage.Batch) ([]int64, error) {
	tx, err := db.writer.Begin()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit, or a failure that SQLite has already undone
	statement, err := tx.Prepare("INSERT INTO log (stored_ms, newest_ms, data) VALUES (?, ?, ?)")
	if err != nil {
		return nil, err
	}
	positions := make([]int64, len(batches))
	for i, batch := range batches {
		result, err := statement.Exec(int64(batch.Stored), int64(batch.Newest), batch.Data)
		if err != nil {
			return nil, err
		}
		positions[i], err = result.LastInsertId()
		if err != nil {
			return nil, err
		}
	}
	return positions, tx.Commit()
}

// Read implements storage.Log.
func (db *DB) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	rows, err := db.readers.QueryContext(ctx,
		"SELECT position, stored_ms, newest_ms, data FROM log WHERE position > ? ORDER BY position", after)
	if err != nil {
		return nil, explain(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the same
	var batches []storage.Batch
	for size := 0; size < maxBytes && rows.Next(); {
		var b storage.Batch
		if err := rows.Scan(&b.Position, &b.Stored, &b.Newest, &b.Data); err != nil {
			return batches, explain(err)
		}
		batches = append(batches, b)
		size += len(b.Data)
	}
	return batches, explain(rows.Err())
}

// Trim implements storage.Log. It works in small steps, so that appends never wait long.
func (db *DB) Trim(ctx context.Context, through int64) error {
	const stepBatches = 256
	for {
		result, err := db.writer.ExecContext(ctx,
			"DELETE FROM log WHERE position IN (SELECT position FROM log WHERE position <= ? ORDER BY position LIMIT ?)",
			through, stepBatches)
		if err != nil {
			return explain(err)
		}
		deleted, err := result.RowsAffected()
		if err != nil {
			return explain(err)
		}
		if deleted < stepBatches {
			return explain(db.shrink(ctx))
		}
	}
}

// shrink gives free pages back to the disk, except for those that the next appends will use again.
func (db *DB) shrink(ctx context.Context) error {
	const sparePages, stepPages = 8192, 512
	var free int
	if err := db.writer.QueryRowContext(ctx, "PRAGMA freelist_count").Scan(&free); err != nil {
		return err
	}
	for ; free > sparePages; free -= stepPages {
		if _, err := db.writer.ExecContext(ctx, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", stepPages)); err != nil {
			return err
		}
	}
	return nil
}

// State implements storage.Log.
func (db *DB) State(ctx context.Context) (state storage.LogState, err error) {
	err = db.readers.QueryRowContext(ctx, `
		SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'log'), 0),
			coalesce(sum(length(data)), 0), coalesce(min(stored_ms), 0), coalesce(max(newest_ms), 0)
		FROM log`).Scan(&state.Last, &state.Bytes, &state.OldestStored, &state.Newest)
	return state, explain(err)
}
