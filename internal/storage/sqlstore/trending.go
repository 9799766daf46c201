package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/trending"
)

var errReplaced = errors.New("a piece has been replaced already")

// AddPiece implements trending.Store. replaces must be sorted, so that two servers cannot wait for each other.
func (db *DB) AddPiece(ctx context.Context, piece trending.Piece, data []byte, replaces []int64) (number int64, _ error) {
	err := db.transact(ctx, true, func(s session, _ *sql.Tx) error {
		for _, old := range replaces {
			if deleted, err := collect(s, whole[int64], "DELETE FROM trending WHERE number = ? RETURNING number", old); err != nil {
				return err
			} else if len(deleted) == 0 {
				return errReplaced
			}
		}
		added, err := collect(s, whole[int64], "INSERT INTO trending (series, bucket_ms, expires_ms, data) VALUES (?, ?, ?, ?) RETURNING number", piece.Series, piece.Bucket, piece.Expires, data)
		if err == nil {
			number = added[0]
		}
		return err
	})
	if errors.Is(err, errReplaced) {
		return 0, nil
	}
	return number, err
}

// Pieces implements trending.Store.
func (db *DB) Pieces(ctx context.Context, series string, from order.Time) ([]trending.Piece, error) {
	return read(ctx, db, func(p *trending.Piece) []any { return []any{&p.Number, &p.Series, &p.Bucket, &p.Expires} },
		"SELECT number, series, bucket_ms, expires_ms FROM trending WHERE series = ? AND bucket_ms >= ?", series, from)
}

// ReadPiece implements trending.Store.
func (db *DB) ReadPiece(ctx context.Context, number int64) ([]byte, error) {
	found, err := read(ctx, db, whole[[]byte], "SELECT data FROM trending WHERE number = ?", number)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// DropPieces implements trending.Store.
func (db *DB) DropPieces(ctx context.Context, now order.Time) error {
	return db.transact(ctx, true, func(s session, _ *sql.Tx) error { return s.exec("DELETE FROM trending WHERE expires_ms <= ?", now) })
}
