package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/base/stored"
)

// migrations take the schema from each version to the next.
// Each must leave it usable by the release before, which is still running.
var migrations = []string{`
	CREATE TABLE sales (
		id      text COLLATE "C" PRIMARY KEY,
		state   text NOT NULL,
		version bigint GENERATED ALWAYS AS ((state::json ->> 'version')::bigint) STORED,
		line    bigint GENERATED ALWAYS AS ((state::json ->> 'line')::bigint) STORED
	);
	CREATE TABLE rules (
		sale     text COLLATE "C" PRIMARY KEY REFERENCES sales ON DELETE CASCADE,
		document bytea NOT NULL,
		edition  bigint GENERATED ALWAYS AS (hashtextextended(encode(sha256(document), 'hex'), 0)) STORED
	);
	CREATE TABLE items (
		sale       text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		item       integer NOT NULL,
		sku        text NOT NULL,
		product_id text NOT NULL,
		price      text NOT NULL,
		stock      integer NOT NULL,
		available  integer NOT NULL CHECK (available >= 0),
		held       integer NOT NULL CHECK (held >= 0),
		sold       integer NOT NULL CHECK (sold >= 0),
		cursor     integer NOT NULL,
		PRIMARY KEY (sale, item),
		CHECK (stock = available + held + sold)
	);
	CREATE TABLE holds (
		sale       text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		number     bigint NOT NULL,
		id         text COLLATE "C" NOT NULL UNIQUE,
		user_id    text COLLATE "C",
		item       integer NOT NULL,
		quantity   integer NOT NULL CHECK (quantity > 0),
		state      text NOT NULL CHECK (state IN ('held', 'sold', 'released', 'expired', 'refunded')),
		expires_ms bigint NOT NULL,
		lapses_ms  bigint NOT NULL,
		payment_id text NOT NULL,
		restocked  boolean NOT NULL,
		PRIMARY KEY (sale, number),
		UNIQUE (sale, user_id)
	);
	CREATE INDEX lapsing_holds ON holds (sale, lapses_ms) WHERE state = 'held' AND payment_id = '';
	CREATE TABLE payments (
		number  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		sale    text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		id      text COLLATE "C" NOT NULL,
		hold    text COLLATE "C" NOT NULL,
		outcome text NOT NULL,
		UNIQUE (sale, id)
	);
	CREATE INDEX payments_of_hold ON payments (hold);
	CREATE INDEX refused_payments ON payments (sale, number) WHERE outcome IN ('hold_expired', 'already_paid');
	CREATE UNIQUE INDEX one_payment_keeps_a_hold ON payments (hold) WHERE outcome IN ('confirmed', 'captured');
	CREATE TABLE checkouts (
		id         text COLLATE "C" PRIMARY KEY,
		sale       text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		hold       text COLLATE "C" NOT NULL,
		url        text NOT NULL,
		created_ms bigint NOT NULL,
		expires_ms bigint NOT NULL,
		settled    boolean NOT NULL
	);
	CREATE INDEX checkouts_of_hold ON checkouts (hold);
	CREATE INDEX checkouts_of_sale ON checkouts (sale, settled);
	CREATE TABLE journal (line bigint, position bigint, batch bytea NOT NULL, PRIMARY KEY (line, position));
	CREATE TABLE deleted_lines (line bigint PRIMARY KEY);
	CREATE TABLE outbox (
		number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		id         text COLLATE "C" NOT NULL UNIQUE,
		queue      text NOT NULL,
		type       text NOT NULL,
		sale       text COLLATE "C" NOT NULL,
		body       bytea NOT NULL,
		state      text NOT NULL,
		attempts   integer NOT NULL,
		created_ms bigint NOT NULL,
		next_ms    bigint NOT NULL,
		last_error text NOT NULL
	);
	CREATE INDEX messages_of_queue ON outbox (queue, number);
	CREATE INDEX messages_of_sale ON outbox (sale, queue, state);
	CREATE INDEX due_messages ON outbox (queue, state, next_ms);

	CREATE TABLE records (scope text COLLATE "C", name text COLLATE "C", data bytea NOT NULL, PRIMARY KEY (scope, name));
	CREATE TABLE log (position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, stored_ms bigint NOT NULL, newest_ms bigint NOT NULL, data bytea NOT NULL);
	CREATE TABLE log_end (position bigint NOT NULL);
	INSERT INTO log_end VALUES (0);
	CREATE TABLE trending (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, series text NOT NULL, bucket_ms bigint NOT NULL, expires_ms bigint NOT NULL, data bytea NOT NULL);
	CREATE INDEX pieces_of_series ON trending (series, bucket_ms);
	CREATE TABLE leases (name text PRIMARY KEY, term bigint NOT NULL, holder text NOT NULL, expires_ms bigint NOT NULL);
	CREATE TABLE members (id text PRIMARY KEY, member jsonb NOT NULL, seen_ms bigint NOT NULL);
	CREATE TABLE agreed (name text PRIMARY KEY, value text NOT NULL);
	CREATE TABLE calls (id text PRIMARY KEY, address text NOT NULL, request bytea NOT NULL, reply bytea, expires_ms bigint NOT NULL)`,
	// Version 2 has batches, layers and archive files of format 2, which an earlier release cannot read.
	`CREATE TABLE heartbeat (
		at_ms       bigint NOT NULL,
		writer      bigint NOT NULL,
		timeline    text NOT NULL,
		synchronous boolean NOT NULL,
		restored_ms bigint NOT NULL
	);
	INSERT INTO heartbeat VALUES (
		` + lastSeenMs + `, CASE WHEN ` + wasLoaded + ` THEN 0 ELSE ` + thisTransaction + ` END, '', false, 0
	);
	ALTER TABLE holds
		ADD granted_ms  bigint NOT NULL DEFAULT 0,
		ADD unclaimed   boolean NOT NULL DEFAULT false,
		ADD mailed      boolean NOT NULL DEFAULT false,
		ADD superseded  bigint NOT NULL DEFAULT 0 CHECK (superseded = 0 OR state = 'expired'),
		DROP CONSTRAINT holds_sale_user_id_key,
		ADD UNIQUE (sale, user_id, superseded);
	CREATE TABLE contacts (
		sale       text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		account    text COLLATE "C" NOT NULL,
		address    text NOT NULL,
		id         text COLLATE "C" NOT NULL UNIQUE,
		invited_ms bigint NOT NULL,
		told       text NOT NULL,
		PRIMARY KEY (sale, account)
	);
	CREATE TABLE sign_ins (
		id         text COLLATE "C" PRIMARY KEY,
		sale       text COLLATE "C" NOT NULL REFERENCES sales ON DELETE CASCADE,
		account    text COLLATE "C" NOT NULL,
		address    text NOT NULL,
		created_ms bigint NOT NULL,
		used_by    text NOT NULL
	);
	CREATE INDEX sign_ins_of_account ON sign_ins (account, created_ms);
	CREATE INDEX old_sign_ins ON sign_ins (created_ms);
	CREATE TABLE actions (
		number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		id         text COLLATE "C" NOT NULL UNIQUE,
		at_ms      bigint NOT NULL,
		actor      text NOT NULL,
		address    text NOT NULL,
		server     text NOT NULL,
		request_id text NOT NULL,
		name       text NOT NULL,
		subject    text NOT NULL,
		outcome    text NOT NULL,
		code       text NOT NULL,
		details    bytea NOT NULL
	);
	CREATE INDEX old_actions ON actions (at_ms)`,
}

// Version returns the schema's, which is 0 before the first Migrate. It refuses a newer one.
func (db *DB) Version(ctx context.Context) (int, error) { return db.version(ctx, db.control) }

func (db *DB) version(ctx context.Context, on querier) (version int, _ error) {
	isThere, err := one(ctx, on, nil, "SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'brisk_version'",
		db.schema)
	if isThere {
		_, err = one(ctx, on, []any{&version}, "SELECT version FROM brisk_version")
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("the schema %s has format version %d, above %d, so it %w", db.schema, version,
			len(migrations), stored.ErrNewer)
	}
	return version, err
}

// Migrate makes the schema, or brings it up to date.
func (db *DB) Migrate(ctx context.Context) error {
	return db.alone(ctx, "migrate", time.Hour, func(tx pgx.Tx) error {
		version, err := db.version(ctx, tx)
		if err != nil || version == len(migrations) {
			return err
		}
		if version == 0 {
			err = db.begin(ctx, tx)
		}
		for ; err == nil && version < len(migrations); version++ {
			_, err = tx.Exec(ctx, fmt.Sprintf("%s; UPDATE brisk_version SET version = %d", migrations[version], version+1))
		}
		if err != nil {
			return fmt.Errorf("the tables cannot be made in the schema %s (%w); "+
				"set postgres.schema to one that is empty, and that this user owns or may create", db.schema, explain(err))
		}
		return nil
	})
}

func (db *DB) begin(ctx context.Context, tx pgx.Tx) error {
	// IF NOT EXISTS would need leave to make schemas, even for one that is there.
	isThere, err := one(ctx, tx, nil, "SELECT FROM pg_namespace WHERE nspname = $1", db.schema)
	if err == nil && !isThere {
		_, err = tx.Exec(ctx, "CREATE SCHEMA "+pgx.Identifier{db.schema}.Sanitize())
	}
	if err == nil {
		_, err = tx.Exec(ctx, "CREATE TABLE brisk_version (version integer NOT NULL); INSERT INTO brisk_version VALUES (0)")
	}
	return err
}
