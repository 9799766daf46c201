package sqlstore

import "context"

// LineKeys is the former name of QueueKeys.
func (db *DB) LineKeys(ctx context.Context) ([]int64, error) { return db.QueueKeys(ctx) }
