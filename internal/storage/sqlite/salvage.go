package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brisk/brisk/internal/storage"
)

// Salvage is Copy for a database that is damaged or missing. It writes a sound one with the rows that can still be
// read, and returns the names of the tables that may lack some.
func Salvage(ctx context.Context, from, to string) ([]string, error) {
	return logSchema.salvage(ctx, from, to)
}

// SalvageSales is Salvage for the database of flash sales.
func SalvageSales(ctx context.Context, from, to string) ([]string, error) {
	return salesSchema.salvage(ctx, from, to)
}

func (s *schema) salvage(ctx context.Context, from, to string) (incomplete []string, err error) {
	source, version := s.openDamaged(ctx, from)
	if source != nil {
		defer source.close()
	}
	target, err := connect(to)
	if err != nil {
		return nil, err
	}
	defer func() { err = explain(errors.Join(err, target.Close())) }()
	_, err = target.ExecContext(ctx, fmt.Sprintf("%s; %s; PRAGMA user_version = %d",
		s.layout(), strings.Join(s.migrations[:version], ";"), version))
	if err != nil {
		return nil, err
	}
	// SQLite's own tables go first, since inserting into the others then brings them up to date.
	var names string
	err = target.QueryRowContext(ctx, `SELECT group_concat(name ORDER BY name NOT LIKE 'sqlite%', name)
		FROM sqlite_schema WHERE type = 'table'`).Scan(&names)
	if err != nil {
		return nil, err
	}
	tx, err := target.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit, or a failure that is returned
	for table := range strings.SplitSeq(names, ",") {
		isWhole := false
		if source != nil {
			isWhole, err = source.copyTable(ctx, tx, table)
		}
		if err != nil {
			return nil, err
		}
		if !isWhole && !strings.HasPrefix(table, "sqlite_") {
			incomplete = append(incomplete, table)
		}
	}
	return incomplete, tx.Commit()
}

// damagedSource reads a damaged database as it is at one moment.
type damagedSource struct {
	db *sql.DB
	tx *sql.Tx
}

// openDamaged returns nil, and the newest version, for a database of which nothing can be read.
func (s *schema) openDamaged(ctx context.Context, path string) (_ *damagedSource, version int) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil, len(s.migrations)
	}
	// With writable_schema, SQLite also reads a file that is shorter than its header says.
	db, err := connect(path, "writable_schema(1)", "query_only(1)")
	if err != nil {
		return nil, len(s.migrations)
	}
	source := &damagedSource{db: db}
	version, err = s.checkVersion(db)
	if err != nil || version <= 0 {
		source.close()
		return nil, len(s.migrations)
	}
	source.tx, err = db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		source.close()
		return nil, len(s.migrations)
	}
	return source, version
}

// close has no error to return, since nothing was written.
func (d *damagedSource) close() {
	if d.tx != nil {
		_ = d.tx.Rollback()
	}
	_ = d.db.Close()
}

// copyTable reads a table from its start up to the first damage, and then from its end.
func (d *damagedSource) copyTable(ctx context.Context, target *sql.Tx, table string) (isWhole bool, _ error) {
	isWhole, err := d.copyRows(ctx, target, table, false)
	if isWhole || err != nil {
		return isWhole, err
	}
	_, err = d.copyRows(ctx, target, table, true)
	return false, err
}

// copyRows reports whether it has copied all rows. Its error is for what stops the whole copy, and never for damage.
func (d *damagedSource) copyRows(ctx context.Context, target *sql.Tx, table string, backward bool) (bool, error) {
	if _, err := d.tx.ExecContext(ctx, fmt.Sprint("PRAGMA reverse_unordered_selects = ", backward)); err != nil {
		return false, ctx.Err()
	}
	rows, err := d.tx.QueryContext(ctx, "SELECT * FROM "+table+" NOT INDEXED")
	if err != nil {
		return false, ctx.Err()
	}
	defer rows.Close() //nolint:errcheck // rows.Err has the same
	columns, err := rows.Columns()
	if err != nil {
		return false, ctx.Err()
	}
	values := make([]any, len(columns))
	fields := make([]any, len(columns))
	for i := range values {
		fields[i] = &values[i]
	}
	insert := "INSERT INTO " + table + " VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	isWhole := true
	for rows.Next() {
		err := rows.Scan(fields...)
		if err == nil {
			_, err = target.ExecContext(ctx, insert, values...)
		}
		if errors.Is(explain(err), storage.ErrNoSpace) {
			return false, err
		}
		// A row that breaks a constraint is damaged, or has come already from the other end.
		isWhole = isWhole && err == nil
	}
	return isWhole && rows.Err() == nil, ctx.Err()
}
