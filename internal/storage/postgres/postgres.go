// Package postgres keeps in PostgreSQL what a cluster must agree on: the ledger, the lines, the records, and who does
// which job.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/sqlstore"
)

const (
	// callTimeout bounds a statement or a transaction, so that a network that drops packets is an error.
	callTimeout = 10 * time.Second
	// The pools are apart, so that those who wait for a sale's turn cannot keep its holder from a connection.
	writerConnections, readerConnections, controlConnections, appendingConnections, exclusiveConnections = 6, 8, 5, 3, 6
	// Connections is the most that one server keeps open. The last is that of Watch.
	Connections = writerConnections + readerConnections + controlConnections + appendingConnections +
		exclusiveConnections + 1
)

// DB is one schema. It is a ledger.Store, an outbox.Store, a queue.SharedJournal, a ledger.Peers and a cluster.Calls.
type DB struct {
	*sqlstore.DB
	// control is for leases and calls, appending for inTurn, and exclusive for transactions that wait on other work.
	control, appending, exclusive *pgxpool.Pool
	schema                        string
	mailbox                       mailbox
	primary                       primary
}

// ErrURL does not repeat the URL, which may have a password.
var ErrURL = errors.New("is not a PostgreSQL URL such as postgres://user:password@host:5432/database; " +
	"percent-encode any special character of the password")

// CheckURL returns ErrURL or nil.
func CheckURL(url string) error {
	if _, err := pgxpool.ParseConfig(url); err != nil {
		return ErrURL
	}
	return nil
}

// Open connects only when first asked to. clock, if not nil, stands in for the database's.
func Open(settings config.Postgres, clock func() time.Time) (_ *DB, err error) {
	config, err := pgxpool.ParseConfig(settings.URL)
	if err != nil {
		return nil, ErrURL
	}
	connection := config.ConnConfig
	if connection.ConnectTimeout == 0 {
		connection.ConnectTimeout = 3 * time.Second
	}
	connection.RuntimeParams["search_path"] = pgx.Identifier{settings.Schema}.Sanitize()
	connection.RuntimeParams["application_name"] = "brisk"
	connection.RuntimeParams["client_encoding"] = "UTF8"
	// A frozen server must not keep a sale's turn.
	connection.RuntimeParams["idle_in_transaction_session_timeout"] = "3s"
	// Nor one that is cut off in the middle of a statement.
	for name, value := range map[string]string{
		"tcp_keepalives_idle":     "2",
		"tcp_keepalives_interval": "1",
		"tcp_keepalives_count":    "3",
	} {
		connection.RuntimeParams[name] = cmp.Or(connection.RuntimeParams[name], value)
	}
	db := &DB{schema: settings.Schema}
	db.primary.guard(&connection.Config)
	isCurrent := func(c *pgx.Conn) bool { return db.primary.isCurrent(c.PgConn()) }
	// An outdated connection is not pinged, since its server may never answer.
	config.ShouldPing = func(_ context.Context, p pgxpool.ShouldPingParams) bool {
		return p.IdleDuration > time.Second && isCurrent(p.Conn)
	}
	config.PrepareConn = func(_ context.Context, c *pgx.Conn) (bool, error) { return isCurrent(c), nil }
	shouldPing := stdlib.OptionShouldPing(func(_ context.Context, p stdlib.ShouldPingParams) bool {
		return p.IdleDuration > time.Second && isCurrent(p.Conn)
	})
	discardOutdated := stdlib.OptionResetSession(func(_ context.Context, c *pgx.Conn) error {
		if !isCurrent(c) {
			return driver.ErrBadConn
		}
		return nil
	})
	pool := func(size int) *sql.DB {
		opened := stdlib.OpenDB(*connection, shouldPing, discardOutdated)
		opened.SetMaxOpenConns(size)
		opened.SetMaxIdleConns(size)
		return opened
	}
	db.DB = &sqlstore.DB{
		Writer:  pool(writerConnections),
		Readers: pool(readerConnections),
		Dialect: &dialect{db: db, clock: clock},
		Timeout: callTimeout,
	}
	native := func(size int32, mode pgx.QueryExecMode) *pgxpool.Pool {
		own := config.Copy()
		own.MaxConns = size
		own.ConnConfig.DefaultQueryExecMode = mode
		opened, failure := pgxpool.NewWithConfig(context.Background(), own)
		err = cmp.Or(err, failure)
		return opened
	}
	db.control, db.exclusive = native(controlConnections,
		connection.DefaultQueryExecMode), native(exclusiveConnections, connection.DefaultQueryExecMode)
	db.appending = native(appendingConnections, pgx.QueryExecModeSimpleProtocol)
	return db, err
}

// Close waits for what is in progress.
func (db *DB) Close() error {
	db.control.Close()
	db.appending.Close()
	db.exclusive.Close()
	return errors.Join(db.Writer.Close(), db.Readers.Close())
}

// lockKey returns that of an advisory lock, which all schemas of a database share.
func (db *DB) lockKey(kind string, name any) int64 {
	return int64(xxh3.HashString(fmt.Sprint(db.schema, "\x00", kind, "\x00", name)))
}

const nowMs = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"

// explain marks the errors that callers act on.
func explain(err error) error {
	if err == nil || errors.Is(err, stored.ErrUnreachable) || errors.Is(err, storage.ErrNoSpace) ||
		errors.Is(err, context.Canceled) {
		return err
	}
	if unsuitable := asUnsuitable(err); unsuitable != nil {
		return unsuitable
	}
	isAway := errors.As(err, new(net.Error)) || errors.As(err, new(*pgconn.ConnectError)) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrTxDone) || errors.Is(err, pgconn.ErrConnClosed) ||
		pgconn.SafeToRetry(err)
	if answer, is := errors.AsType[*pgconn.PgError](err); is {
		if answer.Code == "53100" {
			return fmt.Errorf("%w: %w", storage.ErrNoSpace, err)
		}
		// These classes are of connections, a standby's or an ended transaction, resources, and shutdowns.
		isAway = slices.Contains([]string{"08", "25", "53", "57"}, answer.Code[:2]) || errors.Is(err, ErrReadOnly)
	}
	if isAway {
		return fmt.Errorf("PostgreSQL %w: %w", stored.ErrUnreachable, err)
	}
	return err
}

// bounded does not end with the caller's context, since they could then not tell whether a change was made.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
}

// querier is a pool or a transaction.
type querier interface {
	Query(context.Context, string, ...any) (pgx.Rows, error)
}

// each runs a statement, and visits each row once it is scanned into some values.
func each(ctx context.Context, on querier, into []any, visit func() error, statement string, args ...any) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	rows, _ := on.Query(ctx, statement, args...) // the rows have its error
	_, err := pgx.ForEachRow(rows, into, visit)
	return explain(err)
}

// one reports whether a statement has a row.
func one(ctx context.Context, on querier, into []any, statement string, args ...any) (found bool, _ error) {
	err := each(ctx, on, into, func() error { found = true; return nil }, statement, args...)
	return found, err
}

func exec(ctx context.Context, on querier, statement string, args ...any) error {
	_, err := one(ctx, on, nil, statement, args...)
	return err
}

// inTurn runs statements as one transaction under a lock.
// They are one message, so the lock is never held while the rest is on its way.
func (db *DB) inTurn(ctx context.Context, lock int64, queue func(*pgx.Batch)) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	var batch pgx.Batch
	batch.Queue("SELECT pg_advisory_xact_lock($1::bigint)", lock)
	queue(&batch)
	return explain(db.appending.SendBatch(ctx, &batch).Close())
}

// alone runs work in a transaction that has a lock, which may last so long.
func (db *DB) alone(ctx context.Context, name string, longest time.Duration, work func(pgx.Tx) error) error {
	waiting, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	beginning, cancel := context.WithTimeout(waiting, callTimeout)
	defer cancel()
	tx, err := db.exclusive.BeginTx(beginning, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return explain(err)
	}
	end := func(how func(context.Context) error) error {
		ctx, cancel := bounded(ctx)
		defer cancel()
		return explain(how(ctx))
	}
	defer end(tx.Rollback) //nolint:errcheck // after a commit, or a failure that the database undoes
	_, err = tx.Exec(waiting, "SELECT pg_advisory_xact_lock($1), "+
		"set_config('idle_in_transaction_session_timeout', $2, true)", db.lockKey("alone", name),
		strconv.FormatInt(longest.Milliseconds(), 10))
	if err != nil {
		return explain(err)
	}
	if err := work(tx); err != nil {
		return err
	}
	return end(tx.Commit)
}
