package ranking

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// schedule makes a run whenever one is due. It calls started after the first, or at once if none is due.
func (s *Service) schedule(ctx context.Context, started func()) {
	last, wasStale := s.lastUsefulRun(), false
	for {
		wait, every := time.Minute, s.settings.Load().Every
		switch {
		case last.IsZero():
			wait = 0
		case s.Live() == nil:
			wait = 5 * retryPause
		case every > 0:
			wait = min(last.Add(every).Sub(s.now()), every)
		}
		if wait > 0 && len(s.needsRun) == 0 {
			started()
		}
		select {
		case <-s.needsRun:
		case <-time.NewTimer(wait).C:
			if every == 0 && !last.IsZero() && s.Live() != nil {
				wasStale = s.warnIfStale(wasStale)
				continue
			}
		case <-ctx.Done():
			return
		}
		last = s.now()
		_, _ = s.runHere(ctx, runRequest{}) // it logs its failure, and the next is the retry
		started()
		wasStale = s.warnIfStale(wasStale)
	}
}

// lastUsefulRun returns when the newest run was made, or zero if there is none by today's boards.
func (s *Service) lastUsefulRun() time.Time {
	if runs := s.History().Runs; s.Live() != nil && s.settings.Load().Describes(&runs[0].Manifest) {
		return runs[0].Created.UTC()
	}
	return time.Time{}
}

func (s *Service) warnIfStale(wasStale bool) bool {
	live := s.Live()
	if live == nil {
		return false
	}
	oldest := live.oldestSource()
	isStale := s.wallTime()-oldest.Created > order.Millis(s.settings.Load().StaleAfter)
	if isStale && !wasStale {
		s.logger.Warn("the live run is stale", "run", oldest.ID, "created", oldest.Created.String())
		s.announce("stale", &oldest.Manifest, nil)
	}
	return isStale
}
