// Package sqlstore is the statements of the ledger, the outbox and trending, which SQLite and PostgreSQL share. They are written for SQLite.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/order"
)

// DB is a ledger.Store, an outbox.Store and a trending.Store, where its database has their tables.
type DB struct {
	Writer, Readers *sql.DB
	Dialect
	// Patience, unless it is 0, bounds a transaction, or a statement outside one.
	Patience time.Duration

	// turns are shared by the sales with one hash.
	turns     [64]chan struct{}
	makeTurns sync.Once
}

// Dialect is where the databases differ.
type Dialect interface {
	// Translate returns a statement and its arguments as the database takes them.
	Translate(statement string, args []any) (string, []any)
	// Begin is first in a transaction on a sale, and returns the time. One that writes waits for the sale's turn.
	Begin(ctx context.Context, tx *sql.Tx, sale string, writes bool) (order.Time, error)
	// Explain marks the errors that callers act on.
	Explain(error) error
}

// session is a transaction, or a pool.
type session struct {
	ctx context.Context
	Dialect
	on interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		ExecContext(context.Context, string, ...any) (sql.Result, error)
	}
}

// bounded does not end with the caller's context, since they could then not tell whether a change was made.
func (db *DB) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if db.Patience == 0 {
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithTimeout(context.WithoutCancel(ctx), db.Patience)
}

// awaitTurn keeps all but one of this server's writers of a sale out of the database, where each of a frozen server's would hold the sale up in turn.
func (db *DB) awaitTurn(sale string) (leave func(), _ error) {
	if db.Patience == 0 {
		return func() {}, nil
	}
	db.makeTurns.Do(func() {
		for i := range db.turns {
			db.turns[i] = make(chan struct{}, 1)
		}
	})
	turn := db.turns[xxh3.HashString(sale)%uint64(len(db.turns))]
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-time.NewTimer(db.Patience).C:
		return nil, db.Explain(context.DeadlineExceeded)
	}
}

func (db *DB) transact(ctx context.Context, writes bool, work func(session, *sql.Tx) error) error {
	ctx, cancel := db.bounded(ctx)
	defer cancel()
	pool, options := db.Readers, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	if writes {
		// What is read after waiting for a turn must be current.
		pool, options = db.Writer, &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	tx, err := pool.BeginTx(ctx, options)
	if err != nil {
		return db.Explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // after a commit, or a failure that the database has already undone
	if err := work(session{ctx, db.Dialect, tx}, tx); err != nil {
		return db.Explain(err)
	}
	return db.Explain(tx.Commit())
}

func (s session) exec(statement string, args ...any) error {
	statement, args = s.Translate(statement, args)
	_, err := s.on.ExecContext(s.ctx, statement, args...)
	return err
}

// collect returns a value for each row. fields returns where a value takes the columns.
func collect[T any](s session, fields func(*T) []any, query string, args ...any) (values []T, _ error) {
	query, args = s.Translate(query, args)
	rows, err := s.on.QueryContext(s.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	for err == nil && rows.Next() {
		values = append(values, *new(T))
		err = rows.Scan(fields(&values[len(values)-1])...)
	}
	if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
		return nil, err
	}
	return values, nil
}

// read is collect outside a transaction.
func read[T any](ctx context.Context, db *DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	ctx, cancel := db.bounded(ctx)
	defer cancel()
	values, err := collect(session{ctx, db.Dialect, db.Readers}, fields, query, args...)
	return values, db.Explain(err)
}

func whole[T any](value *T) []any { return []any{value} }

// conditions builds a WHERE clause.
type conditions struct {
	terms []string
	args  []any
}

func (c *conditions) add(applies bool, term string, args ...any) {
	if applies {
		c.terms, c.args = append(c.terms, term), append(c.args, args...)
	}
}

// clause takes a limit of 0 for none.
func (c *conditions) clause(order string, limit int) string {
	clause := fmt.Sprintf(" WHERE %s ORDER BY %s", strings.Join(append(c.terms, "true"), " AND "), order)
	if limit == 0 {
		return clause
	}
	return fmt.Sprint(clause, " LIMIT ", limit)
}
