package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	maxPolled = 20_000
	// maxLetterBytes is what any topic takes at once.
	maxLetterBytes = 900 << 10
	// A dead letter is kept for two weeks.
	deadLetterRetentionMs = "1209600000"
	retryPause            = time.Second
)

// Message is one of the shop's.
type Message = kgo.Record

// Source reads the shop's topic. A message may be passed on twice, and is never skipped.
type Source struct {
	*Client
	Logger *slog.Logger
	// Take stores what it can of some messages, durably, and returns for each why it is bad, or nil. After an error it is given them again.
	Take func(context.Context, []*Message) (faults []error, _ error)

	// Read and Dead count messages. Lag is how many were waiting, in the partitions of the last poll.
	Read, Dead, Lag atomic.Int64
	IsFailing       atomic.Bool
	hasDeadLetters  bool
}

// Run reads until the context ends. first is when the deployment first read the topic, which is where latest starts.
func (s *Source) Run(ctx context.Context, first time.Time) error {
	client, err := s.connect(append(groupOptions(s.settings.Prefix+"intake", s.settings.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.BlockRebalanceOnPoll(),
		kgo.ConsumeStartOffset(uncommitted), kgo.AdjustFetchOffsetsFn(s.starter(first)), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchMaxBytes(16<<20), kgo.FetchMaxPartitionBytes(4<<20), kgo.MetadataMaxAge(patience))...)
	if err != nil {
		return err
	}
	defer leave(client)
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, patience/2)
		fetches := client.PollRecords(waiting, maxPolled)
		isQuiet := waiting.Err() != nil && fetches.NumRecords() == 0
		if cancel(); isQuiet {
			// The client waits in silence for a topic that it may not read.
			client.AllowRebalance()
			s.Lag.Store(0)
			s.failed(ctx, s.CheckTopic(ctx))
			continue
		}
		s.failed(ctx, explain(fetches.Err()))
		var lag int64
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if len(p.Records) > 0 {
				lag += p.HighWatermark - p.Records[len(p.Records)-1].Offset - 1
			}
		})
		if messages := fetches.Records(); len(messages) > 0 && s.pass(ctx, messages) {
			s.Lag.Store(lag)
			committing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			_ = client.CommitUncommittedOffsets(committing) // the next covers it, or the messages come again
			cancel()
		}
		client.AllowRebalance()
	}
	return nil
}

// CheckTopic fails unless the shop's topic can be found.
func (c *Client) CheckTopic(ctx context.Context) error {
	_, topic, err := c.Describe(ctx, c.settings.Topic)
	if err == nil && topic == nil {
		return fmt.Errorf("there is no topic %s; check kafka.topic", c.settings.Topic)
	}
	return err
}

func (s *Source) failed(ctx context.Context, err error) bool {
	if ctx.Err() == nil && s.IsFailing.Swap(err != nil) != (err != nil) && err != nil {
		s.Logger.Error("the shop's topic is not being read, and is tried again", "topic", s.settings.Topic, "error", err)
	}
	return err != nil
}

// pass reports whether each message is stored, or a dead letter.
func (s *Source) pass(ctx context.Context, messages []*Message) bool {
	faults, err := s.Take(ctx, messages)
	for s.failed(ctx, err) && sleep(ctx, retryPause) {
		faults, err = s.Take(ctx, messages)
	}
	var letters []*kgo.Record
	for i, fault := range faults {
		if fault != nil {
			letters = append(letters, s.deadLetter(messages[i], fault))
		}
	}
	for len(letters) > 0 && ctx.Err() == nil && s.failed(ctx, s.bury(ctx, letters)) {
		sleep(ctx, retryPause)
	}
	if ctx.Err() != nil {
		return false
	}
	s.Read.Add(int64(len(messages)))
	// Reasons may quote a buyer's details, so they are only in the topic. The log has a line each time that the count doubles.
	if dead := s.Dead.Add(int64(len(letters))); bits.Len64(uint64(dead)) > bits.Len64(uint64(dead)-uint64(len(letters))) {
		s.Logger.Warn("messages cannot be read; their reasons are in the dead-letter topic, and brisk doctor previews them", "topic", s.settings.DeadLetterTopic(), "messages", dead)
	}
	return true
}

func (s *Source) deadLetter(message *Message, fault error) *kgo.Record {
	letter := &kgo.Record{Topic: s.settings.DeadLetterTopic(), Key: message.Key, Value: message.Value, Headers: slices.Clone(message.Headers)}
	if sizeOf(letter) > maxLetterBytes {
		letter.Key, letter.Value, letter.Headers = nil, letter.Value[:min(len(letter.Value), maxLetterBytes)], []kgo.RecordHeader{{Key: "brisk_cut", Value: []byte("true")}}
	}
	letter.Headers = append(letter.Headers,
		kgo.RecordHeader{Key: "brisk_reason", Value: []byte(fault.Error())},
		kgo.RecordHeader{Key: "brisk_source", Value: fmt.Appendf(nil, "%s/%d/%d", message.Topic, message.Partition, message.Offset)})
	return letter
}

func (s *Source) bury(ctx context.Context, letters []*kgo.Record) error {
	if !s.hasDeadLetters {
		if _, err := s.ensure(ctx, s.settings.DeadLetterTopic(), 1, deadLetterRetentionMs); err != nil {
			return err
		}
	}
	var err error
	for len(letters) > 0 && err == nil {
		// The client may still have those of an attempt that has timed out, so it gets copies.
		var some []*kgo.Record
		for size := 0; len(letters) > 0 && (size == 0 || size+sizeOf(letters[0]) <= maxLetterBytes); letters = letters[1:] {
			some, size = append(some, new(*letters[0])), size+sizeOf(letters[0])
		}
		err = s.produce(ctx, some)
	}
	s.hasDeadLetters = err == nil
	return err
}

func sizeOf(record *kgo.Record) int {
	const framing = 16
	size := framing + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += framing + len(header.Key) + len(header.Value)
	}
	return size
}

// Newest returns up to so many of the last messages of the shop's topic, and joins no group.
func (c *Client) Newest(ctx context.Context, count int) (messages []*Message, _ error) {
	client, err := c.connect(kgo.ConsumeTopics(c.settings.Topic), kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd().Relative(-int64(count))), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for wait := patience / 2; len(messages) < 100*count; wait = time.Second / 2 {
		waiting, cancel := context.WithTimeout(ctx, wait)
		fetches := client.PollFetches(waiting)
		isQuiet := waiting.Err() != nil
		if cancel(); isQuiet {
			break
		} else if err := fetches.Err(); err != nil {
			return nil, explain(err)
		}
		messages = append(messages, fetches.Records()...)
	}
	slices.SortStableFunc(messages, func(a, b *Message) int { return a.Timestamp.Compare(b.Timestamp) })
	return messages[max(len(messages)-count, 0):], nil
}
