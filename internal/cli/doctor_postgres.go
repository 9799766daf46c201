package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/store/postgres"
)

// checkPostgresConnection fails for a standby, a pooler and an encoding other than UTF8. It leaves a connection open.
func (e *examination) checkPostgresConnection(ctx context.Context) error {
	err := e.postgres.CheckConnection(ctx)
	if errors.Is(err, postgres.ErrReadOnly) {
		return fmt.Errorf("no host of the URL takes writes; name the primary, or list all hosts, as in postgres://user@a,b/database: %w", err)
	}
	if err != nil {
		return err
	}
	_, err = e.postgres.Facts(ctx)
	return err
}
