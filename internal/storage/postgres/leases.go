package postgres

import (
	"context"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/wait"
)

const (
	// LeaseLife is how long a job waits for a server that has vanished.
	LeaseLife  = 4 * time.Second
	renewEvery = time.Second
	claimEvery = 250 * time.Millisecond
)

// Lease is one server's term at a job. Safety rests on the term, which fences writes, and never on the time.
type Lease struct {
	db   *DB
	name string
	term int64
}

// Claim returns nil while another has the lease.
func (db *DB) Claim(ctx context.Context, name, holder string) (*Lease, error) {
	// To look first takes no lock, and so writes nothing.
	if isHeld, err := one(ctx, db.control, nil, "SELECT FROM leases WHERE name = $1 AND expires_ms > "+nowMs,
		name); isHeld || err != nil {
		return nil, err
	}
	lease := &Lease{db: db, name: name}
	isClaimed, err := one(ctx, db.control, []any{&lease.term},
		`INSERT INTO leases AS l VALUES ($1, 1, $2, `+nowMs+` + $3) ON CONFLICT (name)
		DO UPDATE SET term = l.term + 1, holder = $2, expires_ms = excluded.expires_ms WHERE l.expires_ms <= `+nowMs+
			` RETURNING term`, name, holder, LeaseLife.Milliseconds())
	if !isClaimed || err != nil {
		return nil, err
	}
	return lease, nil
}

// Extend sets how much longer the lease lasts, and reports whether it is still this one's.
func (l *Lease) Extend(ctx context.Context, life time.Duration) (bool, error) {
	return one(ctx, l.db.control, []any{nil},
		"UPDATE leases SET expires_ms = "+nowMs+" + $3 WHERE name = $1 AND term = $2 RETURNING true", l.name, l.term,
		life.Milliseconds())
}

// Hold does a job whenever this server can get its lease, until the context ends.
// The job's context ends once another has it.
// It goes on while PostgreSQL is away, since nobody else can have it then.
func (db *DB) Hold(
	ctx context.Context, name, holder string, logger *slog.Logger, job func(context.Context, *Lease) error,
) {
	for pause := time.Duration(0); wait.Sleep(ctx, pause); {
		pause = claimEvery
		if lease, _ := db.Claim(ctx, name, holder); lease != nil { // those who use the database report its failure
			logger.Info("job taken", "job", name, "term", lease.term)
			if err := lease.keepDuring(ctx, job); err != nil && ctx.Err() == nil {
				logger.Error("a job cannot be done here just now", "job", name, "error", err)
				pause = LeaseLife
			}
			logger.Info("job left", "job", name, "term", lease.term)
		}
	}
}

func (l *Lease) keepDuring(ctx context.Context, job func(context.Context, *Lease) error) error {
	working, depose := context.WithCancel(ctx)
	defer depose()
	// The lease is kept while the job winds up.
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	released := make(chan struct{})
	go func() {
		defer close(released)
		for wait.Sleep(keeping, renewEvery) {
			if isHeld, err := l.Extend(keeping, LeaseLife); err == nil && !isHeld {
				depose()
			}
		}
		_, _ = l.Extend(keeping, 0) // or else it runs out
	}()
	defer func() { stop(); <-released }()
	return supervise.Catch(func() error { return job(working, l) })
}

// Holders returns who has each lease that has not run out.
func (db *DB) Holders(ctx context.Context) (map[string]string, error) {
	var name, holder string
	holders := map[string]string{}
	return holders, each(ctx, db.control, []any{&name, &holder}, func() error {
		holders[name] = holder
		return nil
	}, "SELECT name, holder FROM leases WHERE expires_ms > "+nowMs)
}
