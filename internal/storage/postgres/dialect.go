package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// dialect is a sqlstore.Dialect.
type dialect struct {
	db *DB
	// clock, unless it is nil, stands in for the database's.
	clock func() time.Time
}

// Arguments reduces each to a plain value, since the driver would take a number with a String method for text.
func (*dialect) Arguments(args []any) []any {
	for i, arg := range args {
		args[i], _ = driver.DefaultParameterConverter.ConvertValue(arg) // each is a number, a text or bytes
		if text, isText := args[i].(string); isText {
			args[i] = asText(text)
		}
	}
	return args
}

// asText replaces what PostgreSQL refuses in text. No stored id has either, but one that is looked for may.
func asText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
}

// PostgreSQL chooses its indexes by statistics, and takes no hints.
func (*dialect) WithIndex(table, _ string) string  { return table }
func (*dialect) WithoutIndex(column string) string { return column }

func (d *dialect) Begin(ctx context.Context, tx *sql.Tx, sale string, writes bool) (now order.Time, err error) {
	if writes {
		// The clock is read only once the lock is taken.
		const query = "WITH turn AS MATERIALIZED (SELECT pg_advisory_xact_lock($1)) SELECT " + nowMs + " FROM turn"
		err = tx.QueryRowContext(ctx, query, d.db.lockKey("sale", sale)).Scan(&now)
	} else {
		err = tx.QueryRowContext(ctx, "SELECT "+nowMs).Scan(&now)
	}
	if d.clock != nil {
		now = order.TimeOf(d.clock())
	}
	return now, err
}

func (*dialect) Explain(err error) error { return explain(err) }
