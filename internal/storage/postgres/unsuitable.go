package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// unsuitableError says why Brisk cannot work on what the URL leads to, however long it waits.
type unsuitableError struct{ cause string }

func (e *unsuitableError) Error() string { return e.cause }

func poolerError(evidence string) error {
	return &unsuitableError{"the URL leads to a connection pooler such as PgBouncer: " + evidence +
		". Brisk keeps its own pools and needs whole sessions, so give it PostgreSQL's direct host and port"}
}

// asUnsuitable returns the cause of a failure to connect that waiting will not mend, or nil.
func asUnsuitable(err error) error {
	if unsuitable, is := errors.AsType[*unsuitableError](err); is {
		return unsuitable
	}
	// PostgreSQL itself takes any setting at the start of a session.
	answer, is := errors.AsType[*pgconn.PgError](err)
	if is && strings.Contains(answer.Message, "unsupported startup parameter") {
		return poolerError(fmt.Sprintf("it answers %q", answer.Message))
	}
	return nil
}

// checkSession refuses a new connection on which statements would fail later, with errors that hide the cause.
func checkSession(ctx context.Context, connection *pgconn.PgConn, searchPath string) error {
	if encoding := connection.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return &unsuitableError{fmt.Sprintf("the database has the encoding %s, and Brisk needs UTF8; "+
			"make one with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0, and name that in the URL", encoding)}
	}
	found, err := ask(ctx, connection, "SHOW search_path")
	if err == nil && strings.Trim(found, `"`) != strings.Trim(searchPath, `"`) {
		return poolerError("it has dropped the session's settings")
	}
	return err
}

// CheckConnection refuses a database that Brisk cannot work on. Beyond what every connection checks, it finds a
// transaction pooler that passes the settings on: there, two sessions share a server process, or one moves between two.
func (db *DB) CheckConnection(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var sessions [2]*pgconn.PgConn
	for i := range sessions {
		session, err := pgconn.ConnectConfig(ctx, db.primary.config)
		if err != nil {
			return explain(err)
		}
		defer hangUp(session)
		sessions[i] = session
	}
	const rounds = 4
	var processes [len(sessions)]string
	for turn := range rounds * len(sessions) {
		own := turn % 2
		other := (turn + 1) % 2
		process, err := ask(ctx, sessions[own], "SELECT pg_backend_pid()")
		if err != nil {
			return explain(err)
		}
		// A pooler makes up the process id that it gives at the start. So do some proxies that pool nothing.
		if process == strconv.Itoa(int(sessions[own].PID())) {
			return nil
		}
		if process == processes[other] || processes[own] != "" && process != processes[own] {
			return poolerError("it shares server processes between sessions")
		}
		processes[own] = process
	}
	return nil
}
