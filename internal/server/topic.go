package server

import (
	"context"
	"errors"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/topic"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/storage/kafka"
)

// MessageOf returns a Kafka record as the readers take it.
func MessageOf(record *kafka.Message) *topic.Message {
	m := &topic.Message{Value: record.Value}
	if len(record.Headers) > 0 {
		m.Headers = make(map[string]string, len(record.Headers))
	}
	for _, header := range record.Headers {
		m.Headers[strings.ToLower(header.Key)] = string(header.Value)
	}
	return m
}

// messageTaker stores the events in the messages of the shop's topic.
type messageTaker struct {
	settings *config.Kafka
	ingest   *ingest.Service
	hooks    *hooks.Receiver
}

// take is a kafka.Source's Take. Where messages are past a limit together, it halves them until it finds those that are
// past it by themselves.
func (t *messageTaker) take(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	faults, err := t.takeTogether(ctx, messages)
	if refusal.CodeOf(err) != refusal.OverLimit {
		return faults, err
	}
	if len(messages) == 1 {
		return []error{err}, nil
	}
	front, err := t.take(ctx, messages[:len(messages)/2])
	if err != nil {
		return nil, err
	}
	back, err := t.take(ctx, messages[len(messages)/2:])
	return append(front, back...), err
}

func (t *messageTaker) takeTogether(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	intake, err := t.ingest.NewIntake()
	if err != nil {
		return nil, err
	}
	reader := topic.NewReader(t.settings.Map, t.settings.Types, intake.Latest, intake)
	if t.ingest.NeedsTraits() {
		reader.ReadTraits()
	}
	reader.CheckShop = func(address string) (fault, err error) {
		err = t.hooks.CheckShop(ctx, platform.WooCommerce, address)
		if errors.As(err, new(*hooks.OtherShopError)) {
			return err, nil
		}
		return nil, err
	}
	faults := make([]error, len(messages))
	for i, message := range messages {
		faults[i], err = reader.Read(MessageOf(message))
		if err != nil {
			return faults, err
		}
	}
	_, err = t.ingest.Accept(ctx, intake)
	return faults, err
}
