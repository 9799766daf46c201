package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/storage/postgres"
)

// checkPostgresConnection fails for a standby, a pooler and an encoding other than UTF8. It leaves a connection open.
func (e *Examination) checkPostgresConnection(ctx context.Context) error {
	err := e.Postgres.CheckConnection(ctx)
	if errors.Is(err, postgres.ErrReadOnly) {
		return fmt.Errorf("no host of the URL takes writes; name the primary, or list all hosts, "+
			"as in postgres://user@a,b/database: %w", err)
	}
	if err != nil {
		return err
	}
	_, err = e.Postgres.Facts(ctx)
	return err
}
