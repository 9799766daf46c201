package sqlstore

import (
	"context"

	"github.com/brisk/brisk/internal/action"
)

const actionColumns = "id, at_ms, actor, address, server, request_id, name, subject, outcome, code, details"

// PutActions implements action.Store.
func (db *DB) PutActions(ctx context.Context, actions []action.Action) error {
	const statement = "INSERT INTO actions (" + actionColumns + `) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE
		SET subject = excluded.subject, outcome = excluded.outcome, code = excluded.code, details = excluded.details`
	return db.write(ctx, func(s session) error {
		for _, a := range actions {
			err := s.exec(statement,
				a.ID, a.At, a.Actor, a.Address, a.Server, a.RequestID, a.Name, a.Subject, a.Outcome, a.Code, a.Details)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func actionFields(a *action.Action) []any {
	return []any{
		&a.Number, &a.ID, &a.At, &a.Actor, &a.Address, &a.Server,
		&a.RequestID, &a.Name, &a.Subject, &a.Outcome, &a.Code, &a.Details,
	}
}

// Actions implements action.Store.
func (db *DB) Actions(ctx context.Context, filter action.Filter) ([]action.Action, error) {
	var where conditions
	addIfSet(&where, "actor =", filter.Actor)
	addIfSet(&where, "name =", filter.Name)
	addIfSet(&where, "subject =", filter.Subject)
	addIfSet(&where, "number <", filter.Before)
	query := "SELECT number, " + actionColumns + " FROM actions" + where.clause("number DESC", filter.Limit)
	return read(ctx, db, actionFields, query, where.args...)
}

// TrimActions implements action.Store.
func (db *DB) TrimActions(ctx context.Context, keep action.Retention) error {
	if err := db.deleteActions(ctx, "at_ms < $1", keep.From); err != nil {
		return err
	}
	if err := db.keepNewestActions(ctx, "outcome = 'refused'", keep.MaxRefused); err != nil {
		return err
	}
	return db.keepNewestActions(ctx, "outcome <> 'refused'", keep.MaxOthers)
}

func (db *DB) keepNewestActions(ctx context.Context, condition string, count int) error {
	query := "SELECT number FROM actions WHERE " + condition + " ORDER BY number DESC LIMIT 1 OFFSET $1"
	last, err := firstOf(read(ctx, db, oneColumn[int64], query, count))
	if last == 0 {
		return err
	}
	return db.deleteActions(ctx, condition+" AND number <= $1", last)
}

// deleteActions works in small steps, so that no other writer waits long.
func (db *DB) deleteActions(ctx context.Context, condition string, value any) error {
	for ctx.Err() == nil {
		query := "SELECT number FROM actions WHERE " + condition + " ORDER BY number LIMIT 1000"
		numbers, err := read(ctx, db, oneColumn[int64], query, value)
		if len(numbers) == 0 {
			return err
		}
		err = db.write(ctx, func(s session) error {
			return s.exec("DELETE FROM actions WHERE "+condition+" AND number <= $2", value, numbers[len(numbers)-1])
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
