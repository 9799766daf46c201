//go:build unix

package postgres

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func closing(t *testing.T) func(*servers.Server, error) *servers.Server {
	return func(server *servers.Server, err error) *servers.Server {
		t.Helper()
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, server.Close()) })
		return server
	}
}

func openAt(t *testing.T, url string) *DB {
	db, err := Open(config.Postgres{URL: url, Schema: testenv.NewName()}, nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	return db
}

// administer runs statements as an operator would, past Brisk's checks.
func administer(t *testing.T, url string, statements ...string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	connection, err := pgconn.Connect(ctx, url)
	testenv.Must(t, err)
	defer hangUp(connection)
	for _, statement := range statements {
		testenv.Must(t, connection.Exec(ctx, statement).Close())
	}
}

func TestEveryPoolLeavesANodeThatHasTurnedReadOnly(t *testing.T) {
	testenv.SharedServers(t) // only to skip where there are no servers
	old := closing(t)(servers.Postgres("-cfsync=off"))
	standby := closing(t)(servers.Standby(old, "-cfsync=off"))
	ctx, db := t.Context(), openAt(t, "postgres://brisk@"+standby.Address+","+old.Address+"/postgres?sslmode=disable")
	testenv.Must(t, db.Migrate(ctx))
	portsInUse := func() string {
		const statement = "SELECT current_setting('port')"
		ports := make([]string, 5)
		err := errors.Join(
			db.Writer.QueryRowContext(ctx, statement).Scan(&ports[0]), db.Readers.QueryRowContext(ctx, statement).Scan(&ports[1]),
			db.control.QueryRow(ctx, statement).Scan(&ports[2]), db.appending.QueryRow(ctx, statement).Scan(&ports[3]),
			db.exclusive.QueryRow(ctx, statement).Scan(&ports[4]),
		)
		testenv.Must(t, err)
		return strings.Join(ports, "")
	}
	allOn := func(server *servers.Server) string {
		return strings.Repeat(strings.TrimPrefix(server.Address, "127.0.0.1:"), 5)
	}
	testenv.Same(t, portsInUse(), allOn(old))

	var log testenv.Buffer
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() { db.Watch(ctx, slog.New(slog.NewTextHandler(&log, nil))) })
	// The old primary keeps its connections, as it does under some managed services.
	administer(t, old.URL, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
	testenv.Eventually(t, "the fault is known", func() bool { return errors.Is(db.Fault(), ErrReadOnly) })
	testenv.Same(t, errors.Is(db.Records("").Put(ctx, "name", []byte("early")), stored.ErrUnreachable), true)

	administer(t, standby.URL, "SELECT pg_promote()")
	testenv.Eventually(t, "the log tells of the new primary", func() bool { return strings.Contains(log.String(), "takes writes again") })
	testenv.Must(t, db.Fault())
	testenv.Same(t, portsInUse(), allOn(standby))
	testenv.Must(t, db.Records("").Put(ctx, "name", []byte("late")))
	testenv.Contains(t, log.String(), "sales are paused", "read-only")
}

func TestAnotherEncodingThanUTF8IsRefusedForGood(t *testing.T) {
	shared := testenv.SharedServers(t).Postgres
	for _, encoding := range []string{"LATIN1", "SQL_ASCII"} {
		t.Run(encoding, func(t *testing.T) {
			name := testenv.NewName()
			administer(t, shared, "CREATE DATABASE "+name+" ENCODING '"+encoding+"' TEMPLATE template0")
			t.Cleanup(func() { administer(t, shared, "DROP DATABASE "+name+" WITH (FORCE)") })
			db := openAt(t, strings.Replace(shared, "/postgres?", "/"+name+"?", 1))
			for _, err := range []error{db.CheckConnection(t.Context()), db.Migrate(t.Context())} {
				testenv.Same(t, err != nil && !errors.Is(err, stored.ErrUnreachable), true)
				testenv.Contains(t, err.Error(), "the encoding "+encoding, "needs UTF8")
			}
		})
	}
}

func TestAPoolerIsNamedUnlessItKeepsWholeSessions(t *testing.T) {
	program, shared := testenv.PgBouncer(t), testenv.SharedServers(t).Postgres
	parsed, err := pgconn.ParseConfig(shared)
	testenv.Must(t, err)
	address, _, _ := strings.Cut(strings.TrimPrefix(shared, "postgres://"+parsed.User+"@"), "/")
	const lenient = "ignore_startup_parameters = search_path,idle_in_transaction_session_timeout," +
		"tcp_keepalives_idle,tcp_keepalives_interval,tcp_keepalives_count"
	for _, c := range []struct {
		name  string
		lines []string
		// hasSchema has the pooler set the search path itself, as newer versions can.
		hasSchema bool
		evidence  string
	}{
		{"as it comes", []string{"pool_mode = transaction"}, false, "unsupported startup parameter"},
		{"dropping the settings", []string{"pool_mode = transaction", lenient}, false, "dropped the session's settings"},
		{"with the settings", []string{"pool_mode = transaction", lenient}, true, "shares server processes"},
		{
			"taking its connections in turn", []string{"pool_mode = transaction", "server_round_robin = 1", lenient}, true,
			"shares server processes",
		},
		{"in session mode", []string{"pool_mode = session", "server_reset_query = DEALLOCATE ALL", lenient}, true, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			schema, database := testenv.NewName(), ""
			if c.hasSchema {
				database = "connect_query='SET search_path = " + schema + "'"
			}
			pooler := closing(t)(servers.PgBouncer(program, address, database, c.lines...))
			db, err := Open(config.Postgres{URL: pooler.URL, Schema: schema}, nil)
			testenv.Must(t, err)
			defer func() { testenv.Must(t, db.Close()) }()
			err = db.CheckConnection(t.Context())
			if c.evidence == "" {
				testenv.Must(t, errors.Join(err, db.Migrate(t.Context())))
				return
			}
			testenv.Same(t, err != nil && !errors.Is(err, stored.ErrUnreachable), true)
			testenv.Contains(t, err.Error(), "connection pooler", c.evidence)
		})
	}
}
