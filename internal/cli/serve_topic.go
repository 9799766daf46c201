package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/shops"
	"github.com/brisk/brisk/internal/store/kafka"
	"github.com/brisk/brisk/internal/topic"
)

// readTopic takes events from the shop's own topic, if there is one.
func (s *server) readTopic(ctx context.Context) {
	var first time.Time
	askStart := func(ctx context.Context) error {
		agreed, err := s.agree(ctx, agreedStart+" of "+s.settings.Cluster.Kafka.Topic, s.startedAt.Format(time.RFC3339Nano))
		if err == nil {
			first, err = time.Parse(time.RFC3339Nano, agreed)
		}
		return err
	}
	if s.source == nil || !s.untilReached(ctx, askStart) {
		return
	}
	// Kafka keeps a group's commits for days, and a new deployment's other servers may not have made theirs yet.
	s.source.HasReadBefore = s.startedAt.Sub(first) > 24*time.Hour
	if err := s.source.Run(ctx, first); err != nil {
		s.fail(err)
	}
}

func messageOf(record *kafka.Message) *topic.Message {
	m := &topic.Message{Value: record.Value}
	if len(record.Headers) > 0 {
		m.Headers = make(map[string]string, len(record.Headers))
	}
	for _, header := range record.Headers {
		m.Headers[strings.ToLower(header.Key)] = string(header.Value)
	}
	return m
}

// takeMessages is a kafka.Source's Take. Where messages are past a limit together, it halves them until it finds those that are by themselves.
func (s *server) takeMessages(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	intake, err := s.service.NewIntake()
	if err != nil {
		return nil, err
	}
	k, faults := &s.settings.Cluster.Kafka, make([]error, len(messages))
	reader := topic.NewReader(k.Map, k.Types, intake.Latest, intake)
	reader.CheckShop = func(address string) (fault, err error) {
		err = s.hooks.CheckShop(ctx, shops.WooCommerce, address)
		if errors.As(err, new(*hooks.OtherShopError)) {
			return err, nil
		}
		return nil, err
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		faults[i], err = reader.Read(messageOf(messages[i]))
	}
	if err == nil {
		_, err = s.service.Accept(ctx, intake)
	}
	if refused, is := errors.AsType[*ranking.Refusal](err); !is || refused.Code != ranking.OverLimit {
		return faults, err
	} else if len(messages) == 1 {
		return []error{err}, nil
	}
	front, err := s.takeMessages(ctx, messages[:len(messages)/2])
	if err != nil {
		return nil, err
	}
	back, err := s.takeMessages(ctx, messages[len(messages)/2:])
	return append(front, back...), err
}
