package sqlstore

import (
	"context"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale"
)

// ReadBatches is that of a sale.Line.
func (db *DB) ReadBatches(ctx context.Context, key, after int64) (batches [][]byte, _ error) {
	type row struct {
		position int64
		batch    []byte
	}
	rows, err := read(ctx, db, func(r *row) []any { return []any{&r.position, &r.batch} },
		"SELECT position, batch FROM journal WHERE line = ? AND position > ? ORDER BY position LIMIT ?", key, after, sale.MaxBatchesRead)
	for i, r := range rows {
		if r.position != after+int64(i)+1 {
			return nil, fmt.Errorf("%w: batch %d is missing; restore a backup", stored.ErrDamaged, after+int64(i)+1)
		}
		batches = append(batches, r.batch)
	}
	return batches, err
}

// LineKeys is that of a sale.Line.
func (db *DB) LineKeys(ctx context.Context) ([]int64, error) {
	return read(ctx, db, whole[int64], "SELECT DISTINCT line FROM journal ORDER BY line")
}
