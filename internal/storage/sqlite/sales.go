package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage/sqlstore"
)

var salesSchema = schema{
	// What is deleted is overwritten, since it may be personal data.
	pragmas:   []string{"secure_delete(1)", "foreign_keys(1)"},
	pageBytes: 4096,
	migrations: []string{`
	CREATE TABLE sales (id TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT;
	CREATE TABLE rules (sale TEXT PRIMARY KEY REFERENCES sales ON DELETE CASCADE, document BLOB NOT NULL) STRICT;
	CREATE TABLE items (
		sale       TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		item       INTEGER NOT NULL,
		sku        TEXT NOT NULL,
		product_id TEXT NOT NULL,
		price      TEXT NOT NULL,
		stock      INTEGER NOT NULL,
		available  INTEGER NOT NULL CHECK (available >= 0),
		held       INTEGER NOT NULL CHECK (held >= 0),
		sold       INTEGER NOT NULL CHECK (sold >= 0),
		cursor     INTEGER NOT NULL,
		PRIMARY KEY (sale, item),
		CHECK (stock = available + held + sold)
	) STRICT, WITHOUT ROWID;
	CREATE TABLE holds (
		sale       TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		number     INTEGER NOT NULL,
		id         TEXT NOT NULL UNIQUE,
		user_id    TEXT,
		item       INTEGER NOT NULL,
		quantity   INTEGER NOT NULL CHECK (quantity > 0),
		state      TEXT NOT NULL CHECK (state IN ('held', 'sold', 'released', 'expired', 'refunded')),
		expires_ms INTEGER NOT NULL,
		lapses_ms  INTEGER NOT NULL,
		payment_id TEXT NOT NULL,
		restocked  INTEGER NOT NULL,
		PRIMARY KEY (sale, number),
		UNIQUE (sale, user_id)
	) STRICT, WITHOUT ROWID;
	CREATE INDEX lapsing_holds ON holds (sale, lapses_ms) WHERE state = 'held' AND payment_id = '';
	CREATE INDEX units_of_holds ON holds (sale, item, state, restocked, quantity);
	CREATE TABLE payments (
		number  INTEGER PRIMARY KEY,
		sale    TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		id      TEXT NOT NULL,
		hold    TEXT NOT NULL,
		outcome TEXT NOT NULL,
		UNIQUE (sale, id)
	) STRICT;
	CREATE INDEX payments_of_hold ON payments (hold);
	CREATE INDEX refused_payments ON payments (sale, number) WHERE outcome IN ('hold_expired', 'already_paid');
	CREATE UNIQUE INDEX one_payment_keeps_a_hold ON payments (hold) WHERE outcome IN ('confirmed', 'captured');
	CREATE TABLE journal (line INTEGER NOT NULL, position INTEGER NOT NULL, batch BLOB NOT NULL, PRIMARY KEY (line, position)) STRICT;
	CREATE TABLE outbox (
		number     INTEGER PRIMARY KEY AUTOINCREMENT,
		id         TEXT NOT NULL UNIQUE,
		queue      TEXT NOT NULL,
		type       TEXT NOT NULL,
		sale       TEXT NOT NULL,
		body       BLOB NOT NULL,
		state      TEXT NOT NULL,
		attempts   INTEGER NOT NULL,
		created_ms INTEGER NOT NULL,
		next_ms    INTEGER NOT NULL,
		last_error TEXT NOT NULL
	) STRICT;
	CREATE INDEX messages_of_queue ON outbox (queue, number);
	CREATE INDEX messages_of_sale ON outbox (sale, queue, state);
	CREATE INDEX due_messages ON outbox (queue, state, next_ms);`, `
	CREATE TABLE checkouts (
		id         TEXT PRIMARY KEY,
		sale       TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		hold       TEXT NOT NULL,
		url        TEXT NOT NULL,
		created_ms INTEGER NOT NULL,
		expires_ms INTEGER NOT NULL,
		settled    INTEGER NOT NULL
	) STRICT;
	CREATE INDEX checkouts_of_hold ON checkouts (hold);
	CREATE INDEX checkouts_of_sale ON checkouts (sale, settled);`,
		// SQLite cannot change a table's constraints, so the holds move to a new one.
		`
	CREATE TABLE new_holds (
		sale        TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		number      INTEGER NOT NULL,
		id          TEXT NOT NULL UNIQUE,
		user_id     TEXT,
		item        INTEGER NOT NULL,
		quantity    INTEGER NOT NULL CHECK (quantity > 0),
		state       TEXT NOT NULL CHECK (state IN ('held', 'sold', 'released', 'expired', 'refunded')),
		expires_ms  INTEGER NOT NULL,
		lapses_ms   INTEGER NOT NULL,
		payment_id  TEXT NOT NULL,
		restocked   INTEGER NOT NULL,
		granted_ms  INTEGER NOT NULL,
		unclaimed   INTEGER NOT NULL,
		mailed      INTEGER NOT NULL,
		superseded  INTEGER NOT NULL CHECK (superseded = 0 OR state = 'expired'),
		PRIMARY KEY (sale, number),
		UNIQUE (sale, user_id, superseded)
	) STRICT, WITHOUT ROWID;
	INSERT INTO new_holds SELECT *, 0, 0, 0, 0 FROM holds;
	DROP TABLE holds;
	ALTER TABLE new_holds RENAME TO holds;
	CREATE INDEX lapsing_holds ON holds (sale, lapses_ms) WHERE state = 'held' AND payment_id = '';
	CREATE INDEX units_of_holds ON holds (sale, item, state, restocked, quantity);
	CREATE TABLE contacts (
		sale       TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		account    TEXT NOT NULL,
		address    TEXT NOT NULL,
		id         TEXT NOT NULL UNIQUE,
		invited_ms INTEGER NOT NULL,
		told       TEXT NOT NULL,
		PRIMARY KEY (sale, account)
	) STRICT, WITHOUT ROWID;
	CREATE TABLE sign_ins (
		id         TEXT PRIMARY KEY,
		sale       TEXT NOT NULL REFERENCES sales ON DELETE CASCADE,
		account    TEXT NOT NULL,
		address    TEXT NOT NULL,
		created_ms INTEGER NOT NULL,
		used_by    TEXT NOT NULL
	) STRICT, WITHOUT ROWID;
	CREATE INDEX sign_ins_of_account ON sign_ins (account, created_ms);
	CREATE INDEX old_sign_ins ON sign_ins (created_ms);`,
	},
}

// Sales is the database of flash sales: a queue.Journal, a ledger.Store and an outbox.Store.
// It is a file of its own, so that a large batch of order events holds up no shopper.
type Sales struct {
	*sqlstore.DB
	// appending is prepared, since parsing it would be a third of a commit's work.
	appending *sql.Stmt
}

// dialect is a sqlstore.Dialect.
type dialect struct {
	// now is the ledger's clock.
	now func() time.Time
}

func (dialect) Arguments(args []any) []any           { return args }
func (dialect) WithIndex(table, index string) string { return table + " INDEXED BY " + index }
func (dialect) WithoutIndex(column string) string    { return "+" + column }
func (dialect) Explain(err error) error              { return explain(err) }

// Begin needs no lock, since there is only one connection that writes.
func (d dialect) Begin(context.Context, *sql.Tx, string, bool) (order.Time, error) {
	return order.TimeOf(d.now()), nil
}

// OpenSales opens the database, or makes it, and brings its schema up to date. now is the ledger's clock.
func OpenSales(path string, now func() time.Time) (*Sales, error) {
	if err := pauseIfCopy(path, now); err != nil {
		return nil, err
	}
	opened, err := salesSchema.open(path, 4)
	if err != nil {
		return nil, err
	}
	db := &sqlstore.DB{Writer: opened.writer, Readers: opened.readers, Dialect: dialect{now: now}}
	appending, err := db.Writer.Prepare(`INSERT INTO journal SELECT ?1, ?2, ?3
		WHERE ?2 = 1 + coalesce((SELECT max(position) FROM journal WHERE line = ?1), 0)`)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, explain(err)), db.Readers.Close(), db.Writer.Close())
	}
	return &Sales{DB: db, appending: appending}, nil
}

// CopySales is Copy for the database of flash sales. Those that could sell are paused when the copy is first opened.
func CopySales(ctx context.Context, from, to string) error { return salesSchema.copy(ctx, from, to) }

// Close waits for what is in progress.
func (db *Sales) Close() error {
	return errors.Join(db.appending.Close(), db.Readers.Close(), db.Writer.Close())
}

// AppendBatch implements queue.Journal.
func (db *Sales) AppendBatch(ctx context.Context, key, position int64, batch []byte) error {
	result, err := db.appending.ExecContext(context.WithoutCancel(ctx), key, position, batch)
	if err != nil {
		return explain(err)
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return errors.Join(err, fmt.Errorf("position %d is not the journal's next", position))
	}
	return nil
}

// DeleteBatches implements queue.Journal. It also empties the write-ahead log, where deleted data would linger.
func (db *Sales) DeleteBatches(ctx context.Context, key int64) error {
	_, err := db.Writer.ExecContext(context.WithoutCancel(ctx),
		"DELETE FROM journal WHERE line = ?; PRAGMA wal_checkpoint(TRUNCATE)", key)
	return explain(err)
}
