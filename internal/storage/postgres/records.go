package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brisk/brisk/internal/storage"
)

// ErrDeposed is the failure of records whose lease has passed to another server.
var ErrDeposed = errors.New("another server has taken this job over")

// records is a storage.SharedRecords.
type records struct {
	db    *DB
	scope string
	// lease, if not nil, must still be held. tx, if not nil, is the transaction of Exclusive.
	lease *Lease
	tx    pgx.Tx
}

// Records returns those of a scope.
func (db *DB) Records(scope string) storage.SharedRecords { return &records{db: db, scope: scope} }

// Records returns those of a scope, which fail once the lease has passed to another.
func (l *Lease) Records(scope string) storage.SharedRecords {
	return &records{db: l.db, scope: scope, lease: l}
}

func (r *records) on() querier {
	if r.tx != nil {
		return r.tx
	}
	return r.db.control
}

// check also keeps the lease from passing until the transaction ends, if it is in one.
func (r *records) check(ctx context.Context) error {
	if r.lease == nil {
		return nil
	}
	isHeld, err := one(ctx, r.on(), nil, "SELECT FROM leases WHERE name = $1 AND term = $2 FOR SHARE", r.lease.name,
		r.lease.term)
	if err == nil && !isHeld {
		return ErrDeposed
	}
	return err
}

func (r *records) Get(ctx context.Context, name string) (data []byte, _ error) {
	if _, err := one(ctx, r.on(), []any{&data}, "SELECT data FROM records WHERE scope = $1 AND name = $2", r.scope,
		asText(name)); err != nil || r.tx != nil {
		return data, err
	}
	return data, r.check(ctx)
}

func (r *records) Put(ctx context.Context, name string, data []byte) error {
	const put, orReplace = "INSERT INTO records SELECT $1, $2, $3", " ON CONFLICT (scope, name) DO UPDATE SET data = $3"
	if r.lease == nil || r.tx != nil {
		return exec(ctx, r.on(), put+orReplace, r.scope, asText(name), data)
	}
	isPut, err := one(ctx, r.on(), []any{nil},
		put+" FROM (SELECT FROM leases WHERE name = $4 AND term = $5 FOR SHARE) AS held"+orReplace+" RETURNING true",
		r.scope, asText(name), data, r.lease.name, r.lease.term)
	if err == nil && !isPut {
		return ErrDeposed
	}
	return err
}

// Each reads in pages, since a statement's time is bounded.
func (r *records) Each(ctx context.Context, prefix string, visit func(name string, data []byte) error) error {
	const page = 10_000
	var name string
	var data []byte
	for count := page; count == page; {
		count = 0
		err := each(ctx, r.on(), []any{&name, &data}, func() error { count++; return visit(name, data) },
			"SELECT name, data FROM records WHERE scope = $1 AND name >= $2 AND starts_with(name, "+
				"$2) AND name > $3 ORDER BY name LIMIT $4", r.scope, prefix, name, page)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *records) Exclusive(ctx context.Context, name string, work func(storage.Records) error) error {
	// Only a catalog takes long. Anything else that does is a frozen server's.
	longest := callTimeout
	if name == storage.CatalogRecord {
		longest = time.Hour
	}
	return r.db.alone(ctx, r.scope+"/"+name, longest, func(tx pgx.Tx) error {
		within := &records{r.db, r.scope, r.lease, tx}
		if err := work(within); err != nil {
			return err
		}
		return within.check(ctx)
	})
}
