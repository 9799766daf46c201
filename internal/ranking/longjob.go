package ranking

import (
	"cmp"
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
)

// longPatience is what a shard gets for work on its archive.
const longPatience = 12 * time.Hour

// runLongJob runs work to its end, even if its caller goes away, unless another such job is under way.
func (s *Service) runLongJob(work func(context.Context) error) (err error) {
	if s.off != nil {
		return s.off
	}
	select {
	case s.longJob <- struct{}{}:
		defer func() { <-s.longJob }()
	default:
		return refusal.New(refusal.Overloaded, "an audit, a rebuild or other work on the archive is under way; ask again when it has ended")
	}
	err = supervise.Catch(func() error { return work(s.ctx) })
	if err != nil && s.ctx.Err() != nil {
		return refusal.New(refusal.Recovering, "the server is stopping; ask again when it is back")
	}
	return err
}

// askAll has every shard answer, or a single server itself.
func (s *Service) askAll(ctx context.Context, request func(shard int) *shardRequest) ([]*shardReply, error) {
	if s.member == nil {
		reply, err := s.answerHere(ctx, request(0))
		return []*shardReply{reply}, err
	}
	// A shard that nobody counts must not be waited for as long as one that is at work.
	if _, errs := s.askShards(ctx, 3*answerPatience, func(int) *shardRequest { return &shardRequest{} }); cmp.Or(errs...) != nil {
		return nil, cmp.Or(errs...)
	}
	replies, errs := s.askShards(ctx, longPatience, request)
	return replies, cmp.Or(errs...)
}

// answerHere handles the requests that a single server has in common with a shard.
func (s *Service) answerHere(ctx context.Context, request *shardRequest) (reply *shardReply, err error) {
	switch reply = (&shardReply{}); {
	case request.Recount != nil:
		return s.recountBoards(ctx, request.Recount)
	case request.Rewrite != "" || request.ResetClock:
		return s.answerRewrite(ctx, s.files.Records, request)
	case request.Rebuild != nil:
		return reply, s.rebuildHere(ctx, request.Rebuild)
	case request.Archive != nil:
		if reply.Archived, err = s.archiveNow(ctx, request.Archive); err == nil {
			err = s.checkPresent()
		}
		return reply, err
	}
	stack, err := s.stackFor(0, 0)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(stack)
	for _, key := range stack.LineKeys() {
		reply.LineKeys = append(reply.LineKeys, strings.Clone(key))
	}
	return reply, nil
}

// Archive returns once all that has been accepted is in the archive and the hourly table.
func (s *Service) Archive() (sum Archived, err error) {
	err = s.runLongJob(func(ctx context.Context) error {
		replies, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{Archive: &archiveRequest{}} })
		for i := 0; i < len(replies) && err == nil; i++ {
			part := replies[i].Archived
			sum.Position, sum.Rows, sum.Files = sum.Position+part.Position, sum.Rows+part.Rows, sum.Files+part.Files
		}
		return err
	})
	return sum, err
}
