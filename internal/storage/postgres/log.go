package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/storage"
)

// Log is the event log of a cluster without Kafka, which has one shard. It is a storage.ShardLogs and a storage.Log.
type Log struct{ db *DB }

// Log returns the schema's.
func (db *DB) Log() Log { return Log{db} }

// Of implements storage.ShardLogs.
func (l Log) Of(int) storage.Log { return l }

// Send implements storage.ShardLogs.
func (l Log) Send(ctx context.Context, pieces []storage.ShardBatch) error {
	_, err := l.append(ctx, pieces)
	return err
}

// Append implements storage.Log.
func (l Log) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	return l.append(ctx, []storage.ShardBatch{{Batch: batch}})
}

// append takes a lock, so that positions become visible in their order.
func (l Log) append(ctx context.Context, pieces []storage.ShardBatch) (last int64, _ error) {
	err := l.db.inTurn(ctx, l.db.lockKey("log", ""), func(statements *pgx.Batch) {
		for _, p := range pieces {
			statements.Queue("INSERT INTO log (stored_ms, newest_ms, data) VALUES ($1, $2, $3) RETURNING position",
				int64(p.Stored), int64(p.Newest), p.Data).
				QueryRow(func(row pgx.Row) error { return row.Scan(&last) })
		}
	})
	return last, err
}

// Read implements storage.Log.
func (l Log) Read(ctx context.Context, after int64, maxBytes int) (batches []storage.Batch, _ error) {
	var b storage.Batch
	err := each(ctx, l.db.control, []any{&b.Position, (*int64)(&b.Stored), (*int64)(&b.Newest), &b.Data}, func() error {
		batches = append(batches, b)
		return nil
	}, `
		SELECT position, stored_ms, newest_ms, data FROM (
			SELECT *, sum(length(data)) OVER (ORDER BY position) - length(data) AS before FROM (SELECT * FROM log WHERE position > $1 ORDER BY position LIMIT 4096) AS next
		) AS sized WHERE before < $2 ORDER BY position`, after, maxBytes)
	return batches, err
}

// Trim implements storage.Log.
func (l Log) Trim(ctx context.Context, through int64) error {
	return exec(ctx, l.db.control, "WITH trimmed AS (DELETE FROM log WHERE position <= $1) UPDATE log_end SET "+
		"position = $1 WHERE position < $1", through)
}

// State implements storage.Log.
func (l Log) State(ctx context.Context) (state storage.LogState, _ error) {
	_, err := one(ctx, l.db.control,
		[]any{&state.Last, &state.Bytes, (*int64)(&state.OldestStored), (*int64)(&state.Newest)}, `
		SELECT greatest(max(position), (SELECT position FROM log_end)), coalesce(sum(length(data)), 0), coalesce(min(stored_ms), 0), coalesce(max(newest_ms), 0) FROM log`)
	return state, err
}
