package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/storage"
)

// One commit takes the batches that have come during the last, up to these limits.
const (
	maxGroupBatches = 1024
	maxGroupBytes   = 16 << 20
)

type waitingBatch struct {
	storage.Batch
	done chan error
}

var errClosed = errors.New("the log is closed")

// Append implements ranking.Log.
func (db *DB) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	waiting := &waitingBatch{batch, make(chan error, 1)}
	select {
	case db.appends <- waiting:
		err := <-waiting.done
		return waiting.Position, err
	case <-db.closing:
		return 0, errClosed
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (db *DB) commitBatches() {
	defer close(db.closed)
	for {
		select {
		case <-db.closing:
			return
		case first := <-db.appends:
			group := db.gather(first)
			err := supervise.Catch(func() error { return explain(db.insert(group)) })
			for _, waiting := range group {
				waiting.done <- err
			}
		}
	}
}

func (db *DB) gather(first *waitingBatch) []*waitingBatch {
	group := []*waitingBatch{first}
	for size := len(first.Data); size < maxGroupBytes && len(group) < maxGroupBatches; {
		select {
		case next := <-db.appends:
			group, size = append(group, next), size+len(next.Data)
		default:
			return group
		}
	}
	return group
}

func (db *DB) insert(group []*waitingBatch) error {
	tx, err := db.writer.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit, or a failure that SQLite has already undone
	statement, err := tx.Prepare("INSERT INTO log (stored_ms, newest_ms, data) VALUES (?, ?, ?)")
	if err != nil {
		return err
	}
	for _, batch := range group {
		result, err := statement.Exec(int64(batch.Stored), int64(batch.Newest), batch.Data)
		if err == nil {
			batch.Position, err = result.LastInsertId()
		}
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

// Read implements ranking.Log.
func (db *DB) Read(ctx context.Context, after int64, maxBytes int) (batches []storage.Batch, _ error) {
	rows, err := db.readers.QueryContext(ctx, "SELECT position, stored_ms, newest_ms, data FROM log WHERE position > ? ORDER BY position", after)
	if err != nil {
		return nil, explain(err)
	}
	for size := 0; size < maxBytes && err == nil && rows.Next(); {
		var b storage.Batch
		err = rows.Scan(&b.Position, &b.Stored, &b.Newest, &b.Data)
		batches, size = append(batches, b), size+len(b.Data)
	}
	return batches, explain(errors.Join(err, rows.Err(), rows.Close()))
}

// Trim implements ranking.Log. It works in small steps, so that appends never wait long.
func (db *DB) Trim(ctx context.Context, through int64) error {
	const stepBatches, sparePages, stepPages = 256, 8192, 512
	for deleted := int64(stepBatches); deleted == stepBatches; {
		result, err := db.writer.ExecContext(ctx,
			"DELETE FROM log WHERE position IN (SELECT position FROM log WHERE position <= ? ORDER BY position LIMIT ?)", through, stepBatches)
		if err == nil {
			deleted, err = result.RowsAffected()
		}
		if err != nil {
			return explain(err)
		}
	}
	// Freed pages are used again. Only those beyond the usual need go back to the disk.
	var free int
	err := db.writer.QueryRowContext(ctx, "PRAGMA freelist_count").Scan(&free)
	for ; err == nil && free > sparePages; free -= stepPages {
		_, err = db.writer.ExecContext(ctx, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", stepPages))
	}
	return explain(err)
}

// State implements ranking.Log.
func (db *DB) State(ctx context.Context) (state storage.LogState, err error) {
	err = db.readers.QueryRowContext(ctx, `
		SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'log'), 0),
			coalesce(sum(length(data)), 0), coalesce(min(stored_ms), 0), coalesce(max(newest_ms), 0)
		FROM log`).Scan(&state.Last, &state.Bytes, &state.OldestStored, &state.Newest)
	return state, explain(err)
}
