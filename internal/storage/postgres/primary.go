package postgres

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brisk/brisk/internal/base/wait"
)

// ErrReadOnly is wrapped by the failure to connect where every host that answers is a standby, or takes no writes.
var ErrReadOnly = errors.New("it is read-only, as a standby is; Brisk needs the primary")

const (
	probeEvery   = time.Second
	probeTimeout = 3 * time.Second
	// readOnlyCode is the SQLSTATE of a write that a read-only server has refused.
	readOnlyCode = "25006"
	epochKey     = "epoch"
)

// primary keeps all connections on a server that takes writes.
//
// A new connection is refused unless its server takes writes, so the driver goes on to the URL's other hosts, or looks
// its one name up again at the next attempt. An open connection cannot be trusted after a failover, since a demoted
// server may keep it and answer reads with old data. So each carries the epoch in which it was made. Any sign of a
// failover begins a new epoch, and the pools then discard every older connection before they would use it.
type primary struct {
	config *pgconn.Config
	epoch  atomic.Int64
	// fault is why the last probe has failed, or nil.
	fault atomic.Pointer[error]
	fence fence
}

// guard sets the hooks of a config, which must already have its session settings.
func (p *primary) guard(config *pgconn.Config) {
	searchPath := config.RuntimeParams["search_path"]
	// This takes the place of any target_session_attrs, since no other choice can work.
	config.ValidateConnect = func(ctx context.Context, connection *pgconn.PgConn) error {
		connection.CustomData()[epochKey] = p.epoch.Load()
		if err := checkWritable(ctx, connection); err != nil {
			return err
		}
		if err := checkSession(ctx, connection, searchPath); err != nil {
			return err
		}
		return p.fence.admit(ctx, connection)
	}
	usual := config.OnPgError
	config.OnPgError = func(connection *pgconn.PgConn, answer *pgconn.PgError) bool {
		if answer.Code == readOnlyCode && p.isCurrent(connection) {
			p.epoch.Add(1)
		}
		return usual(connection, answer)
	}
	p.config = config
}

func (p *primary) isCurrent(connection *pgconn.PgConn) bool {
	return connection.CustomData()[epochKey] == p.epoch.Load()
}

// ask returns the one value of a statement, if it has any. It prepares nothing, so it also works through a pooler.
func ask(ctx context.Context, connection *pgconn.PgConn, statement string) (string, error) {
	results, err := connection.Exec(ctx, statement).ReadAll()
	if err != nil {
		return "", err
	}
	last := results[len(results)-1]
	if len(last.Rows) == 0 {
		return "", nil
	}
	return string(last.Rows[0][0]), nil
}

func checkWritable(ctx context.Context, connection *pgconn.PgConn) error {
	isReadOnly, err := ask(ctx, connection, "SHOW transaction_read_only")
	if err == nil && isReadOnly == "on" {
		return ErrReadOnly
	}
	return err
}

func hangUp(connection *pgconn.PgConn) {
	if connection == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = connection.Close(ctx) // the socket is closed either way
}

// probe returns a connection to a server that takes writes: the given one, which may be nil, or else a new one.
func (p *primary) probe(ctx context.Context, connection *pgconn.PgConn) (*pgconn.PgConn, error) {
	if connection != nil {
		asking, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := checkWritable(asking, connection)
		if err == nil {
			err = p.fence.beat(ctx, connection)
		}
		if err == nil && p.isCurrent(connection) {
			return connection, nil
		}
		if err != nil && ctx.Err() == nil {
			p.epoch.Add(1)
		}
		hangUp(connection)
	}
	connecting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	connection, err := pgconn.ConnectConfig(connecting, p.config)
	if err != nil {
		return nil, explain(err)
	}
	// Until a heartbeat has vouched for a promotion, a server with a new data folder would take it for a restore.
	if err := p.fence.beat(ctx, connection); err != nil {
		hangUp(connection)
		return nil, explain(err)
	}
	return connection, nil
}

// Watch checks each second that PostgreSQL takes writes and has not been restored, until the context ends.
func (db *DB) Watch(ctx context.Context, logger *slog.Logger) {
	const logEvery = 30
	var connection *pgconn.PgConn
	defer func() { hangUp(connection) }()
	failures := 0
	for pause := time.Duration(0); wait.Sleep(ctx, pause); pause = probeEvery {
		var err error
		connection, err = db.primary.probe(ctx, connection)
		if ctx.Err() != nil {
			return
		}
		wasReadOnly := errors.Is(db.Fault(), ErrReadOnly)
		db.primary.fault.Store(&err)
		if err == nil {
			if failures > 0 {
				logger.Info("PostgreSQL takes writes again", "address", connection.Conn().RemoteAddr().String())
			}
			failures = 0
			continue
		}
		// The server itself reports these.
		if errors.Is(err, ErrRestored) || errors.Is(err, errUnchecked) {
			continue
		}
		if failures%logEvery == 0 || wasReadOnly != errors.Is(err, ErrReadOnly) {
			logger.Error("no PostgreSQL takes writes, so sales are paused; the lists are still served", "error", err)
		}
		failures++
	}
}

// Fault returns why Watch finds no server that takes writes, or nil.
func (db *DB) Fault() error {
	if fault := db.primary.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}
