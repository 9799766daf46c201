package cli

import "context"

// tendStorage clears abandoned uploads until the context ends.
func (s *server) tendStorage(ctx context.Context) {
	if s.storage != nil {
		s.storage.AbortAbandoned(ctx, s.logger)
	}
}

// hurryStorage leaves the object storage the time that a stop has for requests, and then for the last checkpoint.
func (s *server) hurryStorage() {
	if s.storage != nil {
		s.storage.BeginShutdown(2 * s.settings.ShutdownTimeout)
	}
}
