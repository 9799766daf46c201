package serving

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// readerTimeout bounds a reader's wait for a refresh, since the database may be away.
const readerTimeout = 500 * time.Millisecond

// LoadCopies starts a cluster's server with the run that it served last, and the products that were then hidden.
func (s *Store) LoadCopies(ctx context.Context) error {
	logger := s.options.Env.Logger
	var hidden *run.Hidden
	err := record.Get(ctx, s.options.Copies, hiddenCopyRecord, &hidden)
	if storage.IsLoss(err) {
		logger.Warn("no run is served until the catalog can be read, since the copy of the hidden products is damaged")
		return nil
	}
	if err != nil {
		return err
	}
	if hidden != nil {
		s.hide(hidden)
	}
	encoded, err := s.options.Copies.Get(ctx, historyCopyRecord)
	if err != nil {
		return err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.adopt(encoded); err != nil {
		logger.Warn("the copy of the last run cannot be served", "error", err)
	}
	return nil
}

// Follow serves each run that another server publishes, until the context ends.
func (s *Store) Follow(ctx context.Context) {
	e := s.options.Env
	var listedAt time.Time
	s.following.run(ctx, s.options.FollowEvery, func() error {
		err := s.Refresh(ctx)
		e.ReportFailure(env.FollowTask, err)
		if err == nil && e.Now().Sub(listedAt).Abs() > time.Minute {
			// A list drops this server's copies of the files that the coordinator has deleted.
			_, _ = s.options.Blobs.List() // the next is the retry
			listedAt = e.Now()
		}
		return err
	})
}

// Refresh serves the run that is live in the stored history.
func (s *Store) Refresh(ctx context.Context) error {
	// A new server must know what is hidden before it serves its first run.
	if s.hidden.Load() == nil {
		if err := s.RefreshHidden(ctx); err != nil {
			return err
		}
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.reload(ctx, s.options.Records)
}

// LetOthersFollow gives the other servers a moment, since whoever has asked for a change may read from any of them
// next.
func (s *Store) LetOthersFollow() { wait.Sleep(s.options.Stopping, 3*s.options.FollowEvery) }
