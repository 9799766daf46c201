package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// bounds returns a partition's first offset, and the one after its last.
func (c *Client) bounds(ctx context.Context, topic string, partition int32) (start, end int64, _ error) {
	starts, err := c.startsOf(ctx, topic)
	if err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return 0, 0, explain(err)
	}
	start, hasStart := starts[partition]
	last, hasEnd := ends.Lookup(topic, partition)
	if !hasStart || !hasEnd {
		return 0, 0, explain(kerr.UnknownTopicOrPartition)
	}
	return start, last.Offset, explain(last.Err)
}

// scan visits a partition's records from one offset up to another, which is no further than its end. It joins no group.
func (c *Client) scan(
	ctx context.Context, topic string, partition int32, from, to int64, visit func(*kgo.Record) error,
) error {
	// A transaction's marker may be the last record, and shows that the end is reached.
	client, err := c.connect(kgo.ConsumePartitions(assignment{topic: {partition: kgo.NewOffset().At(from)}}),
		kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	for from < to {
		waiting, cancel := context.WithTimeout(ctx, callTimeout)
		fetches := client.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return explain(err)
		}
		for record := range fetches.RecordsAll() {
			from = record.Offset + 1
			if record.Offset >= to || record.Attrs.IsControl() {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	}
	return nil
}

// Newest returns up to so many of the last messages of the shop's topic, and joins no group.
func (c *Client) Newest(ctx context.Context, count int) (messages []*Message, _ error) {
	client, err := c.connect(kgo.ConsumeTopics(c.settings.Topic),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd().Relative(-int64(count))),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for wait := callTimeout / 2; len(messages) < 100*count; wait = time.Second / 2 {
		waiting, cancel := context.WithTimeout(ctx, wait)
		fetches := client.PollFetches(waiting)
		isQuiet := waiting.Err() != nil
		cancel()
		if isQuiet {
			break
		}
		if err := fetches.Err(); err != nil {
			return nil, explain(err)
		}
		messages = append(messages, fetches.Records()...)
	}
	slices.SortStableFunc(messages, func(a, b *Message) int { return a.Timestamp.Compare(b.Timestamp) })
	return messages[max(len(messages)-count, 0):], nil
}

// Unread visits the messages of the shop's topic that its readers take next, in each partition that has a commit.
func (c *Client) Unread(ctx context.Context, visit func(*Message) error) error {
	asking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	commits, err := c.admin.FetchOffsets(asking, c.settings.IntakeGroup())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return explain(err)
	}
	for partition, commit := range commits[c.settings.Topic] {
		start, end, err := c.bounds(ctx, c.settings.Topic, partition)
		if err != nil {
			return err
		}
		from := max(start, commit.At)
		if err := c.scan(ctx, c.settings.Topic, partition, from, min(end, from+maxPolled), visit); err != nil {
			return err
		}
	}
	return nil
}
