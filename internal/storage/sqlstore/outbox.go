package sqlstore

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

func putMessage(s session, m *outbox.Message) error {
	if m.Number > 0 {
		return s.exec("UPDATE outbox SET state = ?, attempts = ?, next_ms = ?, last_error = ? WHERE number = ?", m.State, m.Attempts, m.NextAt, m.LastError, m.Number)
	}
	return s.exec("INSERT INTO outbox (id, queue, type, sale, body, state, attempts, created_ms, next_ms, last_error) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		m.ID, m.Queue, m.Type, m.Sale, m.Body, m.State, m.Attempts, m.CreatedAt, m.NextAt, m.LastError)
}

// PutMessages implements outbox.Store.
func (db *DB) PutMessages(ctx context.Context, messages ...*outbox.Message) error {
	return db.transact(ctx, true, func(s session, _ *sql.Tx) (err error) {
		for i := 0; i < len(messages) && err == nil; i++ {
			err = putMessage(s, messages[i])
		}
		return err
	})
}

// Messages implements outbox.Store.
func (db *DB) Messages(ctx context.Context, filter outbox.Filter) ([]*outbox.Message, error) {
	var where conditions
	where.add(filter.Queue != "", "queue = ?", filter.Queue)
	where.add(filter.State != "", "state = ?", filter.State)
	where.add(filter.ID != "", "id = ?", filter.ID)
	where.add(filter.Type != "", "type = ?", filter.Type)
	where.add(filter.After > 0, "number > ?", filter.After)
	where.add(filter.DueAt != 0, "next_ms <= ?", filter.DueAt)
	where.add(filter.DueAfter != 0, "next_ms > ?", filter.DueAfter)
	by := "number"
	if filter.DueAt != 0 {
		by = "next_ms, number"
	}
	return read(ctx, db, func(into **outbox.Message) []any {
		m := &outbox.Message{}
		*into = m
		return []any{&m.Number, &m.ID, &m.Queue, &m.Type, &m.Sale, &m.Body, &m.State, &m.Attempts, &m.CreatedAt, &m.NextAt, &m.LastError}
	}, "SELECT number, id, queue, type, sale, body, state, attempts, created_ms, next_ms, last_error FROM outbox"+where.clause(by, filter.Limit), where.args...)
}

// CountMessages implements outbox.Store.
func (db *DB) CountMessages(ctx context.Context, queue outbox.Queue, state outbox.State) (int, error) {
	counts, err := read(ctx, db, whole[int], "SELECT count(*) FROM outbox WHERE queue = ? AND state = ?", queue, state)
	return append(counts, 0)[0], err
}

// TrimMessages implements outbox.Store. It works in small steps, so that a sale never waits long.
func (db *DB) TrimMessages(ctx context.Context, state outbox.State, before order.Time) error {
	for {
		numbers, err := read(ctx, db, whole[int64], "SELECT number FROM outbox WHERE state = ? AND created_ms < ? ORDER BY number LIMIT 1000", state, before)
		if len(numbers) == 0 {
			return err
		}
		err = db.transact(ctx, true, func(s session, _ *sql.Tx) error {
			return s.exec("DELETE FROM outbox WHERE number BETWEEN ? AND ? AND state = ? AND created_ms < ?", numbers[0], numbers[len(numbers)-1], state, before)
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
}
