// Package sqlite keeps the event log and the records in one SQLite file, and flash sales in another.
package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/base/groupcommit"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/sqlstore"
	"github.com/brisk/brisk/internal/trending"
)

// The version of logSchema is also that of the data folder's files.
var logSchema = schema{pageBytes: 16384, migrations: []string{`
	CREATE TABLE log (
		position  INTEGER PRIMARY KEY AUTOINCREMENT,
		stored_ms INTEGER NOT NULL,
		newest_ms INTEGER NOT NULL,
		data      BLOB NOT NULL
	) STRICT;
	CREATE TABLE records (name TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT;`,
	// Version 2 has sales.db beside it, which an earlier release would leave out of its backups.
	`SELECT 2`,
	// Version 3 also has its archive in Parquet.
	`CREATE TABLE trending (
		number     INTEGER PRIMARY KEY AUTOINCREMENT,
		series     TEXT NOT NULL,
		bucket_ms  INTEGER NOT NULL,
		expires_ms INTEGER NOT NULL,
		data       BLOB NOT NULL
	) STRICT;
	CREATE INDEX pieces_of_series ON trending (series, bucket_ms, expires_ms)`,
	// Version 4 also has batches, layers and archive files of format 2, which earlier releases would miscount.
	`CREATE TABLE actions (
		number     INTEGER PRIMARY KEY AUTOINCREMENT,
		id         TEXT NOT NULL UNIQUE,
		at_ms      INTEGER NOT NULL,
		actor      TEXT NOT NULL,
		address    TEXT NOT NULL,
		server     TEXT NOT NULL,
		request_id TEXT NOT NULL,
		name       TEXT NOT NULL,
		subject    TEXT NOT NULL,
		outcome    TEXT NOT NULL,
		code       TEXT NOT NULL,
		details    BLOB NOT NULL
	) STRICT;
	CREATE INDEX old_actions ON actions (at_ms)`,
}}

// DB is an open database. It is a storage.Log and a storage.Records.
type DB struct {
	pools
	appends groupcommit.Committer[storage.Batch, int64]
}

// Open opens a database, or makes it, and brings its schema up to date.
func Open(path string) (*DB, error) {
	opened, err := logSchema.open(path, 2)
	if err != nil {
		return nil, err
	}
	return newDB(opened), nil
}

// OpenCopy opens what Copy has written, for reading only, so that it stays one file.
func OpenCopy(path string) (*DB, error) {
	readers, err := connect(path, "query_only(1)")
	if err != nil {
		return nil, err
	}
	return newDB(pools{writer: readers, readers: readers}), nil
}

// FoundVersion returns the version that the data folder had before Open brought it up to date.
func (db *DB) FoundVersion() int { return db.foundVersion }

func newDB(opened pools) *DB {
	db := &DB{pools: opened}
	db.appends.Commit = db.insert
	db.appends.MaxItems = maxGroupBatches
	db.appends.MaxBytes = maxGroupBytes
	db.appends.Bytes = func(batch storage.Batch) int { return len(batch.Data) }
	return db
}

// Trending returns the store of trending streams.
func (db *DB) Trending() trending.Store {
	return &sqlstore.DB{Writer: db.writer, Readers: db.readers, Dialect: dialect{}}
}

// Actions returns the store of admin actions. They are not in sales.db, where their writes would hold up shoppers.
func (db *DB) Actions() action.Store {
	return &sqlstore.DB{Writer: db.writer, Readers: db.readers, Dialect: dialect{}}
}

// Close waits for the commit in progress.
func (db *DB) Close() error {
	db.appends.Drain()
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Get implements storage.Records.
func (db *DB) Get(ctx context.Context, name string) (data []byte, err error) {
	err = db.readers.QueryRowContext(ctx, "SELECT data FROM records WHERE name = ?", name).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return data, explain(err)
}

// Put implements storage.Records.
func (db *DB) Put(ctx context.Context, name string, data []byte) error {
	// A cancelled write might have been made all the same, and the caller could not tell.
	_, err := db.writer.ExecContext(context.WithoutCancel(ctx),
		"INSERT OR REPLACE INTO records (name, data) VALUES (?, ?)", name, data)
	return explain(err)
}

// Each implements storage.Records.
func (db *DB) Each(ctx context.Context, prefix string, visit func(name string, data []byte) error) error {
	rows, err := db.readers.QueryContext(ctx,
		"SELECT name, data FROM records WHERE substr(name, 1, length(?1)) = ?1", prefix)
	if err != nil {
		return explain(err)
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the same
	for rows.Next() {
		var name string
		var data []byte
		if err := rows.Scan(&name, &data); err != nil {
			return explain(err)
		}
		if err := visit(name, data); err != nil {
			return explain(err)
		}
	}
	return explain(rows.Err())
}
