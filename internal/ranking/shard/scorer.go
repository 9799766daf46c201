package shard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/files"
)

// countTimeout is the least that a shard gets to catch up with a position that it has reported, and to count.
const countTimeout = time.Minute

// scorer makes partial scores of the live lines, and keeps what the next count can go on from.
type scorer struct {
	*parts
	// name makes the marks of this start differ from those of any other.
	name string

	// turn lets one count be made at a time. It guards the next four fields.
	turn wait.Turn
	// boards stay the same values while their rules do, so that only what has changed is netted again.
	boards []*board.Board
	counts incremental
	// changes counts how often the scores have changed.
	changes  int64
	families *count.Families

	// mutex guards explained, which is the lines of the last count, or nil.
	mutex          sync.Mutex
	explained      *countedStack
	explainedScope refcount.Scope
}

func newScorer(p *parts) *scorer {
	return &scorer{parts: p, name: files.RandomName(16), turn: wait.NewTurn(), counts: incremental{env: p.Env}}
}

// countedStack is the lines as of one position.
type countedStack struct {
	count.Stack
	position int64
	// loads is as in liveLines, when the stack was taken.
	loads      int64
	references *refcount.Count
}

// snapshot is what a count takes from the live lines.
type snapshot struct {
	countedStack
	// fresh has the layers since the last count. It is of no use unless isFreshWhole is set.
	fresh        []*count.Layer
	isFreshWhole bool
}

func (s *scorer) count(ctx context.Context, request *CountRequest) (*Scores, error) {
	if err := s.turn.Take(ctx); err != nil {
		return nil, err
	}
	defer s.turn.Release()
	defer s.Env.BeginHeavyWork()()
	if err := s.useBoards(request); err != nil {
		return nil, err
	}
	if !s.counter.awaitPosition(ctx, countTimeout, request.Position) {
		return nil, refusal.New(refusal.Recovering, "shard %d has not caught up since it started; ask again later", s.Index)
	}
	s.namesPurgedAt.Raise(request.NamesPurgedAt)

	var scope refcount.Scope
	defer scope.Release()
	scores := &Scores{}
	var taken snapshot
	var err error
	s.counter.locked(func(live *liveLines) {
		taken, err = s.takeSnapshot(live, request.At, &scope)
		if err == nil {
			s.describe(live, request.DescriptionsMark, scores)
		}
	})
	if err == nil {
		taken.Families, err = s.openFamilies(&taken.Stack, s.boards, request.Families, s.families, &scope)
	}
	// The last families may be compared with only while their catalog is mapped, which a finished count sees to.
	s.families = nil
	if err != nil {
		// The fresh layers have been taken, so no later count can go on from the last.
		s.counts.reset()
		return nil, err
	}
	taken.references = scope.Share()
	result := s.counts.count(&taken, request.At, jobsOf(s.boards, request.At, request.Regions))
	s.families = taken.Families
	s.counts.prepare(&taken, s.boards, request, s.horizonAt)
	s.keepExplained(&taken.countedStack)
	scores.Partials = result.Partials
	if result.Changes == nil || len(taken.fresh) > 0 {
		if request.ScoresMark == s.mark() {
			scores.Changes = result.Changes
		}
		s.changes++
	}
	scores.Mark = s.mark()
	scores.HasLineKeys = taken.Families != nil && taken.Families.HasLineKeys
	return scores, nil
}

func (s *scorer) mark() string { return fmt.Sprint(s.name, "/", s.changes) }

func (s *scorer) useBoards(request *CountRequest) (err error) {
	hasRules := func(b *board.Board, rules map[string]string) bool { return maps.Equal(b.Rules(), rules) }
	if !slices.EqualFunc(s.boards, request.Boards, hasRules) {
		s.boards, err = request.ParseBoards()
	}
	return err
}

func (s *scorer) horizonAt(at order.Time) order.Time {
	// While a config changes, the boards may reach further back than this server's own. All that it still has then
	// counts, and keptFrom tells whether that is enough.
	return min(s.Env.Settings().Horizon(at), config.HorizonOfAll(slices.Values(s.boards), at))
}

func (s *scorer) takeSnapshot(live *liveLines, at order.Time, scope *refcount.Scope) (taken snapshot, _ error) {
	if !live.isLoaded {
		return taken, errLoading(s.Index)
	}
	if err := live.seal(); err != nil {
		return taken, err
	}
	if len(live.layers.unsaved()) >= maxUnsavedLayers {
		s.needsCheckpoint.Send()
	}
	since := s.horizonAt(at)
	taken = snapshot{
		countedStack: countedStack{Stack: live.stack(since, scope), position: live.position, loads: live.loads},
		fresh:        live.fresh,
		isFreshWhole: live.isFreshWhole,
	}
	live.fresh = nil
	live.isFreshWhole = true
	if s.Env.IsEventClock {
		// A shard's own newest event may be far behind the cluster's.
		live.newest = max(live.newest, at)
	}
	live.described.purge(s.namesPurgedAt.Load())
	live.trimDescriptions(since)
	return taken, nil
}

// describe fills in all of the scores that is not counted. It leaves out descriptions that have the known mark.
func (s *scorer) describe(live *liveLines, knownMark string, scores *Scores) {
	scores.Position = live.position
	scores.KeptFrom = live.keptFrom
	described := &live.described
	if described.overLimit > 0 {
		s.Env.Logger.Warn("sales name more products or categories than are kept; send a catalog",
			"dropped", described.overLimit)
		described.overLimit = 0
	}
	if len(described.products) == 0 {
		return
	}
	scores.DescriptionsMark = fmt.Sprint(s.name, "/", described.edition, " ")
	if scores.DescriptionsMark != knownMark {
		scores.Descriptions = described.encode()
	}
}

func errLoading(index int) error {
	return refusal.New(refusal.Recovering, "shard %d is still loading its checkpoint; ask again later", index)
}

// keepExplained takes nil to keep none.
func (s *scorer) keepExplained(stack *countedStack) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.explainedScope.Release()
	s.explained = stack
	if stack != nil {
		s.explainedScope.Retain(stack.references)
	}
}

// stackAsOf returns the lines of the last count, so that an explanation agrees with the newest run. If those are
// too old, it returns the live ones.
func (s *scorer) stackAsOf(asOf AsOf, scope *refcount.Scope) (stack *countedStack, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.counter.locked(func(live *liveLines) {
		switch last := s.explained; {
		case last != nil && last.position >= asOf.Position && last.loads == live.loads:
			scope.Retain(last.references)
			stack = last
		case !live.isLoaded || live.position < asOf.Position:
			err = refusal.New(refusal.Recovering, "counting has not caught up since the start; ask again shortly")
		default:
			err = live.seal()
			stack = &countedStack{Stack: live.stack(s.Env.Settings().Horizon(asOf.At), scope), position: live.position}
		}
	})
	return stack, err
}

// close releases the mapped files, once no count is under way.
func (s *scorer) close() {
	_ = s.turn.Take(context.Background()) // it fails only with its context
	defer s.turn.Release()
	s.counts.reset()
	s.families = nil
	s.keepExplained(nil)
}

// Count implements Shard.
func (l *Local) Count(ctx context.Context, request *CountRequest, _ *refcount.Scope) (*Scores, error) {
	return l.scorer.count(ctx, request)
}

// LineKeys implements Shard.
func (l *Local) LineKeys(_ context.Context, asOf AsOf) (keys []string, _ error) {
	var scope refcount.Scope
	defer scope.Release()
	stack, err := l.scorer.stackAsOf(asOf, &scope)
	if err != nil {
		return nil, err
	}
	for _, key := range stack.LineKeys() {
		keys = append(keys, strings.Clone(key))
	}
	return keys, nil
}

// Explain implements Shard.
func (l *Local) Explain(_ context.Context, request *ExplainRequest) (*Evidence, error) {
	rules, err := board.FromRules(request.Board)
	if err != nil {
		return nil, err
	}
	var scope refcount.Scope
	defer scope.Release()
	stack, err := l.scorer.stackAsOf(request.AsOf, &scope)
	if err != nil {
		return nil, err
	}
	job := JobOf(rules, request.At, []count.View{request.View})
	return &Evidence{Evidence: stack.Evidence(job, request.Products), Position: stack.position}, nil
}
