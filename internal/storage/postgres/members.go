package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/base/wait"
)

// Member is what a server tells its peers of itself.
type Member struct {
	// ID stays the same when the server starts again.
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Roles   []string `json:"roles"`
	// IsAlone is set where the server keeps rankings that no other can see.
	IsAlone bool `json:"alone"`
	// Boards is a digest of the boards and regions, or 0. Servers differ in it while they take on a new config.
	Boards uint32 `json:"boards,omitempty"`
	// Brokers is a digest of kafka.brokers.
	Brokers string `json:"brokers,omitempty"`
	// Facts has, for each setting that servers must agree on, the value that this one goes by, and then the others that
	// it accepts.
	Facts map[string][]string `json:"facts"`
}

func members(ctx context.Context, on querier) (all []Member, _ error) {
	var m *Member
	err := each(ctx, on, []any{&m}, func() error { all, m = append(all, *m), nil; return nil },
		"SELECT member FROM members WHERE seen_ms > "+nowMs+" - $1 ORDER BY member ->> 'name'", LeaseLife.Milliseconds())
	return all, err
}

// Members returns the servers that are running.
func (db *DB) Members(ctx context.Context) ([]Member, error) { return members(ctx, db.control) }

const putMember = "INSERT INTO members VALUES ($1, $2, " + nowMs +
	") ON CONFLICT (id) DO UPDATE SET member = $2, seen_ms = excluded.seen_ms"

// Join adds a server, or changes it, unless check fails for one of the others that are running.
func (db *DB) Join(ctx context.Context, member *Member, check func(other *Member) error) error {
	return db.alone(ctx, "members", callTimeout, func(tx pgx.Tx) error {
		others, err := members(ctx, tx)
		for i := 0; i < len(others) && err == nil; i++ {
			if others[i].ID != member.ID {
				err = check(&others[i])
			}
		}
		if err == nil {
			err = exec(ctx, tx, "DELETE FROM members WHERE seen_ms < "+nowMs+" - $1", (24 * time.Hour).Milliseconds())
		}
		if err != nil {
			return err
		}
		return exec(ctx, tx, putMember, member.ID, member)
	})
}

// Stay shows a server that has joined as running, until the context ends.
func (db *DB) Stay(ctx context.Context, current func() *Member) {
	for wait.Sleep(ctx, renewEvery) {
		_ = exec(ctx, db.control, putMember, current().ID, current()) // the next is the retry
	}
	_ = exec(ctx, db.control, "DELETE FROM members WHERE id = $1", current().ID) // or else it runs out
}

// Agree returns the first value that any server has proposed under a name. An empty one proposes nothing.
func (db *DB) Agree(ctx context.Context, name, proposed string) (value string, err error) {
	if proposed != "" {
		err = exec(ctx, db.control, "INSERT INTO agreed VALUES ($1, $2) ON CONFLICT DO NOTHING", name, proposed)
	}
	if err == nil {
		_, err = one(ctx, db.control, []any{&value}, "SELECT value FROM agreed WHERE name = $1", name)
	}
	return value, err
}

// Replace changes the value that is agreed under a name.
func (db *DB) Replace(ctx context.Context, name, value string) error {
	return exec(ctx, db.control, "INSERT INTO agreed VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", name,
		value)
}
