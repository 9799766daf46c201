// Package sqlstore has the statements of the ledger, the queues' journals, the outbox, trending and admin actions.
// They are written in the SQL that SQLite and PostgreSQL share, with $1 for the first argument.
package sqlstore

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
)

// DB is a ledger.Store, an outbox.Store, a trending.Store and an action.Store, where its database has their tables.
type DB struct {
	Writer  *sql.DB
	Readers *sql.DB
	Dialect Dialect
	// Timeout, unless it is 0, bounds a transaction, or a statement outside one.
	Timeout time.Duration

	// saleLocks are taken by writers. Sales with the same hash share one.
	saleLocks     [64]chan struct{}
	makeSaleLocks sync.Once
}

// Dialect is where the databases differ.
type Dialect interface {
	// Arguments returns a statement's arguments as the database takes them. It may change the slice.
	Arguments(args []any) []any
	// WithIndex returns a table as a statement names it to be read through an index.
	WithIndex(table, index string) string
	// WithoutIndex returns a column as a condition names it so that no index on it is chosen.
	WithoutIndex(column string) string
	// Begin comes first in a transaction on a sale, and returns the time. For one that writes, it locks the sale.
	Begin(ctx context.Context, tx *sql.Tx, sale string, writes bool) (order.Time, error)
	// Explain marks the errors that callers act on.
	Explain(error) error
}

// session runs statements in a transaction, or on a pool.
type session struct {
	ctx     context.Context
	dialect Dialect
	on      interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		ExecContext(context.Context, string, ...any) (sql.Result, error)
	}
}

// bounded does not end with the caller's context, since the caller could then not tell whether a change was made.
func (db *DB) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if db.Timeout == 0 {
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithTimeout(context.WithoutCancel(ctx), db.Timeout)
}

// lockSale lets only one of this server's writers of a sale into the database at a time. If the server froze with
// many waiting there, each would get the sale's lock in turn, and keep it until the database timed it out.
func (db *DB) lockSale(sale string) (unlock func(), _ error) {
	if db.Timeout == 0 {
		return func() {}, nil
	}
	db.makeSaleLocks.Do(func() {
		for i := range db.saleLocks {
			db.saleLocks[i] = make(chan struct{}, 1)
		}
	})
	lock := db.saleLocks[xxh3.HashString(sale)%uint64(len(db.saleLocks))]
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-time.NewTimer(db.Timeout).C:
		return nil, db.Dialect.Explain(context.DeadlineExceeded)
	}
}

func (db *DB) transact(ctx context.Context, writes bool, work func(session, *sql.Tx) error) error {
	ctx, cancel := db.bounded(ctx)
	defer cancel()
	pool := db.Readers
	options := &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	if writes {
		pool = db.Writer
		// What is read after waiting for a lock must be current.
		options = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	tx, err := pool.BeginTx(ctx, options)
	if err != nil {
		return db.Dialect.Explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // after a commit, or a failure that the database has already undone
	if err := work(session{ctx: ctx, dialect: db.Dialect, on: tx}, tx); err != nil {
		return db.Dialect.Explain(err)
	}
	return db.Dialect.Explain(tx.Commit())
}

// write runs work as one transaction.
func (db *DB) write(ctx context.Context, work func(session) error) error {
	return db.transact(ctx, true, func(s session, _ *sql.Tx) error { return work(s) })
}

func (s session) exec(statement string, args ...any) error {
	_, err := s.on.ExecContext(s.ctx, statement, s.dialect.Arguments(args)...)
	return err
}

// collect returns a value for each row. fields returns where a value takes the columns.
func collect[T any](s session, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := s.on.QueryContext(s.ctx, query, s.dialect.Arguments(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the same
	var values []T
	for rows.Next() {
		values = append(values, *new(T))
		if err := rows.Scan(fields(&values[len(values)-1])...); err != nil {
			return nil, err
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return values, nil
}

// read is collect outside a transaction.
func read[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	ctx, cancel := db.bounded(ctx)
	defer cancel()
	values, err := collect(session{ctx: ctx, dialect: db.Dialect, on: db.Readers}, fields, query, args...)
	return values, db.Dialect.Explain(err)
}

// oneColumn is the fields of a row that is a single value.
func oneColumn[T any](value *T) []any { return []any{value} }

// firstOf returns the first row's value, or the zero value if there is no row.
func firstOf[T any](values []T, err error) (first T, _ error) {
	if len(values) > 0 {
		first = values[0]
	}
	return first, err
}

// conditions builds a WHERE clause.
type conditions struct {
	terms []string
	args  []any
}

// add compares something with a value, as in add("number >", 7).
func (c *conditions) add(comparison string, value any) {
	c.args = append(c.args, value)
	c.terms = append(c.terms, comparison+" $"+strconv.Itoa(len(c.args)))
}

// addIfSet is add for a filter's field, whose zero value picks any row.
func addIfSet[T comparable](c *conditions, comparison string, value T) {
	var zero T
	if value != zero {
		c.add(comparison, value)
	}
}

// addOneOf picks the rows whose column has one of some values. Without any it picks none.
func (c *conditions) addOneOf(column string, values []string) {
	places := []string{"NULL"}
	for _, value := range values {
		c.args = append(c.args, value)
		places = append(places, "$"+strconv.Itoa(len(c.args)))
	}
	c.terms = append(c.terms, column+" IN ("+strings.Join(places, ", ")+")")
}

// addFixed adds a term without a value. SQLite uses a partial index only for such a term.
func (c *conditions) addFixed(term string) { c.terms = append(c.terms, term) }

// clause takes a limit of 0 for none.
func (c *conditions) clause(orderBy string, limit int) string {
	clause := " ORDER BY " + orderBy
	if len(c.terms) > 0 {
		clause = " WHERE " + strings.Join(c.terms, " AND ") + clause
	}
	if limit != 0 {
		clause += " LIMIT " + strconv.Itoa(limit)
	}
	return clause
}
