package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/base/wait"
)

const (
	maxPolled  = 20_000
	retryPause = time.Second
)

// Message is one of the shop's.
type Message = kgo.Record

// Source reads the shop's topic. A message may be passed on twice, and is never skipped without a report.
type Source struct {
	*Client
	Logger *slog.Logger
	// Take stores what it can of some messages, durably, and returns for each why it is bad, or nil.
	// Those reasons are stored and logged, so they must say nothing of a buyer.
	// After an error it is given the messages again.
	Take func(context.Context, []*Message) (faults []error, _ error)
	// HasReadBefore is set if the deployment began to read the topic so long ago that its group must have committed.
	HasReadBefore bool

	// Read, Dead and Expired count messages. Lag is how many were waiting, in the partitions of the last poll.
	Read, Dead, Expired, Lag atomic.Int64
	IsFailing                atomic.Bool

	// checkEvery is how often the brokers are asked about a topic or a partition from which nothing comes.
	checkEvery                               time.Duration
	positions                                *positions
	hasDeadLetterTopic, areDeadLettersPaused atomic.Bool
	// isReminderDue is set a minute after a failure was logged.
	isReminderDue atomic.Bool
}

func (s *Source) join(first time.Time) (*kgo.Client, error) {
	s.positions = newPositions()
	takeOn := func(ctx context.Context, offsets assignment) (assignment, error) {
		return offsets, s.takeOn(ctx, first, offsets[s.settings.Topic])
	}
	return s.connect(append(groupOptions(s.settings.IntakeGroup(), s.settings.Topic),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsRevoked(s.positions.forget), kgo.OnPartitionsLost(s.positions.forget),
		kgo.ConsumeStartOffset(uncommitted), kgo.AdjustFetchOffsetsFn(takeOn),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		// A position that stayed before a transaction's marker would make that seem to have expired unread.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(16<<20), kgo.FetchMaxPartitionBytes(4<<20), kgo.MetadataMaxAge(callTimeout))...)
}

// Run reads until the context ends. first is when the deployment first read the topic, which is where latest starts.
func (s *Source) Run(ctx context.Context, first time.Time) error {
	for {
		if err := s.readTopic(ctx, first); err != nil || !wait.Sleep(ctx, retryPause) {
			return err
		}
	}
}

// readTopic returns when the context ends, or the topic is deleted. A client never reads a new topic of the same name.
func (s *Source) readTopic(ctx context.Context, first time.Time) error {
	client, err := s.join(first)
	if err != nil {
		return err
	}
	defer leave(client)
	checkEvery := cmp.Or(s.checkEvery, callTimeout/2)
	checks := time.NewTicker(checkEvery)
	defer checks.Stop()
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, checkEvery)
		fetches := client.PollRecords(waiting, maxPolled)
		isQuiet := waiting.Err() != nil && fetches.NumRecords() == 0
		cancel()
		if isQuiet {
			// The client waits in silence for a topic that it may not read.
			s.noteOutcome(ctx, s.CheckTopic(ctx))
		} else {
			s.noteOutcome(ctx, explain(fetches.Err()))
		}
		if fetches.NumRecords() > 0 {
			// The very first messages may wait for long, and without a commit their expiry would go unnoticed.
			s.positions.commit(ctx, client, s.settings.Topic)
			// The polled messages count as lag until they are stored, which a registry's outage can delay.
			s.Lag.Store(lagOf(fetches) + int64(fetches.NumRecords()))
		}
		if s.pass(ctx, fetches, hasTicked(checks)) {
			s.Lag.Store(lagOf(fetches))
			s.positions.commit(ctx, client, s.settings.Topic)
		}
		client.AllowRebalance()
		if slices.ContainsFunc(fetches.Errors(), isTopicGone) {
			break
		}
	}
	return nil
}

func isTopicGone(failure kgo.FetchError) bool { return errors.Is(failure.Err, kerr.UnknownTopicID) }

func hasTicked(ticker *time.Ticker) bool {
	select {
	case <-ticker.C:
		return true
	default:
		return false
	}
}

func lagOf(fetches kgo.Fetches) (lag int64) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			lag += p.HighWatermark - p.Records[len(p.Records)-1].Offset - 1
		}
	})
	return lag
}

// CheckTopic fails unless the shop's topic can be found.
func (c *Client) CheckTopic(ctx context.Context) error {
	_, topic, err := c.Describe(ctx, c.settings.Topic)
	if err == nil && topic == nil {
		return fmt.Errorf("there is no topic %s; check kafka.topic", c.settings.Topic)
	}
	return err
}

// noteOutcome logs when reading begins to fail, and when it works again. err is nil for a success.
func (s *Source) noteOutcome(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	wasFailing := s.IsFailing.Swap(err != nil)
	if wasFailing && err == nil {
		s.Logger.Info("the shop's topic is being read again", "topic", s.settings.Topic)
	}
	// The cause may change while the failure lasts.
	if err != nil && (!wasFailing || s.isReminderDue.Load()) {
		s.isReminderDue.Store(false)
		time.AfterFunc(time.Minute, func() { s.isReminderDue.Store(true) })
		s.Logger.Error("the shop's topic is not being read, and is tried again", "topic", s.settings.Topic, "error", err)
	}
}

// retry repeats work until it succeeds, and returns false if the context ends first.
func (s *Source) retry(ctx context.Context, work func() error) bool {
	for err := work(); err != nil; err = work() {
		s.noteOutcome(ctx, err)
		if !wait.Sleep(ctx, retryPause) {
			return false
		}
	}
	return ctx.Err() == nil
}

// pass stores or reports all up to the end of a poll, and moves the positions there.
// It returns false if the context ends first.
func (s *Source) pass(ctx context.Context, fetches kgo.Fetches, checksAll bool) bool {
	var expired []Expiry
	findExpired := func() (err error) {
		expired, err = s.findExpired(ctx, fetches, checksAll)
		return err
	}
	if !s.retry(ctx, findExpired) {
		return false
	}
	s.reportExpired(ctx, expired)
	messages := slices.DeleteFunc(fetches.Records(), func(m *Message) bool { return m.Attrs.IsControl() })
	if len(messages) > 0 {
		s.store(ctx, messages)
	}
	if ctx.Err() != nil {
		return false
	}
	for _, expiry := range expired {
		s.positions.set(expiry.Partition, kgo.EpochOffset{Epoch: -1, Offset: expiry.To})
	}
	s.positions.advance(fetches)
	return true
}

// store returns once each message is stored or has a dead letter, or the context has ended.
func (s *Source) store(ctx context.Context, messages []*Message) {
	var faults []error
	take := func() (err error) {
		faults, err = s.Take(ctx, messages)
		return err
	}
	if !s.retry(ctx, take) {
		return
	}
	s.noteOutcome(ctx, nil)
	var letters []DeadLetter
	for i, fault := range faults {
		if fault == nil {
			continue
		}
		m := messages[i]
		letter := DeadLetter{
			Topic:     m.Topic,
			Partition: m.Partition,
			Offset:    m.Offset,
			SentMs:    m.Timestamp.UnixMilli(),
			Reason:    fault.Error(),
		}
		if s.settings.CopiesDeadLetters {
			letter.Copy = m
		}
		letters = append(letters, letter)
	}
	s.writeDeadLetters(ctx, letters)
	dead := s.Dead.Add(int64(len(letters)))
	s.Read.Add(int64(len(messages)))
	// The log has a line each time that the count doubles.
	if bits.Len64(uint64(dead)) > bits.Len64(uint64(dead)-uint64(len(letters))) {
		s.Logger.Warn("messages cannot be read; brisk dead-letters lists them, with the reasons", "messages", dead)
	}
}
