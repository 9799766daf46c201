package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ExpiryAdvice says what to do about messages that have expired unread.
const ExpiryAdvice = "send the orders of that time again with brisk import, and raise the topic's retention"

// Expiry is a range of a partition's offsets that Kafka has deleted before they were read.
type Expiry struct {
	Partition int32
	// From is the first offset, or -1 if it is not known how far the partition had been read. To is past the last.
	From, To int64
}

// Count returns the number of messages, or 1 where that is not known.
func (e Expiry) Count() int64 {
	if e.From < 0 {
		return 1
	}
	return e.To - e.From
}

func (e Expiry) String() string {
	if e.From < 0 {
		return fmt.Sprintf("Kafka has forgotten how far partition %d was read, "+
			"and messages before offset %d may have expired unread", e.Partition, e.To)
	}
	return fmt.Sprintf("the messages at offsets %d to %d of partition %d have expired unread",
		e.From, e.To-1, e.Partition)
}

// startsOf returns the first offset that each partition still has. It leaves out those that do not answer.
func (c *Client) startsOf(ctx context.Context, topic string) (map[int32]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	listed, err := c.admin.ListStartOffsets(ctx, topic)
	starts := map[int32]int64{}
	for partition, start := range listed[topic] {
		if start.Err == nil {
			starts[partition] = start.Offset
		}
	}
	return starts, explain(err)
}

// findExpired compares the positions with where the partitions begin. The client itself skips ahead in silence.
// It asks the brokers only if a poll has skipped offsets, or if checksAll is set.
func (s *Source) findExpired(ctx context.Context, fetches kgo.Fetches, checksAll bool) (expired []Expiry, _ error) {
	next := s.positions.all()
	firstFetched := map[int32]int64{}
	hasGap := map[int32]bool{}
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		position, isKnown := next[fetched.Partition]
		if _, isSeen := firstFetched[fetched.Partition]; isSeen || !isKnown || len(fetched.Records) == 0 {
			return
		}
		firstFetched[fetched.Partition] = fetched.Records[0].Offset
		if fetched.Records[0].Offset > position.Offset {
			hasGap[fetched.Partition] = true
		}
	})
	if len(hasGap) == 0 && !checksAll || len(next) == 0 {
		return nil, nil
	}
	// Compaction and aborted transactions leave gaps too, but do not move a partition's start.
	starts, err := s.startsOf(ctx, s.settings.Topic)
	for partition, position := range next {
		start, hasStart := starts[partition]
		if !hasStart && hasGap[partition] && err != nil {
			return nil, err
		}
		if !hasStart && hasGap[partition] {
			return nil, explain(kerr.LeaderNotAvailable)
		}
		if first, wasFetched := firstFetched[partition]; wasFetched {
			start = min(start, first)
		}
		if start > position.Offset {
			expired = append(expired, Expiry{Partition: partition, From: position.Offset, To: start})
		}
	}
	return expired, nil
}

// reportExpired tells of a loss in the log, the metrics and the dead-letter topic.
func (s *Source) reportExpired(ctx context.Context, expired []Expiry) {
	var letters []DeadLetter
	for _, expiry := range expired {
		s.Logger.Error("messages of the shop's topic are lost to the rankings; "+ExpiryAdvice,
			"topic", s.settings.Topic, "loss", expiry.String())
		s.Expired.Add(expiry.Count())
		letters = append(letters, DeadLetter{
			Topic: s.settings.Topic, Partition: expiry.Partition, Offset: max(expiry.From, 0),
			Reason: expiry.String(), Expired: expiry.Count(),
		})
	}
	s.writeDeadLetters(ctx, letters)
}

// Expired returns what has expired of the shop's topic since the group last committed, which no server has noticed yet.
func (c *Client) Expired(ctx context.Context) (expired []Expiry, _ error) {
	starts, err := c.startsOf(ctx, c.settings.Topic)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	commits, err := c.admin.FetchOffsets(ctx, c.settings.IntakeGroup())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, explain(err)
	}
	for _, commit := range commits.Sorted() {
		if start := starts[commit.Partition]; commit.Topic == c.settings.Topic && commit.At >= 0 && commit.At < start {
			expired = append(expired, Expiry{Partition: commit.Partition, From: commit.At, To: start})
		}
	}
	return expired, nil
}
