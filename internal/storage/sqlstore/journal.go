package sqlstore

import (
	"context"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/queue"
)

// ReadBatches implements part of queue.Journal. Writing differs between the databases.
func (db *DB) ReadBatches(ctx context.Context, key, after int64) ([][]byte, error) {
	type row struct {
		position int64
		batch    []byte
	}
	rows, err := read(ctx, db, func(r *row) []any { return []any{&r.position, &r.batch} },
		"SELECT position, batch FROM journal WHERE line = $1 AND position > $2 ORDER BY position LIMIT $3",
		key, after, queue.MaxBatchesRead)
	if err != nil {
		return nil, err
	}
	var batches [][]byte
	for i, r := range rows {
		if want := after + int64(i) + 1; r.position != want {
			return nil, fmt.Errorf("%w: batch %d is missing; restore a backup", stored.ErrDamaged, want)
		}
		batches = append(batches, r.batch)
	}
	return batches, nil
}

// QueueKeys implements part of queue.Journal.
func (db *DB) QueueKeys(ctx context.Context) ([]int64, error) {
	return read(ctx, db, oneColumn[int64], "SELECT DISTINCT line FROM journal ORDER BY line")
}
