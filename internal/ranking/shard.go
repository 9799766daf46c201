package ranking

import (
	"bytes"
	"context"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

// pollLogEvery is how often a shard looks for what other servers have appended.
const pollLogEvery = 200 * time.Millisecond

// shardRequest has one of its fields.
type shardRequest struct {
	// Reach asks for all that is in the log to be counted, within so long.
	Reach    time.Duration   `json:"reach,omitempty"`
	Count    *countRequest   `json:"count,omitempty"`
	LineKeys bool            `json:"line_keys,omitempty"`
	Explain  *explainRequest `json:"explain,omitempty"`
	// Recount is Count, from the stored events up to its Position.
	Recount *countRequest   `json:"recount,omitempty"`
	Rebuild *rebuildRequest `json:"rebuild,omitempty"`
	Archive *archiveRequest `json:"archive,omitempty"`
	// Rewrite is the id of a job in the queue of rewrites. ResetClock follows one that has dropped events.
	Rewrite    string `json:"rewrite,omitempty"`
	ResetClock bool   `json:"reset_clock,omitempty"`
}

type countRequest struct {
	// The boards are the leader's, so that servers can take on a new config one by one.
	Boards  []map[string]string `json:"boards"`
	At      order.Time          `json:"at"`
	Regions []string            `json:"regions"`
	// Position is what the shard has said that it has reached, perhaps through another server.
	Position int64 `json:"position"`
	// Described marks the descriptions that the leader has.
	Described     string       `json:"described"`
	NamesPurgedAt order.Time   `json:"names_purged_at"`
	Families      familySource `json:"families"`
}

func (r *countRequest) boards() (boards []*board.Board, _ error) {
	for _, rules := range r.Boards {
		parsed, err := board.FromRules(rules)
		if err != nil {
			return nil, err
		}
		boards = append(boards, parsed)
	}
	return boards, nil
}

type explainRequest struct {
	Rules    map[string]string `json:"rules"`
	At       order.Time        `json:"at"`
	View     count.View        `json:"view"`
	Products []string          `json:"products"`
}

type shardReply struct {
	Position  int64      `json:"position"`
	IsPartial bool       `json:"partial"`
	Newest    order.Time `json:"newest"`
	KeptFrom  order.Time `json:"kept_from"`
	Regions   []string   `json:"regions"`

	// File has the hand-overs, and DescribedFile the descriptions if the leader lacks them.
	File          string `json:"file"`
	Described     string `json:"described"`
	DescribedFile string `json:"described_file"`
	// HasLineKeys is set where they bear on the hand-overs.
	HasLineKeys bool `json:"has_line_keys"`

	LineKeys []string       `json:"line_keys"`
	Buckets  []count.Bucket `json:"buckets"`
	Handover []byte         `json:"handover"`

	Archived  Archived      `json:"archived"`
	Rewritten rewriteCounts `json:"rewritten"`
	// Loss names stored events that a recount could not read.
	Loss string `json:"loss"`
	// recounted is what a recount has given, once it is on the server that has asked.
	recounted []*count.PartialScores
}

// shard is what a Service needs to count one of a cluster's.
type shard struct {
	*Service
	cluster *Cluster
	// name marks this start's descriptions.
	name string
	// boards stay the same values while their rules do, so that only what has changed is netted again.
	boards []*board.Board
	// families are those of the last count.
	families familySource
}

// CountShard counts one shard and answers the leader, until the context ends. records must come with the shard's lease, and blobs and tables be its own.
func (s *Service) CountShard(ctx context.Context, index int, records storage.Records, blobs, tables storage.Blobs) error {
	cluster := s.member.Cluster
	counting := newService(ctx, Options{
		Stores: Stores{Log: cluster.Logs.Of(index), Records: records, Blobs: blobs, Tables: tables}, Settings: s.settings.Load(), EventClock: s.eventClock, Now: s.now, Clock: s.clock, Logger: s.logger.With("shard", index),
	})
	// A record whose write has timed out may still come to name its files.
	counting.settings, counting.tally, counting.files.grace = s.settings, s.tally, time.Minute
	counting.archive.partition, counting.archive.files.grace, counting.recounting = partitionOf(index), time.Minute, s.recounting
	counting.familyCatalogs = s.familyCatalogs
	counting.counter.index, counting.counter.placement, counting.pollEvery = index, cluster.Placement, pollLogEvery
	loadArchive := func(ctx context.Context) error {
		if err := counting.recoverShard(ctx, ShardStores{counting.files.Stores, s.logIdentity()}); err != nil {
			return err
		}
		err := counting.loadArchive(ctx)
		counting.files.Log = shiftedLog{counting.files.Log, counting.archive.index.Load().Log}
		return err
	}
	for _, load := range []func(context.Context) error{loadArchive, counting.loadCheckpoint, counting.loadIntake} {
		if err := load(ctx); err != nil {
			counting.stop()
			return err
		}
	}
	s.shards.Store(index, counting)
	defer s.shards.CompareAndDelete(index, counting)
	counting.startCounting()
	counting.startWorker("log", func(context.Context) { counting.watchLog() })
	answer(ctx, cluster.Calls, shardAddress(index), (&shard{Service: counting, cluster: cluster, name: randomName(16)}).answer)

	// The lease lasts until this returns, so the successor need not count the rest again.
	const lastCheckpoint = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCheckpoint)
	defer cancel()
	if err := counting.Close(ctx); err != nil {
		counting.logger.Warn("there is no last checkpoint, so the next owner counts more of the log", "error", err)
	}
	return nil
}

// checkLease fails for a shard that has been deposed, whose files and log its successor may have deleted as no longer needed.
func (s *Service) checkLease() error {
	_, err := s.files.Records.Get(s.ctx, checkpointRecord)
	return err
}

// watchLog keeps the status true of a log that others append to.
func (s *Service) watchLog() {
	for pause(s.ctx, 5*time.Second, nil) {
		_, _ = s.logEnd(s.ctx) // counting reports the same failure
	}
}

func (s *Service) logEnd(ctx context.Context) (int64, error) {
	log, err := s.files.Log.State(ctx)
	if last := s.intake.last.Load(); err == nil && log.Last > last && s.counter.placement.Shards > 0 {
		if s.Status().Counted >= last {
			s.intake.backlogSince.Store(int64(s.wallTime()))
		}
		raise(&s.intake.last, log.Last)
	}
	return log.Last, err
}

func (s *shard) answer(ctx context.Context, request *shardRequest) (reply *shardReply, err error) {
	switch {
	case request.Count != nil:
		s.inBackground(&s.runSince, func() { reply, err = s.count(ctx, request.Count) })
	case request.Explain != nil:
		reply, err = s.explain(request.Explain)
	case request.Rewrite != "" || request.ResetClock:
		reply, err = s.answerRewrite(ctx, s.cluster.Records, request)
	case request.Recount != nil || request.Rebuild != nil || request.Archive != nil || request.LineKeys:
		if reply, err = s.answerHere(ctx, request); err == nil && request.Recount != nil {
			err = s.handOverRecount(ctx, reply)
		}
	default:
		reply, err = s.reach(ctx, request.Reach)
	}
	// A deposed owner leaves the request to its successor.
	for s.checkLease() != nil {
		if !pause(ctx, pollLogEvery, nil) {
			return nil, ctx.Err()
		}
	}
	if refusal.CodeOf(err) == "" {
		s.failed(CountTask, err)
	}
	return reply, err
}

func (s *shard) reach(ctx context.Context, patience time.Duration) (*shardReply, error) {
	// Without the log, what is counted is all that there is to give.
	target, unknown := s.logEnd(ctx)
	s.appended.send()
	s.awaitCounted(ctx, patience, target)
	c := &s.counter
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isLoaded {
		return nil, refusal.New(refusal.Recovering, "shard %d is still loading its checkpoint; ask again later", c.index)
	}
	reply := &shardReply{Position: c.position, IsPartial: unknown != nil || c.position < target, Newest: c.newest}
	if reply.Regions, _ = c.labels.Names(); len(reply.Regions) > config.MaxRankedRegions {
		err := c.seal()
		reply.Regions = count.Stack{Layers: layersOf(c.layers), Labels: c.labels}.RegionsBySize()
		return reply, err
	}
	return reply, nil
}

func (s *shard) count(ctx context.Context, request *countRequest) (*shardReply, error) {
	select {
	case s.maker.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-s.maker.turn }()
	if !slices.EqualFunc(s.boards, request.Boards, func(b *board.Board, rules map[string]string) bool { return maps.Equal(b.Rules(), rules) }) {
		var err error
		if s.boards, err = request.boards(); err != nil {
			return nil, err
		}
	}
	// A list drops this server's copies of the hand-overs that the leader has taken.
	if _, err := s.cluster.Handovers.List(); err != nil {
		return nil, err
	}
	// Likewise for its copies of earlier catalogs.
	if request.Families != s.families {
		if _, err := s.cluster.Blobs.List(); err != nil {
			return nil, err
		}
		s.families = request.Families
	}
	if s.awaitCounted(ctx, countPatience, request.Position); s.Status().Counted < request.Position {
		return nil, refusal.New(refusal.Recovering, "shard %d has just moved, and has not caught up; ask again later", s.counter.index)
	}
	s.learnOfPurge(request.NamesPurgedAt)
	reply := &shardReply{File: newFileName("handovers/tallies")}
	shot, err := s.takeSnapshot(s.boards, func(order.Time) order.Time { return request.At }, func(edition int64) bool {
		return request.Described != describedMark(s.name, edition)
	})
	if err != nil {
		return nil, err
	}
	reply.Position, reply.KeptFrom = shot.position, shot.keptFrom
	handovers, err := s.countBoards(s.boards, &shot, request.Regions, request.Families)
	if err != nil {
		return nil, err
	}
	reply.HasLineKeys = shot.Families != nil && shot.Families.HasLineKeys
	err = s.cluster.Handovers.Put(reply.File, func(out io.Writer) error { return count.WritePartialScores(contextWriter{ctx, out}, handovers) })
	if shot.hasDescriptions {
		reply.Described = describedMark(s.name, shot.describedEdition)
	}
	if err == nil && shot.described != nil {
		reply.DescribedFile = newFileName("handovers/described")
		err = s.cluster.Handovers.Put(reply.DescribedFile, writeAll(shot.described))
	}
	return reply, err
}

// handOverRecount goes by way of the runs' folder, since the leader empties that of the hand-overs at each run.
func (s *shard) handOverRecount(ctx context.Context, reply *shardReply) error {
	// A list drops this server's copies of earlier ones.
	if _, err := s.cluster.Blobs.List(); err != nil {
		return err
	}
	reply.File = newFileName(recountPrefix)
	return s.cluster.Blobs.Put(reply.File, func(out io.Writer) error { return count.WritePartialScores(contextWriter{ctx, out}, reply.recounted) })
}

func (s *shard) explain(request *explainRequest) (*shardReply, error) {
	stack, err := s.stackFor(0, 0)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(stack)
	reply := &shardReply{Position: stack.position}
	rules, err := board.FromRules(request.Rules)
	if err != nil {
		return nil, err
	}
	evidence := stack.Evidence(jobOf(rules, request.At, []count.View{request.View}), request.Products)
	var file bytes.Buffer
	err = count.WritePartialScores(&file, []*count.PartialScores{evidence.Lines})
	reply.Buckets, reply.Handover = evidence.Buckets, file.Bytes()
	return reply, err
}
