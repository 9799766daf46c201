package kafka

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/storage"
)

const (
	// usualMessageBytes is what Kafka takes by default, and is assumed where the brokers do not say.
	usualMessageBytes = 1_000_000
	// batchFraming is more than a batch adds to the size of its one record.
	batchFraming = 256
)

// producer writes to one topic, within whatever limit the brokers put on its messages.
//
// That limit applies to a whole batch of records, and a Kafka client fixes the size of its batches when it is made.
// So the producer asks for the limit first, and replaces its client when the limit turns out to be another.
type producer struct {
	client  *Client
	topic   string
	current atomic.Pointer[sender]
}

// sender is a Kafka client whose batches have at most limit bytes.
type sender struct {
	*kgo.Client
	limit int
	// declared is the topic's limit as the brokers have given it. It is above limit if they have refused less.
	declared int
}

// produce returns once all the records are durable, or after a while. It sets their offsets.
// If one is past the topic's limit, the error is a *storage.TooLargeError.
func (p *producer) produce(ctx context.Context, records []*kgo.Record) error {
	largest := 0
	for _, record := range records {
		largest = max(largest, sizeOf(record)+batchFraming)
	}
	s := p.current.Load()
	wasRefused := false
	for {
		// A limit that seems too low may have been raised since.
		if s == nil || wasRefused || largest > s.limit {
			var err error
			s, err = p.refit(ctx, s, wasRefused)
			if err != nil {
				return err
			}
		}
		if largest > s.limit {
			return &storage.TooLargeError{Limit: s.limit}
		}
		err := s.send(ctx, records)
		wasRefused = errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
		if !wasRefused {
			return err
		}
	}
}

// refit returns a sender for the topic's present limit. old is nil at first.
func (p *producer) refit(ctx context.Context, old *sender, wasRefused bool) (*sender, error) {
	declared, err := p.declaredLimit(ctx)
	if err != nil {
		return nil, err
	}
	limit := declared
	if old != nil && old.declared == declared {
		if !wasRefused {
			return old, nil
		}
		limit = old.limit / 2
	}
	if limit < leastMessageBytes/2 {
		return nil, explain(kerr.MessageTooLarge)
	}
	client, err := p.client.connect(
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(int32(limit)), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedBytes(256<<20))
	if err != nil {
		return nil, err
	}
	if !p.current.CompareAndSwap(old, &sender{Client: client, limit: limit, declared: declared}) {
		client.Close() // another caller was first
	} else if old != nil {
		time.AfterFunc(2*callTimeout, old.Close) // other callers may still be sending with it
	}
	return p.current.Load(), nil
}

func (p *producer) declaredLimit(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	config, err := p.client.configOf(ctx, p.topic)
	if err != nil && !errors.As(err, new(*kadm.AuthError)) {
		return 0, explain(err)
	}
	declared, _ := strconv.Atoi(config[maxMessageSetting]) // 0 where the user may not ask
	return min(cmp.Or(declared, usualMessageBytes), WantedMessageBytes), nil
}

func (p *producer) close() {
	if s := p.current.Load(); s != nil {
		s.Close()
	}
}

// send gives up after a while. The client would wait without end for a record that may be durable.
func (s *sender) send(ctx context.Context, records []*kgo.Record) error {
	// The client keeps the records of an attempt that has timed out, so it gets copies.
	copies := make([]*kgo.Record, len(records))
	for i, record := range records {
		copies[i] = new(*record)
	}
	// A record whose context ends fails those behind it, so one caller's leaving must not end it.
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callTimeout)
	outcome := make(chan error, 1)
	go func() {
		defer cancel()
		outcome <- s.ProduceSync(sending, copies...).FirstErr()
	}()
	select {
	case err := <-outcome:
		for i, record := range records {
			record.Offset = copies[i].Offset
		}
		return explain(err)
	case <-time.NewTimer(2 * callTimeout).C:
		return explain(context.DeadlineExceeded)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sizeOf(record *kgo.Record) int {
	const framing = 16
	size := framing + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += framing + len(header.Key) + len(header.Value)
	}
	return size
}
