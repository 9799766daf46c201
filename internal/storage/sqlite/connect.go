package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	modernc "modernc.org/sqlite"

	"github.com/brisk/brisk/internal/storage"
)

// databaseFile makes this process's connections to one database, even on a full disk.
//
// To read a database in WAL mode, SQLite needs an index of the WAL, which processes share in a file of 32 kB. Where
// there is no room for that, the VFS unix-excl keeps the index in memory and locks other processes out. Connections
// with such a private index must never be open beside ones with the shared index, since neither kind would see the
// other's commits. So while any is open, each new one is private too. They are closed after one use, so the first
// connection after there is room again is a shared one, and from then on all are.
type databaseFile struct {
	path string
	// keepsWAL leaves the WAL's files in place on closing, since some file systems make no file once they are full.
	keepsWAL bool

	mutex sync.Mutex
	// private counts the open connections with a private index.
	private int
	// isShared is set once a connection has had the shared index.
	isShared bool
}

func newDatabaseFile(path string) (*databaseFile, error) {
	path, err := filepath.Abs(path)
	return &databaseFile{path: path}, err
}

// connect returns one connection to a database that this process has no other to.
func connect(path string, pragmas ...string) (*sql.DB, error) {
	file, err := newDatabaseFile(path)
	if err != nil {
		return nil, err
	}
	return file.pool(1, pragmas...), nil
}

func (f *databaseFile) pool(connections int, pragmas ...string) *sql.DB {
	db := sql.OpenDB(connector{file: f, pragmas: pragmas})
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// connection is what database/sql and this package use of the driver's connections.
type connection interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	FileControlPersistWAL(database string, mode int) (int, error)
}

type connector struct {
	file    *databaseFile
	pragmas []string
}

func (connector) Driver() driver.Driver { return &modernc.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	f := c.file
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.private == 0 {
		shared, err := c.open("")
		if err == nil {
			f.isShared = true
			return shared, nil
		}
		if f.isShared || runtime.GOOS == "windows" || !errors.Is(explain(err), storage.ErrNoSpace) {
			return nil, err
		}
	}
	private, err := c.open("unix-excl")
	if err != nil {
		return nil, err
	}
	f.private++
	return privateConnection{connection: private, file: f}, nil
}

func (c connector) open(vfs string) (connection, error) {
	pragmas := append([]string{"busy_timeout(10000)"}, c.pragmas...)
	settings := url.Values{"_pragma": pragmas, "_txlock": {"immediate"}}
	if vfs != "" {
		settings.Set("vfs", vfs)
	}
	path := "/" + strings.TrimPrefix(filepath.ToSlash(c.file.path), "/")
	address := url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}
	opened, err := c.Driver().Open(address.String())
	if err != nil {
		return nil, err
	}
	conn := opened.(connection)
	if err := c.prepare(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (c connector) prepare(conn connection) error {
	if c.file.keepsWAL {
		if _, err := conn.FileControlPersistWAL("main", 1); err != nil {
			return err
		}
	}
	// The first read opens the WAL's index, so a lack of room shows here and not in a later statement.
	_, err := conn.ExecContext(context.Background(), "PRAGMA schema_version", nil)
	return err
}

type privateConnection struct {
	connection
	file *databaseFile
}

// IsValid makes the pool close the connection after its use.
func (privateConnection) IsValid() bool { return false }

func (c privateConnection) Close() error {
	c.file.mutex.Lock()
	defer c.file.mutex.Unlock()
	c.file.private--
	return c.connection.Close()
}
