package kafka

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// uncommitted is what the client gives a partition of which the group has no offset.
var uncommitted = kgo.NewOffset().AtStart()

type assignment = map[string]map[int32]kgo.Offset

// starter moves uncommitted partitions to where kafka.start says.
func (s *Source) starter(first time.Time) func(context.Context, assignment) (assignment, error) {
	from, err := time.Parse(time.RFC3339, s.settings.Start)
	// Not the end as of each assignment, which would skip what comes before a partition's first commit.
	if s.settings.Start == "latest" {
		from = first
	} else if err != nil {
		return nil
	}
	return func(ctx context.Context, offsets assignment) (assignment, error) {
		return offsets, s.startAt(ctx, from, offsets[s.settings.Topic])
	}
}

// startAt asks for the ends first. kgo's AfterMilli asks for them second, and so skips what comes between its two questions.
func (s *Source) startAt(ctx context.Context, from time.Time, offsets map[int32]kgo.Offset) error {
	topic := s.settings.Topic
	ends, err := s.admin.ListCommittedOffsets(ctx, topic)
	if err != nil {
		return err
	}
	byTime, err := s.admin.ListOffsetsAfterMilli(ctx, from.UnixMilli(), topic)
	if err != nil {
		return err
	}
	for partition, offset := range offsets {
		if offset != uncommitted {
			continue
		}
		end, hasEnd := ends.Lookup(topic, partition)
		start, hasStart := byTime.Lookup(topic, partition)
		if !hasEnd || !hasStart {
			return kerr.UnknownTopicOrPartition
		} else if err := cmp.Or(end.Err, start.Err); err != nil {
			return err
		}
		if start.Timestamp < 0 { // no message is that new
			start = end
		}
		offsets[partition] = kgo.NewOffset().At(start.Offset)
	}
	return nil
}
