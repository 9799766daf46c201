package shard

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/cluster"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
)

// Serve answers the calls of Remote for a local shard, until the context ends.
func Serve(ctx context.Context, local *Local, transport Transport) {
	s := &server{Transport: transport, local: local}
	cluster.Answer(ctx, transport.Calls, address(local.Index), s.answer)
}

type server struct {
	Transport
	local *Local

	// mutex keeps a count from reusing the memory of scores that are still being written. It guards families.
	mutex sync.Mutex
	// families are those of the last count.
	families Families
}

func (s *server) answer(ctx context.Context, message *request) (any, error) {
	reply, err := s.dispatch(ctx, message)
	// A deposed owner leaves the request to its successor.
	for s.local.checkLease(ctx) != nil {
		if !wait.Sleep(ctx, s.local.PollEvery) {
			return nil, ctx.Err()
		}
	}
	if refusal.CodeOf(err) == "" {
		s.local.Env.ReportFailure(env.CountTask, err)
	}
	return reply, err
}

func (s *server) dispatch(ctx context.Context, message *request) (any, error) {
	switch {
	case message.CatchUp != nil:
		return s.local.CatchUp(ctx, *message.CatchUp)
	case message.Count != nil:
		return s.count(ctx, message.Count)
	case message.Recount != nil:
		return s.recount(ctx, message.Recount)
	case message.KnownOrders != nil:
		return s.local.KnownOrders(ctx, message.KnownOrders)
	case message.LineKeys != nil:
		return s.local.LineKeys(ctx, *message.LineKeys)
	case message.Explain != nil:
		return s.explain(ctx, message.Explain)
	case message.Archive != nil:
		return s.local.Archive(ctx, *message.Archive)
	case message.Rebuild != nil:
		return nil, s.local.Rebuild(ctx, *message.Rebuild)
	case message.Rewrite != "":
		return s.local.Rewrite(ctx, message.Rewrite)
	case message.ResetClock:
		return nil, s.local.ResetClock(ctx)
	}
	return nil, nil
}

func (s *server) count(ctx context.Context, wanted *CountRequest) (*scoresReply, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// A list drops this server's copies of the files that the coordinator has taken.
	if _, err := s.Scores.List(); err != nil {
		return nil, err
	}
	// Likewise for its copies of earlier catalogs.
	if wanted.Families != s.families {
		if _, err := s.Shared.List(); err != nil {
			return nil, err
		}
		s.families = wanted.Families
	}
	var scope refcount.Scope
	defer scope.Release()
	scores, err := s.local.Count(ctx, wanted, &scope)
	if err != nil {
		return nil, err
	}
	if scores.Changes != nil || scores.Mark == wanted.ScoresMark {
		scores.Partials = nil
	}
	return putScores(ctx, s.Scores, storage.ScoresFolder+"/tallies", scores)
}

func (s *server) recount(ctx context.Context, wanted *CountRequest) (*scoresReply, error) {
	var scope refcount.Scope
	defer scope.Release()
	scores, err := s.local.Recount(ctx, wanted, &scope)
	if err != nil {
		return nil, err
	}
	// A list drops this server's copies of earlier recounts.
	if _, err := s.Shared.List(); err != nil {
		return nil, err
	}
	return putScores(ctx, s.Shared, RecountPrefix, scores)
}

func putScores(ctx context.Context, blobs storage.Blobs, prefix string, scores *Scores) (_ *scoresReply, err error) {
	reply := &scoresReply{Scores: *scores}
	switch {
	case scores.Partials != nil:
		reply.PartialsFile = files.NewName(prefix)
		err = files.Put(ctx, blobs, reply.PartialsFile, func(out io.Writer) error {
			return count.WritePartialScores(out, scores.Partials)
		})
	case scores.Changes != nil:
		reply.ChangesFile = files.NewName(prefix)
		err = files.Put(ctx, blobs, reply.ChangesFile, func(out io.Writer) error {
			return count.WriteChanges(out, scores.Changes)
		})
	}
	if err != nil || scores.Descriptions == nil {
		return reply, err
	}
	reply.DescriptionsFile = files.NewName(prefix + "-described")
	return reply, files.Put(ctx, blobs, reply.DescriptionsFile, storage.WriteBytes(scores.Descriptions))
}

func (s *server) explain(ctx context.Context, wanted *ExplainRequest) (*evidenceReply, error) {
	evidence, err := s.local.Explain(ctx, wanted)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = count.WritePartialScores(&file, []*count.PartialScores{evidence.Lines})
	return &evidenceReply{Position: evidence.Position, Buckets: evidence.Buckets, Lines: file.Bytes()}, err
}
