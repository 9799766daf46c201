package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// appendBatchSQL takes a queue's key, a batch, and the only position that the batch may get, or null for any.
const appendBatchSQL = `
	INSERT INTO journal
	SELECT $1, next, $2 FROM (SELECT 1 + coalesce(max(position), 0) AS next FROM journal WHERE line = $1) AS head
	WHERE next = coalesce($3, next) AND NOT EXISTS (SELECT FROM deleted_lines WHERE line = $1)
	RETURNING position`

// appendBatch returns the position that a batch has got, or 0 if it has got none.
func (db *DB) appendBatch(ctx context.Context, key int64, only *int64, batch []byte) (position int64, _ error) {
	err := db.inTurn(ctx, db.lockKey("line", key), func(statements *pgx.Batch) {
		statements.Queue(appendBatchSQL, key, batch, only).QueryRow(func(row pgx.Row) error {
			if err := row.Scan(&position); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			return nil
		})
	})
	return position, err
}

// AppendBatch implements queue.Journal.
func (db *DB) AppendBatch(ctx context.Context, key, position int64, batch []byte) error {
	given, err := db.appendBatch(ctx, key, &position, batch)
	if err == nil && given == 0 {
		return fmt.Errorf("position %d is not the journal's next", position)
	}
	return err
}

// AppendNext implements queue.SharedJournal.
func (db *DB) AppendNext(ctx context.Context, key int64, batch []byte) (int64, error) {
	position, err := db.appendBatch(ctx, key, nil, batch)
	if err == nil && position == 0 {
		return 0, queue.ErrRulesChanged
	}
	return position, err
}

// DeleteBatches implements queue.Journal. It remembers the key, so that no server can begin the journal again.
func (db *DB) DeleteBatches(ctx context.Context, key int64) error {
	return db.inTurn(ctx, db.lockKey("line", key), func(statements *pgx.Batch) {
		statements.Queue("INSERT INTO deleted_lines VALUES ($1) ON CONFLICT DO NOTHING", key)
		statements.Queue("DELETE FROM journal WHERE line = $1", key)
	})
}

// Marks implements ledger.Peers.
func (db *DB) Marks(ctx context.Context, ids []string) (map[string]ledger.Mark, error) {
	// A damaged sale gets a mark too, so that it neither fails the others nor passes for deleted.
	query := "SELECT id, coalesce(version, 0), coalesce(line, 0), coalesce(edition, 0) " +
		"FROM sales LEFT JOIN rules ON sale = id"
	var args []any
	if ids != nil {
		query += " WHERE id = ANY ($1)"
		args = []any{ids}
	}
	var id string
	var mark ledger.Mark
	marks := map[string]ledger.Mark{}
	keep := func() error {
		marks[id] = mark
		return nil
	}
	err := each(ctx, db.control, []any{&id, &mark.Version, &mark.QueueKey, &mark.RulesVersion}, keep, query, args...)
	return marks, err
}

// Define implements ledger.Peers.
func (db *DB) Define(ctx context.Context, work func() error) error {
	return db.alone(ctx, "sales", time.Minute, func(pgx.Tx) error { return work() })
}
