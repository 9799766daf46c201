package coordinator

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/shard"
)

// gatherer has the shards count at one time, and remembers their last results.
type gatherer struct {
	*Options
	derived *catalogs.Derived
	last    []shardResult
	// hasLineKeys is set once any shard has reported a line key.
	hasLineKeys bool
}

// shardResult is what a shard last gave. It stands in while the shard does not answer.
type shardResult struct {
	progress shard.Progress
	request  *shard.CountRequest
	scores   shard.Scores
	// mappings keeps the scores readable.
	mappings refcount.Scope
}

// serves reports whether the result has all that another request asks for.
func (r *shardResult) serves(request *shard.CountRequest) bool {
	if !r.scores.IsCopy || r.request.NamesPurgedAt != request.NamesPurgedAt {
		return false
	}
	return slices.EqualFunc(r.request.Boards, request.Boards, maps.Equal) &&
		slices.Equal(r.request.Regions, request.Regions)
}

// replace keeps what the new scores have left out as known.
func (r *shardResult) replace(progress *shard.Progress, request *shard.CountRequest, reply *countReply) {
	scores := *reply.scores
	if scores.IsCopy {
		scores.Partials = r.updatedPartials(&scores)
	}
	if scores.DescriptionsMark != "" && scores.Descriptions == nil {
		scores.Descriptions = r.scores.Descriptions
		scores.DescriptionsMapping = r.scores.DescriptionsMapping
		reply.mappings.Retain(scores.DescriptionsMapping)
	}
	r.progress = *progress
	r.request = request
	r.scores = scores
	r.mappings.Replace(&reply.mappings)
}

// updatedPartials returns the coordinator's own copy of a remote shard's partial scores, brought up to date.
// The shard has sent all of them, or the changes since the mark that it was asked with, or nothing if there are none.
func (r *shardResult) updatedPartials(next *shard.Scores) (partials []*count.PartialScores) {
	if next.Partials != nil {
		for _, partial := range next.Partials {
			partials = append(partials, partial.Clone())
		}
		return partials
	}
	for i, changes := range next.Changes {
		r.scores.Partials[i].Apply(changes)
	}
	return r.scores.Partials
}

// countReply is one shard's answer to a count. Its scores are nil after an error.
type countReply struct {
	scores   *shard.Scores
	mappings refcount.Scope
	err      error
}

// counted is what the shards give a run. It is valid until the next gather.
type counted struct {
	// manifest lacks the run's id and its catalog.
	manifest run.Manifest
	// boards are in the order of their names.
	boards []run.Counted
	// hasChanges is set if any scores differ from those of the last gather. With isWhole the boards lack some of the
	// changes, and every product may have moved.
	hasChanges, isWhole bool
	ignored             count.Stats
	// descriptionsMark is empty where sales have described nothing.
	descriptionsMark string
	// descriptions may be incomplete where a catalog has been made of them already.
	descriptions [][]byte
}

func (g *gatherer) release() {
	for i := range g.last {
		g.last[i].mappings.Release()
	}
	clear(g.last)
}

// gather collects the scores of all shards. If one does not answer by the deadline, its last scores are used again,
// and the run is partial.
func (g *gatherer) gather(
	ctx context.Context, settings *config.Ranking, version run.CatalogVersion, families shard.Families,
) (*counted, error) {
	reached, catchUpErrs := shard.Each(g.Shards, func(_ int, s shard.Shard) (*shard.Progress, error) {
		return s.CatchUp(ctx, settings.LagDeadline)
	})
	manifest := g.planRun(settings, reached)
	// Counting is of no use to a run that would be refused.
	if err := g.checkProgress(&manifest); err != nil {
		return nil, cmp.Or(cmp.Or(catchUpErrs...), err)
	}
	requests := make([]*shard.CountRequest, len(g.Shards))
	for i := range requests {
		requests[i] = &shard.CountRequest{
			Boards:           board.RulesOf(settings.SortedBoards()),
			At:               manifest.At,
			Regions:          manifest.Regions,
			ScoresMark:       g.last[i].scores.Mark,
			DescriptionsMark: g.knownMark(i, version.Categories),
			NamesPurgedAt:    version.NamesPurgedAt,
		}
	}
	replies := make([]countReply, len(g.Shards))
	defer func() {
		for i := range replies {
			replies[i].mappings.Release()
		}
	}()
	families.HasLineKeys = g.hasLineKeys
	for families.Learn(g.count(ctx, reached, requests, families, replies)) {
		g.hasLineKeys = true
	}

	hasStandIn := false
	result := &counted{}
	for i := range g.last {
		g.last[i].scores.Changes = nil
		err := cmp.Or(ctx.Err(), catchUpErrs[i], replies[i].err)
		switch {
		case err == nil:
			g.last[i].replace(reached[i], requests[i], &replies[i])
			if scores := replies[i].scores; scores.Mark != requests[i].ScoresMark {
				result.hasChanges = true
				result.isWhole = result.isWhole || scores.Changes == nil
			}
		case ctx.Err() == nil && g.last[i].serves(requests[i]):
			g.Env.Logger.Warn("a shard has not answered, so its last result stands in", "shard", i, "error", err)
			hasStandIn = true
		default:
			return nil, err
		}
	}
	g.addUp(result, settings, manifest)
	if hasStandIn {
		// No count of the events up to any positions would give this run.
		result.manifest.Partial = true
		result.manifest.Positions = nil
	}
	return result, g.checkProgress(&result.manifest)
}

// planRun returns what the shards' progress says of a run. Each is nil for a shard that has not answered.
func (g *gatherer) planRun(settings *config.Ranking, reached []*shard.Progress) (manifest run.Manifest) {
	var newest order.Time
	var regions [][]string
	for i, progress := range reached {
		manifest.Partial = manifest.Partial || progress == nil || progress.IsBehind
		progress = cmp.Or(progress, &g.last[i].progress)
		manifest.Position += max(progress.Position, g.last[i].scores.Position)
		newest = max(newest, progress.Newest)
		regions = append(regions, progress.Regions)
	}
	manifest.At = g.Env.RankingTime(newest)
	manifest.Regions, manifest.AllRegions = rankedRegions(settings, interleave(regions))
	return manifest
}

// knownMark returns the mark of the descriptions that a shard need not send again.
func (g *gatherer) knownMark(index int, categories string) string {
	last := &g.last[index].scores
	// A local shard's descriptions are not kept a second time, so only the catalog that was made of them has them.
	if last.Descriptions != nil || g.derived.HasDescribed(last.DescriptionsMark, categories) {
		return last.DescriptionsMark
	}
	return ""
}

// count fills in the replies of the shards that have caught up, and returns their scores.
func (g *gatherer) count(
	ctx context.Context, reached []*shard.Progress, requests []*shard.CountRequest, families shard.Families,
	replies []countReply,
) []*shard.Scores {
	scores, _ := shard.Each(g.Shards, func(i int, s shard.Shard) (*shard.Scores, error) {
		if reached[i] == nil {
			return nil, nil
		}
		requests[i].Position = reached[i].Position
		requests[i].Families = families
		reply := &replies[i]
		reply.scores, reply.err = s.Count(ctx, requests[i], &reply.mappings)
		return reply.scores, nil
	})
	return scores
}

// addUp joins the shards' last results.
func (g *gatherer) addUp(result *counted, settings *config.Ranking, manifest run.Manifest) {
	manifest.Position = 0
	var keptFrom order.Time
	var all []*shard.Scores
	for i := range g.last {
		scores := &g.last[i].scores
		all = append(all, scores)
		manifest.Position += scores.Position
		manifest.Positions = append(manifest.Positions, scores.Position)
		keptFrom = max(keptFrom, scores.KeptFrom)
		result.ignored = result.ignored.Plus(scores.Partials[len(scores.Partials)-1].Stats)
		result.descriptionsMark += scores.DescriptionsMark
		if scores.Descriptions != nil {
			result.descriptions = append(result.descriptions, scores.Descriptions)
		}
	}
	result.boards = shard.ByBoard(settings.SortedBoards(), all)
	for i, name := range settings.BoardNames() {
		rules := result.boards[i].Rules
		described := run.NewBoardManifest(name, rules)
		described.Unrated = count.Unrated(result.boards[i].Partials...)
		described.Incomplete = config.HorizonOf(rules.Reach(), manifest.At) < keptFrom
		manifest.Boards = append(manifest.Boards, described)
	}
	for _, scores := range all {
		if !scores.IsCopy {
			scores.Partials = nil
			scores.Descriptions = nil
		}
	}
	// Each shard sees the cancels and returns of all, and has the lines of few.
	if len(g.Shards) > 1 {
		result.ignored.StrayCancels = 0
	}
	if g.Placement.Spread > 1 {
		result.ignored.Unmatched = 0
	}
	result.manifest = manifest
}

// checkProgress keeps a partial run from replacing one that knew more.
func (g *gatherer) checkProgress(manifest *run.Manifest) error {
	newest := g.Runs.History().Newest()
	if !manifest.Partial || newest == nil || manifest.Position >= newest.Position {
		return nil
	}
	return refusal.New(refusal.Recovering,
		"counting has reached position %d of %d since the start; ask again later", manifest.Position, newest.Position)
}
