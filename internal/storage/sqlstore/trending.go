package sqlstore

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/trending"
)

var errReplaced = errors.New("a piece has been replaced already")

// AddPiece implements trending.Store. replaces must be sorted, so that two servers cannot wait for each other.
func (db *DB) AddPiece(ctx context.Context, piece trending.Piece, data []byte, replaces []int64) (int64, error) {
	var number int64
	err := db.write(ctx, func(s session) (err error) {
		for _, old := range replaces {
			deleted, err := collect(s, oneColumn[int64], "DELETE FROM trending WHERE number = $1 RETURNING number", old)
			if err != nil {
				return err
			}
			if len(deleted) == 0 {
				return errReplaced
			}
		}
		number, err = firstOf(collect(s, oneColumn[int64],
			"INSERT INTO trending (series, bucket_ms, expires_ms, data) VALUES ($1, $2, $3, $4) RETURNING number",
			piece.Series, piece.Bucket, piece.Expires, data))
		return err
	})
	if errors.Is(err, errReplaced) {
		return 0, nil
	}
	return number, err
}

// Pieces implements trending.Store.
func (db *DB) Pieces(ctx context.Context, series string, from order.Time) ([]trending.Piece, error) {
	fields := func(p *trending.Piece) []any { return []any{&p.Number, &p.Series, &p.Bucket, &p.Expires} }
	const query = "SELECT number, series, bucket_ms, expires_ms FROM trending WHERE series = $1 AND bucket_ms >= $2"
	return read(ctx, db, fields, query, series, from)
}

// ReadPiece implements trending.Store.
func (db *DB) ReadPiece(ctx context.Context, number int64) ([]byte, error) {
	return firstOf(read(ctx, db, oneColumn[[]byte], "SELECT data FROM trending WHERE number = $1", number))
}

// DropPieces implements trending.Store.
func (db *DB) DropPieces(ctx context.Context, now order.Time) error {
	return db.write(ctx, func(s session) error { return s.exec("DELETE FROM trending WHERE expires_ms <= $1", now) })
}
