package ranking

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/storage"
)

// clearedRecord is in a server's own records. It has the id of the last erasure that its copies have been cleared for.
const clearedRecord = "copies-cleared-for"

// FollowErasures drops, after each erasure, this server's copies of the files that were deleted from object storage.
// A server that was down does so when it is back.
// dropIdleShards is to delete the server's copies of the shards that it does not count.
func (s *Service) FollowErasures(ctx context.Context, dropIdleShards func(shards int) error) {
	for wait := time.Duration(0); pause(ctx, wait, nil); {
		wait = time.Second
		queue, err := readRewrites(ctx, s.files.Records)
		if err != nil {
			// Following the runs, or counting, reports the same failure.
			continue
		}
		if s.failed(SweepTask, s.clearCopies(ctx, queue.LastErasure, dropIdleShards)) {
			wait = time.Minute
		}
	}
}

func (s *Service) clearCopies(ctx context.Context, erasure string, dropIdleShards func(shards int) error) error {
	var cleared string
	err := getRecord(ctx, s.member.own, clearedRecord, &cleared)
	if err != nil && !IsLoss(err) {
		return err
	}
	if erasure == "" || erasure == cleared {
		return nil
	}
	// A list drops the copies of files that are gone.
	for _, blobs := range []storage.Blobs{s.member.Handovers, s.member.Blobs} {
		if _, err := blobs.List(); err != nil {
			return err
		}
	}
	if err := dropIdleShards(s.member.Placement.Len()); err != nil {
		return err
	}
	return putRecord(ctx, s.member.own, clearedRecord, erasure)
}
