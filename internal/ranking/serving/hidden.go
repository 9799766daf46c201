package serving

import (
	"cmp"
	"context"
	"time"

	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// hiddenCopyRecord is among a server's Copies.
	hiddenCopyRecord = "copy-of-hidden"
	// hidingTimeout bounds how long a change waits to show in the lists. Shopify gives a webhook five seconds.
	hidingTimeout = 3 * time.Second
)

// FollowHidden keeps the hidden products out of all that is served, until the context ends.
func (s *Store) FollowHidden(ctx context.Context) {
	s.hiding.run(ctx, cmp.Or(s.options.FollowEvery, time.Second), func() error {
		err := s.RefreshHidden(ctx)
		s.options.Env.ReportFailure(env.HideTask, err)
		return err
	})
}

// AwaitHidden returns once the lists show a change of the catalog or of a listing that has been stored. If that takes
// too long it returns earlier, and they show the change when the refresh is done.
func (s *Store) AwaitHidden() {
	s.hiding.await(s.options.Stopping, hidingTimeout)
	s.LetOthersFollow()
}

// RefreshHidden works out the hidden products again, if the catalog or the listings may have changed them.
func (s *Store) RefreshHidden(ctx context.Context) error {
	s.hidingMutex.Lock()
	defer s.hidingMutex.Unlock()
	// The mark is read before the work that it stands for, so a change in between leads to one more refresh.
	mark, err := s.options.Catalog.ReadHidingMark(ctx)
	if err != nil || s.hidingMark != nil && *s.hidingMark == mark {
		return err
	}
	old := s.hidden.Load()
	hidden, err := s.options.Catalog.FindHidden(ctx, old)
	if err != nil {
		return err
	}
	if old == nil || !old.Equal(hidden) {
		s.hide(hidden)
	}
	if s.options.Copies != nil {
		if err := record.Put(ctx, s.options.Copies, hiddenCopyRecord, hidden); err != nil {
			return err
		}
	}
	s.hidingMark = &mark
	return nil
}

// hide takes some products out of all that is served, in place of those before.
func (s *Store) hide(hidden *run.Hidden) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.options.Catalog.Editions.NotePurge(hidden.NamesPurgedAt)
	live := s.Live()
	if live == nil {
		s.hidden.Store(hidden)
		return
	}
	// The live run is replaced even if it has none of them. Cached replies last as long as it does, and some are of
	// older runs.
	next := live.without(hidden)
	s.hidden.Store(hidden)
	s.install(s.History(), next)
}
