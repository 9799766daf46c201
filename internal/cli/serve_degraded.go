package cli

import (
	"errors"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/store/postgres"
)

// faults returns what keeps the server from doing all its work.
func (s *server) faults() (faults []api.Outage) {
	if s.postgres == nil {
		return nil
	}
	switch err := s.postgres.Fault(); {
	case errors.Is(err, postgres.ErrReadOnly):
		faults = append(faults, api.PostgresReadOnly)
	case err != nil:
		faults = append(faults, api.PostgresUnreachable)
	}
	return faults
}
