package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/storage"
)

const (
	// A dead letter is kept for two weeks.
	deadLetterRetentionMs = "1209600000"
	// deadLetterPause is how long the log stands in for a dead-letter topic that has failed.
	deadLetterPause = time.Minute
	maxReasonBytes  = 1000
)

// The headers of a dead letter.
const (
	reasonHeader  = "brisk_reason"
	sourceHeader  = "brisk_source"
	expiredHeader = "brisk_expired"
	sentHeader    = "brisk_sent"
	cutHeader     = "brisk_cut"
)

// DeadLetter says which of the shop's messages could not be read, and why. The message stays in the shop's topic,
// so that Brisk stores nothing of what it says about a buyer.
type DeadLetter struct {
	Topic     string
	Partition int32
	Offset    int64
	// SentMs is the message's timestamp, or 0. It tells the message from one at its offset in a topic that was made anew.
	SentMs int64
	Reason string
	// Expired, if not 0, counts the messages from Offset on that Kafka has deleted before they were read.
	Expired int64
	// Copy is the message, where the settings ask for that. Time is set only when the letter is read.
	Copy *Message
	Time time.Time
}

// Source returns the message's place, as topic/partition/offset.
func (d *DeadLetter) Source() string { return fmt.Sprintf("%s/%d/%d", d.Topic, d.Partition, d.Offset) }

func header(name, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: name, Value: []byte(value)}
}

// record leaves out a copy that would take it past maxBytes.
func (d *DeadLetter) record(topic string, maxBytes int) *kgo.Record {
	reason := strings.ToValidUTF8(d.Reason[:min(len(d.Reason), maxReasonBytes)], "")
	own := []kgo.RecordHeader{header(reasonHeader, reason), header(sourceHeader, d.Source())}
	if d.SentMs != 0 {
		own = append(own, header(sentHeader, strconv.FormatInt(d.SentMs, 10)))
	}
	if d.Expired > 0 {
		own = append(own, header(expiredHeader, strconv.FormatInt(d.Expired, 10)))
	}
	if d.Copy != nil {
		headers := slices.Concat(d.Copy.Headers, own)
		whole := &kgo.Record{Topic: topic, Key: d.Copy.Key, Value: d.Copy.Value, Headers: headers}
		if sizeOf(whole) <= maxBytes {
			return whole
		}
		own = append(own, header(cutHeader, "true"))
	}
	return &kgo.Record{Topic: topic, Headers: own}
}

// deadLetterOf returns false for a record that Brisk has not written.
func deadLetterOf(record *kgo.Record) (letter DeadLetter, isOurs bool) {
	own := map[string]string{}
	var others []kgo.RecordHeader
	for _, h := range record.Headers {
		if strings.HasPrefix(h.Key, "brisk_") {
			own[h.Key] = string(h.Value)
		} else {
			others = append(others, h)
		}
	}
	letter.Reason = own[reasonHeader]
	letter.Time = record.Timestamp
	letter.Expired, _ = strconv.ParseInt(own[expiredHeader], 10, 64) // most letters lack it
	letter.SentMs, _ = strconv.ParseInt(own[sentHeader], 10, 64)
	if len(record.Value) > 0 && own[cutHeader] == "" {
		letter.Copy = &Message{Key: record.Key, Value: record.Value, Headers: others}
	}
	place := strings.ReplaceAll(own[sourceHeader], "/", " ")
	_, err := fmt.Sscan(place, &letter.Topic, &letter.Partition, &letter.Offset)
	return letter, err == nil
}

// writeDeadLetters never holds up the shop's topic for long. Where the letters cannot be written, the log gets them.
func (s *Source) writeDeadLetters(ctx context.Context, letters []DeadLetter) {
	if len(letters) == 0 {
		return
	}
	if !s.areDeadLettersPaused.Load() {
		err := s.produceDeadLetters(ctx, letters)
		if err == nil || ctx.Err() != nil {
			return
		}
		s.Logger.Error("dead letters cannot be written, so for a minute they go to this log",
			"topic", s.settings.DeadLetterTopic(), "error", err)
		s.areDeadLettersPaused.Store(true)
		time.AfterFunc(deadLetterPause, func() { s.areDeadLettersPaused.Store(false) })
	}
	for _, letter := range letters {
		s.Logger.Warn("a message cannot be read", "source", letter.Source(), "reason", letter.Reason)
	}
}

func (s *Source) produceDeadLetters(ctx context.Context, letters []DeadLetter) error {
	topic := s.settings.DeadLetterTopic()
	if !s.hasDeadLetterTopic.Load() {
		if _, err := s.ensure(ctx, topic, 1, deadLetterRetentionMs); err != nil {
			return err
		}
	}
	for maxBytes := WantedMessageBytes; ; {
		records := make([]*kgo.Record, len(letters))
		for i := range letters {
			records[i] = letters[i].record(topic, maxBytes)
		}
		err := s.deadLetters.produce(ctx, records)
		tooLarge, isTooLarge := errors.AsType[*storage.TooLargeError](err)
		if !isTooLarge || tooLarge.Limit-batchFraming >= maxBytes {
			s.hasDeadLetterTopic.Store(err == nil)
			return err
		}
		maxBytes = tooLarge.Limit - batchFraming
	}
}

// DeadLetters visits the newest dead letters, up to so many, with the oldest first.
func (c *Client) DeadLetters(ctx context.Context, most int64, visit func(DeadLetter) error) error {
	name := c.settings.DeadLetterTopic()
	_, topic, err := c.Describe(ctx, name)
	if topic == nil || err != nil {
		return err
	}
	// Brisk writes only to the first partition.
	start, end, err := c.bounds(ctx, name, 0)
	if err != nil {
		return err
	}
	return c.scan(ctx, name, 0, max(start, end-most), end, func(record *kgo.Record) error {
		if letter, isOurs := deadLetterOf(record); isOurs {
			return visit(letter)
		}
		return nil
	})
}

// Originals visits the message of each dead letter, once, and returns how many are no longer to be had.
func (c *Client) Originals(ctx context.Context, letters []DeadLetter, visit func(*Message) error) (gone int, _ error) {
	type place struct {
		topic     string
		partition int32
	}
	var places []place
	// wanted has the timestamp of the newest letter's message at each offset.
	wanted := map[place]map[int64]int64{}
	for _, letter := range letters {
		at := place{letter.Topic, letter.Partition}
		if wanted[at] == nil {
			places = append(places, at)
			wanted[at] = map[int64]int64{}
		}
		wanted[at][letter.Offset] = letter.SentMs
	}
	for _, at := range places {
		offsets := slices.Sorted(maps.Keys(wanted[at]))
		gone += len(offsets)
		start, end, err := c.bounds(ctx, at.topic, at.partition)
		if err != nil {
			return 0, err
		}
		from := max(start, offsets[0])
		to := min(end, offsets[len(offsets)-1]+1)
		err = c.scan(ctx, at.topic, at.partition, from, to, func(record *kgo.Record) error {
			sentMs, isWanted := wanted[at][record.Offset]
			if !isWanted || sentMs != 0 && sentMs != record.Timestamp.UnixMilli() {
				return nil
			}
			gone--
			return visit(record)
		})
		if err != nil {
			return 0, err
		}
	}
	return gone, nil
}
