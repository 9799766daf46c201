package ranking

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

// rebuildPatience lets a small shop's run wait for a longer window, and so never be incomplete.
const rebuildPatience = 2 * time.Second

type positionedStack struct {
	count.Stack
	position int64
}

// snapshot is what a run takes from the counter.
type snapshot struct {
	positionedStack
	fresh        []*count.Layer
	isFreshWhole bool
	at, keptFrom order.Time
	// described is not nil if the descriptions, which are of the given edition, are wanted.
	described        []byte
	describedEdition int64
	hasDescriptions  bool
}

// awaitCounted waits, for so long at most, until the log is counted up to a position.
func (s *Service) awaitCounted(ctx context.Context, patience time.Duration, target int64) {
	c := &s.counter
	await := func(patience time.Duration, condition func() bool) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		c.await(ctx, condition)
	}
	await(patience, func() bool { return c.isLoaded && c.position >= target })
	await(rebuildPatience, func() bool {
		if s.isIncomplete() {
			s.needsUpkeep.send()
		}
		return !s.isIncomplete()
	})
}

// takeSnapshot takes the boards to count, what gives the time to rank at from the newest event's, and what says whether an edition of the descriptions is wanted.
// The snapshot must go to countBoards.
func (s *Service) takeSnapshot(boards []*board.Board, timeOf func(order.Time) order.Time, wants func(edition int64) bool) (shot snapshot, err error) {
	c := &s.counter
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isLoaded {
		return shot, refusal.New(refusal.Recovering, "the checkpoint is still being loaded; ask again later")
	}
	if err := c.seal(); err != nil {
		return shot, err
	}
	if len(c.unsaved()) >= maxUnsavedLayers {
		s.needsUpkeep.send()
	}
	shot = snapshot{fresh: c.fresh, isFreshWhole: c.isFreshWhole, at: timeOf(c.newest), keptFrom: c.keptFrom}
	// While a config changes, the boards may reach further back than this server's own. All that it still has then
	// counts, and keptFrom tells whether that is enough.
	since := min(s.settings.Load().Horizon(shot.at), config.HorizonOfAll(slices.Values(boards), shot.at))
	shot.Stack, shot.position = count.Stack{Layers: layersOf(c.layers), Labels: c.labels, Since: since}, c.position
	c.fresh, c.isFreshWhole = nil, true
	if s.eventClock {
		// A shard's own newest event may be far behind the cluster's.
		c.newest = max(c.newest, shot.at)
	}
	c.described.purge(s.namesPurgedAt())
	if c.described.trim(shot.Since) {
		c.noteDropped(shot.Since)
	}
	shot.describedEdition, shot.hasDescriptions = c.described.edition, len(c.described.products) > 0
	if shot.hasDescriptions && wants(shot.describedEdition) {
		shot.described = c.described.encode()
	}
	if c.described.overLimit > 0 {
		s.logger.Warn("sales name more products or categories than are kept; send a catalog", "dropped", c.described.overLimit)
		c.described.overLimit = 0
	}
	return shot, nil
}

// jobOf counts all that is accepted up to the end of at's bucket.
func jobOf(rules *board.Board, at order.Time, views []count.View) count.Job {
	bucket := order.Millis(rules.Bucket)
	return count.Job{Rules: rules, At: at - at%bucket + bucket - 1, Views: views}
}

func jobsOf(boards []*board.Board, at order.Time, regions []string) (jobs []count.Job) {
	for _, rules := range boards {
		jobs = append(jobs, jobOf(rules, at, run.Views(rules, regions)))
	}
	return jobs
}

// countBoards returns a hand-over for each board. It needs the maker's turn.
func (s *Service) countBoards(boards []*board.Board, shot *snapshot, regions []string, source familySource) (_ []*count.PartialScores, err error) {
	m := &s.maker
	previous := m.counted
	// Past this share of new lines, netting all is as quick as finding what they touch.
	if m.counted = nil; !shot.isFreshWhole || sizeOf(shot.fresh) > sizeOf(shot.Layers)/16+smallLayerRows {
		previous = nil
	}
	var previousFamilies *count.Families
	if last := m.lastStack.Load(); last != nil {
		previousFamilies = last.Families
	}
	if shot.Families, err = s.familiesOf(&shot.Stack, boards, source, previousFamilies); err != nil {
		return nil, err
	}
	m.counted = shot.Recount(previous, shot.fresh, jobsOf(boards, shot.at, regions))
	m.lastStack.Store(new(shot.positionedStack))
	return m.counted.Partials, nil
}

// gatherHere is gather for a service that counts all by itself.
func (s *Service) gatherHere(ctx context.Context, settings *config.Ranking, target int64, categories string, families familySource) (*gathered, error) {
	s.awaitCounted(ctx, settings.LagDeadline, target)
	if position := s.Status().Counted; ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err := s.checkProgress(position, position < target); err != nil {
		return nil, err
	}
	shot, err := s.takeSnapshot(settings.SortedBoards(), s.timeOf, func(edition int64) bool { return !s.maker.hasDescribed(describedMark("", edition), categories) })
	if err != nil {
		return nil, err
	}
	g := &gathered{at: shot.at, keptFrom: shot.keptFrom, position: shot.position, positions: []int64{shot.position}, isPartial: shot.position < target}
	regions, _ := shot.Labels.Names()
	if settings.Regions == nil && len(regions) > config.MaxRankedRegions {
		regions = shot.RegionsBySize()
	}
	g.regions, g.areAllRegions = rankedRegions(settings, regions)
	handovers, err := s.countBoards(settings.SortedBoards(), &shot, g.regions, families)
	if err != nil {
		return nil, err
	}
	for _, handover := range handovers {
		g.handovers, g.ignored = append(g.handovers, []*count.PartialScores{handover}), handover.Stats
	}
	if shot.hasDescriptions {
		g.describedMark = describedMark("", shot.describedEdition)
	}
	if shot.described != nil {
		g.described = []*stored.File{{Bytes: shot.described}}
	}
	return g, nil
}

// checkProgress keeps a partial run from replacing one that knew more.
func (s *Service) checkProgress(position int64, isPartial bool) error {
	if runs := s.History().Runs; isPartial && len(runs) > 0 && position < runs[0].Position {
		return refusal.New(refusal.Recovering, "counting has reached position %d of %d since the start; ask again later", position, runs[0].Position)
	}
	return nil
}

func describedMark(name string, edition int64) string { return fmt.Sprint(name, "/", edition, " ") }
