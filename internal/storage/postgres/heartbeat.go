package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The table heartbeat has one row, which every server writes each second. It shows in three ways that the database may
// lack commits that were acknowledged:
//
//   - The row holds the id of the transaction that wrote it, and loading a dump writes it again in another.
//   - Its time only rises, and each server keeps the last that it wrote. A snapshot or a lagging standby has an
//     earlier one.
//   - It holds PostgreSQL's timeline, which a promotion or a point-in-time recovery changes. That is harmless only if
//     the standbys were synchronous, and a server that has run through the change finds its last heartbeat there.
//     One that is starting may have been down since before the point that was recovered to, so it cannot vouch.

// HeartbeatVersion is the first version of the schema that has it.
const HeartbeatVersion = 2

// Witness is what one server knows of the heartbeat. It is kept outside the database. Times are Unix milliseconds.
type Witness struct {
	// Seen is the last heartbeat that the server wrote, or 0.
	Seen int64 `json:"seen"`
	// Restored is when the last restore was handled, or 0.
	Restored int64 `json:"restored"`
	// IsFenced is set once the server has found a restore, which another server's heartbeat may hide afterwards.
	IsFenced bool `json:"fenced,omitempty"`
}

// Restore says why the database is taken for a restored one.
type Restore struct {
	Cause string
	// LastBeat is about when the database's content is from.
	LastBeat time.Time
}

const (
	// thisTransaction is the id as the column xmin has it, without its epoch.
	thisTransaction = "txid_current() % 4294967296"
	isSynchronous   = "current_setting('synchronous_standby_names') <> '' AND " +
		"current_setting('synchronous_commit') NOT IN ('off', 'local')"
	timelineKey = "timeline"

	// These stand in for the heartbeat in a schema of version 1. Servers write each row of agreed in a transaction of
	// its own, and a dump is loaded with one for the whole table.
	wasLoaded  = "(SELECT count(*) > 1 AND count(DISTINCT xmin::text) = 1 FROM agreed)"
	lastSeenMs = "(SELECT coalesce(max(seen_ms), 0) FROM members)"
)

// timelineOf returns "" where the server does not tell, as some managed ones do not.
// A server that takes writes stays on its timeline, so each connection asks once.
func timelineOf(ctx context.Context, connection *pgconn.PgConn) (string, error) {
	if timeline, isKnown := connection.CustomData()[timelineKey].(string); isKnown {
		return timeline, nil
	}
	timeline, err := ask(ctx, connection,
		"SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint")
	if err != nil && (connection.IsClosed() || !errors.As(err, new(*pgconn.PgError))) {
		return "", err
	}
	connection.CustomData()[timelineKey] = timeline
	return timeline, nil
}

// causeSQL is an expression over the row, which is empty unless that shows a restore.
func causeSQL(seen int64, timeline string, isStarting bool) string {
	return fmt.Sprintf(`CASE
		WHEN writer <> xmin::text::bigint THEN 'it was loaded from a dump, or marked by hand'
		WHEN at_ms < %[1]d THEN 'it lacks commits that this server has made'
		WHEN timeline IN ('', '%[2]s') OR '%[2]s' = '' THEN ''
		WHEN NOT synchronous OR %[3]t
			THEN 'it was recovered to a point in time, or has failed over to a standby that may have been behind'
		ELSE '' END`, seen, timeline, isStarting)
}

// beatSQL has the assignments that every write of the row makes.
func beatSQL(seen int64, timeline string) string {
	return fmt.Sprintf("at_ms = greatest(at_ms + 1, %d, %s), writer = %s, timeline = '%s', synchronous = %s",
		seen+1, nowMs, thisTransaction, timeline, isSynchronous)
}

// findRestore returns nil if the row shows none.
func findRestore(ctx context.Context, tx pgx.Tx, witness Witness) (*Restore, error) {
	timeline, err := timelineOf(ctx, tx.Conn().PgConn())
	if err != nil {
		return nil, explain(err)
	}
	var cause string
	var at, restored int64
	isThere, err := one(ctx, tx, []any{&cause, &at, &restored},
		"SELECT "+causeSQL(witness.Seen, timeline, true)+", at_ms, restored_ms FROM heartbeat")
	if cause == "" && witness.IsFenced && restored == witness.Restored {
		cause = "a server has found that it lacks commits"
	}
	if err == nil && !isThere {
		return nil, errors.New("the table heartbeat is empty, so the schema is only partly restored; load the whole dump")
	}
	if err != nil || cause == "" {
		return nil, err
	}
	return &Restore{Cause: cause, LastBeat: time.UnixMilli(at).UTC()}, nil
}

// PendingRestore returns the restore that the next new server would handle, or nil, and when the last was handled.
// It changes nothing.
func (db *DB) PendingRestore(ctx context.Context) (pending *Restore, restored int64, _ error) {
	err := db.alone(ctx, "restore", callTimeout, func(tx pgx.Tx) (err error) {
		pending, err = findRestore(ctx, tx, Witness{})
		if err != nil {
			return err
		}
		_, err = one(ctx, tx, []any{&restored}, "SELECT restored_ms FROM heartbeat")
		return err
	})
	return pending, restored, err
}

// PendingRestoreOfVersion1 is PendingRestore for a schema that has no heartbeat yet.
func (db *DB) PendingRestoreOfVersion1(ctx context.Context) (*Restore, error) {
	var isLoaded bool
	var at int64
	if _, err := one(ctx, db.control, []any{&isLoaded, &at}, "SELECT "+wasLoaded+", "+lastSeenMs); err != nil ||
		!isLoaded {
		return nil, err
	}
	return &Restore{Cause: "it was loaded from a dump", LastBeat: time.UnixMilli(at).UTC()}, nil
}

// HandleRestore calls handle if the database shows a restore, given what this server knows of it. The
// restore counts as handled once that has succeeded, and other servers wait until then. It also writes a heartbeat.
func (db *DB) HandleRestore(ctx context.Context, known Witness, handle func(*Restore) error) (Witness, error) {
	var witness Witness
	err := db.alone(ctx, "restore", time.Minute, func(tx pgx.Tx) error {
		// Until this commits, no other server's heartbeat can hide the restore.
		if err := exec(ctx, tx, "SELECT FROM heartbeat FOR UPDATE"); err != nil {
			return err
		}
		restore, err := findRestore(ctx, tx, known)
		if err != nil {
			return err
		}
		timeline, err := timelineOf(ctx, tx.Conn().PgConn())
		if err != nil {
			return explain(err)
		}
		changes := beatSQL(known.Seen, timeline)
		if restore != nil {
			if err := handle(restore); err != nil {
				return err
			}
			changes += ", restored_ms = greatest(restored_ms + 1, " + nowMs + ")"
		}
		into := []any{&witness.Seen, &witness.Restored}
		_, err = one(ctx, tx, into, "UPDATE heartbeat SET "+changes+" RETURNING at_ms, restored_ms")
		return err
	})
	return witness, err
}
