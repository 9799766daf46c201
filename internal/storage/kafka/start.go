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

// takeOn records the positions in the partitions that the group has given this server.
// It first moves those without a commit to where kafka.start says.
func (s *Source) takeOn(ctx context.Context, first time.Time, offsets map[int32]kgo.Offset) error {
	var fresh []int32
	for partition, offset := range offsets {
		if offset == uncommitted {
			fresh = append(fresh, partition)
		}
	}
	if len(fresh) > 0 {
		if err := s.startFresh(ctx, first, fresh, offsets); err != nil {
			return err
		}
	}
	for partition, offset := range offsets {
		if offset != uncommitted {
			s.positions.set(partition, offset.EpochOffset())
		}
	}
	return nil
}

func (s *Source) startFresh(ctx context.Context, first time.Time, fresh []int32, offsets map[int32]kgo.Offset) error {
	from, err := time.Parse(time.RFC3339, s.settings.Start)
	isByTime := err == nil
	// Not the end as of each assignment, which would skip what comes before a partition's first commit.
	if s.settings.Start == "latest" {
		from = first
		isByTime = true
	}
	if isByTime {
		if err := s.startAt(ctx, from, offsets); err != nil {
			return err
		}
	}
	// A partition that does not answer is still read from its start, and gets its position with its first message.
	starts, _ := s.startsOf(ctx, s.settings.Topic)
	var doubts []Expiry
	for _, partition := range fresh {
		start, hasStart := starts[partition]
		if hasStart && !isByTime {
			offsets[partition] = kgo.NewOffset().At(start)
		}
		// Kafka forgets the commits of a group that has been away for a week, which is also when messages expire.
		wasForgotten := s.HasReadBefore && len(fresh) == len(offsets)
		if wasForgotten && start > 0 && offsets[partition].EpochOffset().Offset == start {
			doubts = append(doubts, Expiry{Partition: partition, From: -1, To: start})
		}
	}
	s.reportExpired(ctx, doubts)
	return nil
}

// startAt asks for the ends first.
// kgo's AfterMilli asks for them second, and so skips what comes between its two questions.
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
		}
		if err := cmp.Or(end.Err, start.Err); err != nil {
			return err
		}
		if start.Timestamp < 0 { // no message is that new
			start = end
		}
		offsets[partition] = kgo.NewOffset().At(start.Offset)
	}
	return nil
}
