package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/order"
)

type dialect struct {
	db         *DB
	clock      func() time.Time
	translated sync.Map
}

var sqliteOnly = regexp.MustCompile(`\?\d*| INDEXED BY \w+|\+sale`)

func (d *dialect) Translate(statement string, args []any) (string, []any) {
	for i, arg := range args {
		// The driver would take a number with a String method for text.
		args[i], _ = driver.DefaultParameterConverter.ConvertValue(arg) // each is a number, a text or bytes
		if text, isText := args[i].(string); isText {
			args[i] = asText(text)
		}
	}
	if known, isKnown := d.translated.Load(statement); isKnown {
		return known.(string), args
	}
	number := 0
	translated := sqliteOnly.ReplaceAllStringFunc(statement, func(match string) string {
		switch {
		case match == "?":
			number++
			return "$" + strconv.Itoa(number)
		case match[0] == '?':
			return "$" + match[1:]
		case match[0] == '+':
			return match[1:]
		}
		return ""
	})
	d.translated.Store(statement, translated)
	return translated, args
}

// asText replaces what PostgreSQL refuses in text. No stored id has either, but one that is looked for may.
func asText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
}

func (d *dialect) Begin(ctx context.Context, tx *sql.Tx, sale string, writes bool) (now order.Time, err error) {
	if writes {
		err = tx.QueryRowContext(ctx, "WITH turn AS MATERIALIZED (SELECT pg_advisory_xact_lock($1)) SELECT "+nowMs+" FROM turn", d.db.lockKey("sale", sale)).Scan(&now)
	} else {
		err = tx.QueryRowContext(ctx, "SELECT "+nowMs).Scan(&now)
	}
	if d.clock != nil {
		now = order.TimeOf(d.clock())
	}
	return now, err
}

func (*dialect) Explain(err error) error { return explain(err) }
