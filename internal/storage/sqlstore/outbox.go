package sqlstore

import (
	"context"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

const messageColumns = "id, queue, type, sale, body, state, attempts, created_ms, next_ms, last_error"

func putMessage(s session, m *outbox.Message) error {
	if m.Number > 0 {
		return s.exec("UPDATE outbox SET state = $1, attempts = $2, next_ms = $3, last_error = $4 WHERE number = $5",
			m.State, m.Attempts, m.NextAt, m.LastError, m.Number)
	}
	return s.exec("INSERT INTO outbox ("+messageColumns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		m.ID, m.Queue, m.Type, m.Sale, m.Body, m.State, m.Attempts, m.CreatedAt, m.NextAt, m.LastError)
}

// PutMessages implements outbox.Store.
func (db *DB) PutMessages(ctx context.Context, messages ...*outbox.Message) error {
	return db.write(ctx, func(s session) error {
		for _, message := range messages {
			if err := putMessage(s, message); err != nil {
				return err
			}
		}
		return nil
	})
}

func messageFields(into **outbox.Message) []any {
	m := &outbox.Message{}
	*into = m
	return []any{
		&m.Number, &m.ID, &m.Queue, &m.Type, &m.Sale, &m.Body,
		&m.State, &m.Attempts, &m.CreatedAt, &m.NextAt, &m.LastError,
	}
}

// Messages implements outbox.Store.
func (db *DB) Messages(ctx context.Context, filter outbox.Filter) ([]*outbox.Message, error) {
	var where conditions
	addIfSet(&where, "queue =", filter.Queue)
	addIfSet(&where, "state =", filter.State)
	addIfSet(&where, "id =", filter.ID)
	addIfSet(&where, "type =", filter.Type)
	addIfSet(&where, "number >", filter.After)
	addIfSet(&where, "next_ms <=", filter.DueAt)
	addIfSet(&where, "next_ms >", filter.DueAfter)
	orderBy := "number"
	if filter.IsNewestFirst {
		orderBy = "number DESC"
	}
	if filter.DueAt != 0 {
		orderBy = "next_ms, number"
	}
	query := "SELECT number, " + messageColumns + " FROM outbox" + where.clause(orderBy, filter.Limit)
	return read(ctx, db, messageFields, query, where.args...)
}

// CountMessages implements outbox.Store.
func (db *DB) CountMessages(ctx context.Context, queue outbox.Queue, state outbox.State) (int, error) {
	const query = "SELECT count(*) FROM outbox WHERE queue = $1 AND state = $2"
	return firstOf(read(ctx, db, oneColumn[int], query, queue, state))
}

// TrimMessages implements outbox.Store. It works in small steps, so that a sale never waits long.
func (db *DB) TrimMessages(ctx context.Context, state outbox.State, before order.Time) error {
	for {
		numbers, err := read(ctx, db, oneColumn[int64],
			"SELECT number FROM outbox WHERE state = $1 AND created_ms < $2 ORDER BY number LIMIT 1000", state, before)
		if len(numbers) == 0 {
			return err
		}
		err = db.write(ctx, func(s session) error {
			return s.exec("DELETE FROM outbox WHERE number BETWEEN $1 AND $2 AND state = $3 AND created_ms < $4",
				numbers[0], numbers[len(numbers)-1], state, before)
		})
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}
