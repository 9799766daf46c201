package ranking

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// answerPatience is what a shard gets to answer, beyond the time that it may wait for its log.
	answerPatience = 5 * time.Second
	// countPatience is the least that a shard gets to count and hand over.
	countPatience = time.Minute
)

// term is one server's time as the leader. But for ctx and records it belongs to whoever has the maker's turn.
type term struct {
	ctx     context.Context
	records storage.SharedRecords
	// last has each shard's latest result, which stands in while it does not answer.
	last []shardResult
	// hasLineKeys is set once a shard has told of one.
	hasLineKeys bool
}

type shardResult struct {
	shardReply
	// request is what handovers answer.
	request   *countRequest
	handovers []*count.PartialScores
	described *stored.File
}

type runRequest struct {
	Force bool `json:"force"`
	// IsProbe only asks whether there is a leader.
	IsProbe bool `json:"probe"`
	// IsDraft holds the run, for a batch job to take its time, positions and catalog from.
	IsDraft bool `json:"draft"`
}

// Lead makes the cluster's runs until the context ends. records must come with the leader's lease.
func (s *Service) Lead(ctx context.Context, records storage.SharedRecords) error {
	if err := s.refreshRuns(ctx); err != nil {
		return err
	}
	s.maker.term.Store(&term{ctx: ctx, records: records, last: make([]shardResult, s.member.Placement.Len())})
	var scheduling sync.WaitGroup
	scheduling.Go(func() {
		supervise.Restart(ctx, s.logger, "runs", func(ctx context.Context) { s.schedule(ctx, func() {}) })
	})
	scheduling.Go(func() { supervise.Restart(ctx, s.logger, "audits", s.auditNightly) })
	scheduling.Go(func() {
		supervise.Restart(ctx, s.logger, "rewrites", func(ctx context.Context) { s.runRewrites(ctx, records) })
	})
	answer(ctx, s.member.Calls, leaderAddress, func(ctx context.Context, request *runRequest) (*run.Record, error) {
		if request.IsProbe {
			return nil, nil
		}
		return s.runHere(ctx, *request)
	})
	scheduling.Wait()

	// A later leader may sweep the files that this one has kept for its next run.
	m := &s.maker
	m.term.Store(nil)
	m.describedHold.release()
	m.listed.hold.release()
	m.categorised.hold.release()
	m.categorised = categorisedProducts{}
	m.described, m.listed, m.workspace = "", listedProducts{}, run.Workspace{}
	return nil
}

// askForRun has the leader make a run, and serves it before it returns.
func (s *Service) askForRun(ctx context.Context, request runRequest) (*run.Record, error) {
	if _, err := call[*run.Record](ctx, s.member.Calls, leaderAddress, 3*answerPatience, runRequest{IsProbe: true}); err != nil {
		return nil, err
	}
	patience := 2 * (s.settings.Load().LagDeadline + countPatience)
	record, err := call[*run.Record](ctx, s.member.Calls, leaderAddress, patience, request)
	if err != nil {
		return nil, err
	}
	err = s.refreshRuns(ctx)
	s.letOthersFollow()
	return record, err
}

// askShards sends each shard a request, unless that is nil.
func (s *Service) askShards(ctx context.Context, patience time.Duration, request func(shard int) *shardRequest) ([]*shardReply, []error) {
	replies, errs := make([]*shardReply, s.member.Placement.Len()), make([]error, s.member.Placement.Len())
	var asking supervise.Group
	for i := range replies {
		if r := request(i); r != nil {
			asking.Go(func() { replies[i], errs[i] = s.askShard(ctx, patience, i, r) })
		}
	}
	asking.Wait()
	return replies, errs
}

func (s *Service) askShard(ctx context.Context, patience time.Duration, shard int, request *shardRequest) (*shardReply, error) {
	reply, err := call[*shardReply](ctx, s.member.Calls, shardAddress(shard), patience, request)
	// A recount's file is fetched at once, since no record names it.
	if err == nil && request.Recount != nil {
		reply.recounted, err = openAs(s.files.Blobs, reply.File, count.OpenPartialScores)
	}
	return reply, err
}

// gather has the shards count at one time. One that does not answer by the deadline is taken as it last was, and the run is partial.
func (s *Service) gather(ctx context.Context, t *term, settings *config.Ranking, categories string, families familySource) (*gathered, error) {
	reached, errs := s.askShards(ctx, settings.LagDeadline+answerPatience, func(int) *shardRequest { return &shardRequest{Reach: settings.LagDeadline} })
	var newest order.Time
	var regions [][]string
	for i, reply := range reached {
		reply = cmp.Or(reply, &t.last[i].shardReply)
		newest, regions = max(newest, reply.Newest), append(regions, reply.Regions)
	}
	g := &gathered{at: s.timeOf(newest), handovers: make([][]*count.PartialScores, len(settings.Boards))}
	g.regions, g.areAllRegions = rankedRegions(settings, interleave(regions))
	requests := make([]*countRequest, len(reached))
	var counted []*shardReply
	var countErrs []error
	families.HasLineKeys = t.hasLineKeys
	countKnowingLineKeys(&families, func() []*shardReply {
		counted, countErrs = s.askShards(ctx, max(settings.LagDeadline, countPatience), func(i int) *shardRequest {
			requests[i] = &countRequest{Boards: board.RulesOf(settings.SortedBoards()), At: g.at, Regions: g.regions, Described: t.last[i].Described, Families: families}
			requests[i].NamesPurgedAt = s.namesPurgedAt()
			if reached[i] == nil {
				return nil
			}
			requests[i].Position = reached[i].Position
			return &shardRequest{Count: requests[i]}
		})
		return counted
	})
	t.hasLineKeys = families.HasLineKeys
	defer s.dropHandovers()
	hasStandIn := false
	for i := range t.last {
		err, last := cmp.Or(errs[i], countErrs[i], ctx.Err()), &t.last[i]
		if err == nil {
			counted[i].Newest, counted[i].Regions = reached[i].Newest, reached[i].Regions
			err = s.takeResult(last, counted[i], requests[i])
		}
		if err != nil && (ctx.Err() != nil || !last.serves(requests[i])) {
			return nil, err
		} else if err != nil {
			s.logger.Warn("a shard has not answered, so its last result stands in", "shard", i, "error", err)
			hasStandIn = true
		}
		g.isPartial = g.isPartial || err != nil || reached[i].IsPartial
		g.add(last)
	}
	if hasStandIn {
		g.positions = nil
	}
	// Each shard sees the orders and returns of all, and has the lines of few.
	if g.ignored.StrayCancels = 0; s.member.Placement.Spread > 1 {
		g.ignored.Unmatched = 0
	}
	if s.maker.hasDescribed(g.describedMark, categories) {
		g.described = nil
	}
	return g, s.checkProgress(g.position, g.isPartial)
}

func (g *gathered) add(result *shardResult) {
	g.position, g.positions, g.keptFrom = g.position+result.Position, append(g.positions, result.Position), max(g.keptFrom, result.KeptFrom)
	for i, handover := range result.handovers {
		g.handovers[i] = append(g.handovers[i], handover)
	}
	g.ignored = g.ignored.Plus(result.handovers[len(result.handovers)-1].Stats)
	if g.describedMark += result.Described; result.described != nil {
		g.described = append(g.described, result.described)
	}
}

func (s *Service) takeResult(last *shardResult, reply *shardReply, request *countRequest) (err error) {
	next := shardResult{shardReply: *reply, request: request}
	if next.handovers, err = openAs(s.member.Handovers, reply.File, count.OpenPartialScores); err == nil && reply.DescribedFile != "" {
		next.described, err = s.member.Handovers.Open(reply.DescribedFile)
	} else if reply.Described != "" {
		next.described = last.described
	}
	if err == nil {
		*last = next
	}
	return err
}

// serves reports whether an earlier result has all that a request asks for.
func (r *shardResult) serves(request *countRequest) bool {
	if r.request == nil || r.request.NamesPurgedAt != request.NamesPurgedAt {
		return false
	}
	return slices.EqualFunc(r.request.Boards, request.Boards, maps.Equal) && slices.Equal(r.request.Regions, request.Regions)
}

// dropHandovers deletes the files, which stay readable where they are open.
func (s *Service) dropHandovers() {
	files, err := s.member.Handovers.List()
	if t := s.maker.term.Load(); err == nil && t != nil {
		// A leader that has been deposed must leave its successor's alone.
		if _, err = t.records.Get(t.ctx, runsRecord); err == nil {
			err = s.member.Handovers.Delete(slices.Collect(maps.Keys(files)))
		}
	}
	s.failed(SweepTask, err)
}

// interleave returns the distinct names of some lists, the first of each before any second.
func interleave(lists [][]string) (names []string) {
	isTaken := map[string]bool{}
	for place, hasMore := 0, true; hasMore; place++ {
		hasMore = false
		for _, list := range lists {
			if place < len(list) && !isTaken[list[place]] {
				names, isTaken[list[place]] = append(names, list[place]), true
			}
			hasMore = hasMore || place < len(list)
		}
	}
	return names
}
