package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrRestored is wrapped by the failure to connect to a database that was restored after Trust was called.
var ErrRestored = errors.New("the database may have lost commits since this server started")

var errUnchecked = errors.New("this server has not yet been able to check whether the database was restored")

// fence keeps a server from a database that has gone back in time.
//
// Such a database shows units as free that were sold, and the server's memory is ahead of it. After a failover or a
// recovery every connection is new, and each new one is checked before its first statement. So nothing is sold from it.
type fence struct {
	isOn, hasFoundRestore atomic.Bool
	// witness is nil until Trust.
	witness atomic.Pointer[Witness]
}

// Fence refuses all connections until Trust is called. It must come before the first use.
func (db *DB) Fence() { db.primary.fence.isOn.Store(true) }

// Trust admits connections for as long as the database continues from what HandleRestore has returned.
func (db *DB) Trust(witness Witness) { db.primary.fence.witness.Store(&witness) }

// Witness returns nil before Trust. Watch keeps it current.
func (db *DB) Witness() *Witness {
	f := &db.primary.fence
	known := f.witness.Load()
	if known == nil {
		return nil
	}
	return &Witness{Seen: known.Seen, Restored: known.Restored, IsFenced: f.hasFoundRestore.Load()}
}

// continuesSQL is a condition on the heartbeat. A restore that another server has handled fails it too.
func continuesSQL(witness *Witness, timeline string) string {
	return fmt.Sprintf("%s = '' AND restored_ms = %d", causeSQL(witness.Seen, timeline, false), witness.Restored)
}

func (f *fence) admit(ctx context.Context, connection *pgconn.PgConn) error {
	if !f.isOn.Load() {
		return nil
	}
	witness := f.witness.Load()
	if witness == nil {
		return errUnchecked
	}
	if f.hasFoundRestore.Load() {
		return ErrRestored
	}
	timeline, err := timelineOf(ctx, connection)
	if err != nil {
		return err
	}
	continues, err := ask(ctx, connection, "SELECT "+continuesSQL(witness, timeline)+" FROM heartbeat")
	if err == nil && continues == "" {
		return errors.New("the table heartbeat is empty, as it is while a dump is being loaded")
	}
	if err == nil && continues != "t" {
		f.hasFoundRestore.Store(true)
		return ErrRestored
	}
	return err
}

// beat writes the heartbeat, unless that would hide a restore. Only Watch calls it.
func (f *fence) beat(ctx context.Context, connection *pgconn.PgConn) error {
	witness := f.witness.Load()
	if witness == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	timeline, err := timelineOf(ctx, connection)
	if err != nil {
		return err
	}
	// Under a stricter default, two servers' heartbeats would fail each other.
	at, err := ask(ctx, connection, fmt.Sprintf(
		"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; UPDATE heartbeat SET %s WHERE %s RETURNING at_ms",
		beatSQL(witness.Seen, timeline), continuesSQL(witness, timeline)))
	if err != nil {
		return err
	}
	if at == "" {
		f.hasFoundRestore.Store(true)
		return ErrRestored
	}
	seen, err := strconv.ParseInt(at, 10, 64)
	if err == nil {
		f.witness.Store(&Witness{Seen: seen, Restored: witness.Restored})
	}
	return err
}
