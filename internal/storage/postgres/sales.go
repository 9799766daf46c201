package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/queue"
)

// appendBatch takes the only position that the batch may get, or nil for any. It returns 0 if it gets none.
func (db *DB) appendBatch(ctx context.Context, key int64, only *int64, batch []byte) (position int64, _ error) {
	err := db.inTurn(ctx, db.lockKey("line", key), func(statements *pgx.Batch) {
		statements.Queue(`INSERT INTO journal SELECT $1, next, $2 FROM (SELECT 1 + coalesce(max(position), 0) AS next FROM journal WHERE line = $1) AS head
			WHERE next = coalesce($3, next) AND NOT EXISTS (SELECT FROM deleted_lines WHERE line = $1) RETURNING position`, key, batch, only).QueryRow(func(row pgx.Row) error {
			if err := row.Scan(&position); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			return nil
		})
	})
	return position, err
}

// AppendBatch implements sale.Line.
func (db *DB) AppendBatch(ctx context.Context, key, position int64, batch []byte) error {
	if given, err := db.appendBatch(ctx, key, &position, batch); err != nil || given > 0 {
		return err
	}
	return fmt.Errorf("position %d is not the journal's next", position)
}

// AppendNext implements sale.SharedLine.
func (db *DB) AppendNext(ctx context.Context, key int64, batch []byte) (int64, error) {
	position, err := db.appendBatch(ctx, key, nil, batch)
	if err == nil && position == 0 {
		err = queue.ErrRulesChanged
	}
	return position, err
}

// DeleteBatches implements sale.Line.
func (db *DB) DeleteBatches(ctx context.Context, key int64) error {
	return db.inTurn(ctx, db.lockKey("line", key), func(statements *pgx.Batch) {
		statements.Queue("INSERT INTO deleted_lines VALUES ($1) ON CONFLICT DO NOTHING", key)
		statements.Queue("DELETE FROM journal WHERE line = $1", key)
	})
}

// Marks implements sale.Peers.
func (db *DB) Marks(ctx context.Context, ids []string) (map[string]sale.Mark, error) {
	var id string
	var mark sale.Mark
	marks, args := map[string]sale.Mark{}, []any(nil)
	// A damaged sale gets a mark too, so that it neither fails the others nor passes for deleted.
	query := "SELECT id, coalesce(version, 0), coalesce(line, 0), coalesce(edition, 0) " +
		"FROM sales LEFT JOIN rules ON sale = id"
	if ids != nil {
		query, args = query+" WHERE id = ANY ($1)", []any{ids}
	}
	return marks, each(ctx, db.control, []any{&id, &mark.Version, &mark.Line, &mark.RulesEdition}, func() error { marks[id] = mark; return nil }, query, args...)
}

// Define implements sale.Peers.
func (db *DB) Define(ctx context.Context, work func() error) error {
	return db.alone(ctx, "sales", time.Minute, func(pgx.Tx) error { return work() })
}
