// Package sqlite keeps the event log and the records in one SQLite file.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/stored"
)

// migrations take the schema from each version to the next. SQLite's
// user_version counts them, and is the version of the whole data folder.
var migrations = []string{`
	CREATE TABLE log (
		position  INTEGER PRIMARY KEY AUTOINCREMENT,
		stored_ms INTEGER NOT NULL,
		newest_ms INTEGER NOT NULL,
		data      BLOB NOT NULL
	) STRICT;
	CREATE TABLE records (name TEXT PRIMARY KEY, data BLOB NOT NULL) STRICT;`,
}

// DB is an open database. It is a ranking.Log and a ranking.Records.
type DB struct {
	// SQLite takes one writer at a time, and readers beside it.
	writer, readers *sql.DB
	appends         chan *waitingBatch
	closing, closed chan struct{}
}

func connect(path string, connections int, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{"_pragma": append([]string{"busy_timeout(10000)"}, pragmas...), "_txlock": {"immediate"}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err == nil {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	return db, err
}

// Open opens a database, or makes it, and brings its schema up to date.
func Open(path string) (*DB, error) {
	// On macOS only fullfsync reaches the disk.
	writer, err := connect(path, 1, "synchronous(FULL)", "fullfsync(1)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	readers, err := connect(path, 2, "query_only(1)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	if err := migrate(writer); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, explain(err)), readers.Close(), writer.Close())
	}
	return start(writer, readers), nil
}

// OpenCopy opens what Copy has written, for reading only, so that it stays one file.
func OpenCopy(path string) (*DB, error) {
	readers, err := connect(path, 1, "query_only(1)")
	if err != nil {
		return nil, err
	}
	return start(readers, readers), nil
}

func start(writer, readers *sql.DB) *DB {
	db := &DB{writer, readers, make(chan *waitingBatch), make(chan struct{}), make(chan struct{})}
	go db.commitBatches()
	return db
}

func checkVersion(db *sql.DB) (version int, err error) {
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("has format version %d, above %d, so it %w", version, len(migrations), stored.ErrNewer)
	}
	return version, nil
}

func migrate(db *sql.DB) error {
	version, err := checkVersion(db)
	if err == nil && version == 0 {
		_, err = db.Exec("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
	}
	if err == nil {
		_, err = db.Exec("PRAGMA journal_mode = WAL")
	}
	for ; err == nil && version < len(migrations); version++ {
		_, err = db.Exec(fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", migrations[version], version+1))
	}
	return err
}

// explain marks the errors that callers act on.
func explain(err error) error {
	var failure *driver.Error
	if !errors.As(err, &failure) {
		return err
	}
	switch code := failure.Code(); {
	case code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR_SHMSIZE:
		return fmt.Errorf("%w: %w", ranking.ErrNoSpace, err)
	case code&0xff == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB:
		return fmt.Errorf("is damaged (%w); restore a backup", err)
	}
	return err
}

// Close waits for the commit in progress.
func (db *DB) Close() error {
	close(db.closing)
	<-db.closed
	return errors.Join(db.readers.Close(), db.writer.Close())
}

// Get implements ranking.Records.
func (db *DB) Get(ctx context.Context, name string) (data []byte, err error) {
	if err = db.readers.QueryRowContext(ctx, "SELECT data FROM records WHERE name = ?", name).Scan(&data); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return data, explain(err)
}

// Put implements ranking.Records.
func (db *DB) Put(ctx context.Context, name string, data []byte) error {
	// A cancelled write might have been made all the same, and the caller could not tell.
	_, err := db.writer.ExecContext(context.WithoutCancel(ctx), "INSERT OR REPLACE INTO records (name, data) VALUES (?, ?)", name, data)
	return explain(err)
}

// Copy writes the database at one path, which a server may be writing to, to another as it is at one moment.
func Copy(ctx context.Context, from, to string) error {
	db, err := connect(from, 1)
	if err != nil {
		return err
	}
	if _, err = checkVersion(db); err == nil {
		_, err = db.ExecContext(ctx, "VACUUM INTO ?", to)
	}
	if err = errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("%s: %w", from, explain(err))
	}
	return nil
}
