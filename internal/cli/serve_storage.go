package cli

import "context"

// abortAbandonedUploads clears abandoned uploads until the context ends.
func (s *server) abortAbandonedUploads(ctx context.Context) {
	if s.storage != nil {
		s.storage.AbortAbandoned(ctx, s.logger)
	}
}

// beginStorageShutdown leaves the object storage the time that a stop has for requests, and then for the last checkpoint.
func (s *server) beginStorageShutdown() {
	if s.storage != nil {
		s.storage.BeginShutdown(2 * s.settings.ShutdownTimeout)
	}
}
