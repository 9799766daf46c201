package archive

import (
	"context"
	"fmt"

	"github.com/brisk/brisk/internal/storage"
)

// LogIdentity tells a cluster's log from one that has taken its place.
type LogIdentity struct {
	// Topic is the id of the Kafka topic. It is empty where the log is in the database.
	Topic string
	// FirstTopic is the id of the deployment's first topic.
	FirstTopic string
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
	// From is the position after which the log has the batches.
	From int64 `json:"from,omitempty"`
	// Shift is added to the log's own positions.
	Shift int64 `json:"shift,omitempty"`
}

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
		gap := storage.Batch{Position: l.origin.From}
		return []storage.Batch{gap}, nil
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
