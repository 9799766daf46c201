package ranking

import (
	"cmp"
	"context"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// LogIdentity tells a cluster's log from one that has taken its place.
type LogIdentity struct {
	// Topic is the id of the Kafka topic, and FirstTopic that of the deployment's first one.
	// Both are empty where the log is in the database.
	Topic, FirstTopic string
	// Restored changes with each restore of the database.
	Restored int64
}

// logOrigin says where in a shard's history its log begins.
//
// Positions are never used twice, but a new topic counts from 0 again, and a restored log from where its backup ended.
// Such a log is placed after all that the shard has counted or archived, and is read from its first batch. Any event
// that the archive has too is then a repeat, which changes nothing.
type logOrigin struct {
	Topic    string `json:"topic,omitempty"`
	Restored int64  `json:"restored,omitempty"`
	// The log has the batches after the position From. Shift is added to its own positions.
	From  int64 `json:"from,omitempty"`
	Shift int64 `json:"shift,omitempty"`
}

// errLogLost counts as damage, so that every reader reports it and goes on.
var errLogLost = lossError("the log has lost events before they were archived, as when Kafka is replaced " +
	"or the object storage is older than the log")

type lossError string

func (e lossError) Error() string { return string(e) }

func (e lossError) Is(target error) bool { return target == stored.ErrDamaged }

// shiftedLog is a log with the positions of its shard's history.
type shiftedLog struct {
	storage.Log
	origin logOrigin
}

func (l shiftedLog) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	position, err := l.Log.Append(ctx, batch)
	return position + l.origin.Shift, err
}

func (l shiftedLog) Read(ctx context.Context, after int64, maxBytes int) ([]storage.Batch, error) {
	if after < l.origin.From {
		return []storage.Batch{{Position: l.origin.From}}, nil
	}
	batches, err := l.Log.Read(ctx, after-l.origin.Shift, maxBytes)
	for i := range batches {
		batches[i].Position += l.origin.Shift
	}
	return batches, err
}

func (l shiftedLog) Trim(ctx context.Context, through int64) error {
	if through <= l.origin.From {
		return nil
	}
	return l.Log.Trim(ctx, through-l.origin.Shift)
}

func (l shiftedLog) State(ctx context.Context) (storage.LogState, error) {
	state, err := l.Log.State(ctx)
	state.Last += l.origin.Shift
	return state, err
}

// startOf returns the position before the first batch that a log still has.
func startOf(ctx context.Context, log storage.Log) (int64, error) {
	// The end is asked for first, so that a batch which comes in between is not skipped.
	state, err := log.State(ctx)
	if err != nil {
		return 0, err
	}
	first, err := log.Read(ctx, 0, 1)
	switch {
	case err != nil:
		return 0, fmt.Errorf("the start of the log cannot be read: %w", err)
	case len(first) == 0:
		return state.Last, nil
	case first[0].IsGap():
		return first[0].Position, nil
	}
	return first[0].Position - 1, nil
}

// IdentifyLog must come before CountShard, in a cluster that has Kafka or has been restored.
func (s *Service) IdentifyLog(identity LogIdentity) { s.member.identity.Store(&identity) }

func (s *Service) logIdentity() LogIdentity { return *cmp.Or(s.member.identity.Load(), &LogIdentity{}) }

// dateGap gives a gap the times of what came before it, so that it is reported for as long as that is counted.
func (s *Service) dateGap(gap *storage.Batch) {
	gap.Stored, gap.Newest = s.wallTime(), order.Time(s.intake.newest.Load())
	if files := s.archive.index.Load().Files; len(files) > 0 {
		gap.Stored = cmp.Or(files[len(files)-1].Stored, gap.Stored)
	}
}
