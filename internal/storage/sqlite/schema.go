package sqlite

import (
	"database/sql"
	"errors"
	"fmt"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

// ErrCorrupt is wrapped by the error for a database whose pages cannot be read.
var ErrCorrupt = errors.New("is damaged")

// schema is one kind of database.
type schema struct {
	// migrations take it from each version to the next. SQLite's user_version counts them.
	migrations []string
	pageBytes  int
	// pragmas are the writer's own.
	pragmas []string
}

// pools are the connections to a database. SQLite takes one writer at a time, and readers beside it.
type pools struct {
	writer  *sql.DB
	readers *sql.DB
	// foundVersion is the version that the database had before it was brought up to date.
	foundVersion int
}

// open opens a database, or makes it, and brings it up to date.
func (s *schema) open(path string, readerCount int) (pools, error) {
	file, err := newDatabaseFile(path)
	if err != nil {
		return pools{}, err
	}
	file.keepsWAL = true
	// On macOS only fullfsync reaches the disk.
	pragmas := append([]string{"synchronous(FULL)", "fullfsync(1)", "journal_size_limit(67108864)"}, s.pragmas...)
	p := pools{writer: file.pool(1, pragmas...), readers: file.pool(readerCount, "query_only(1)")}
	p.foundVersion, err = s.migrate(p.writer)
	if err != nil {
		return pools{}, errors.Join(fmt.Errorf("%s: %w", path, explain(err)), p.readers.Close(), p.writer.Close())
	}
	return p, nil
}

func (s *schema) checkVersion(db *sql.DB) (version int, err error) {
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	if version > len(s.migrations) {
		return 0, fmt.Errorf("has format version %d, above %d, so it %w", version, len(s.migrations), stored.ErrNewer)
	}
	return version, nil
}

// migrate brings a database up to date, and returns the version that it had.
func (s *schema) migrate(db *sql.DB) (found int, _ error) {
	found, err := s.checkVersion(db)
	if err != nil {
		return 0, err
	}
	var steps []string
	if found == 0 {
		steps = append(steps, s.layout())
	}
	steps = append(steps, "PRAGMA journal_mode = WAL")
	for version := found; version < len(s.migrations); version++ {
		step := fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", s.migrations[version], version+1)
		steps = append(steps, step)
	}
	for _, step := range steps {
		if _, err := db.Exec(step); err != nil {
			return 0, err
		}
	}
	return found, nil
}

// layout returns the settings that a new database must get before its first table.
func (s *schema) layout() string {
	return fmt.Sprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL", s.pageBytes)
}

// explain marks the errors that callers act on.
func explain(err error) error {
	var failure *driver.Error
	if !errors.As(err, &failure) {
		return err
	}
	switch code := failure.Code(); {
	case code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR_SHMSIZE:
		return fmt.Errorf("%w: %w", storage.ErrNoSpace, err)
	case code&0xff == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB:
		return fmt.Errorf("%w (%w); restore a backup, or save what is sound with brisk backup", ErrCorrupt, err)
	}
	return err
}
