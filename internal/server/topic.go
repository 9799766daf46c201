package server

import (
	"context"
	"errors"
	"fmt"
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
	// decoder is made for the first messages.
	decoder *topic.Decoder
}

// FetchSchemas fails while the schema of one of the messages cannot be had, and says which message waits.
func FetchSchemas(ctx context.Context, decoder *topic.Decoder, messages ...*kafka.Message) error {
	// Without a registry no message can wait, so the work of converting each one is saved.
	if decoder.Schemas.Registry == nil {
		return nil
	}
	for _, m := range messages {
		if err := decoder.Prepare(ctx, MessageOf(m)); err != nil {
			return fmt.Errorf("message %s/%d/%d waits for its schema: %w", m.Topic, m.Partition, m.Offset, err)
		}
	}
	return nil
}

// take is a kafka.Source's Take. It stores nothing until it has all the schemas, so that no message overtakes another.
func (t *messageTaker) take(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	if t.decoder == nil {
		decoder, err := topic.NewDecoder(t.settings)
		if err != nil {
			return nil, err
		}
		t.decoder = decoder
	}
	if err := FetchSchemas(ctx, t.decoder, messages...); err != nil {
		return nil, err
	}
	return t.takeInParts(ctx, messages)
}

// takeInParts halves messages that are past a limit together, until it finds those that are past it by themselves.
func (t *messageTaker) takeInParts(ctx context.Context, messages []*kafka.Message) ([]error, error) {
	faults, err := t.takeTogether(ctx, messages)
	if refusal.CodeOf(err) != refusal.OverLimit {
		return faults, err
	}
	if len(messages) == 1 {
		return []error{err}, nil
	}
	front, err := t.takeInParts(ctx, messages[:len(messages)/2])
	if err != nil {
		return nil, err
	}
	back, err := t.takeInParts(ctx, messages[len(messages)/2:])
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
	for i, record := range messages {
		message := MessageOf(record)
		faults[i], err = t.decoder.Decode(ctx, message)
		if faults[i] == nil && err == nil {
			faults[i], err = reader.Read(message)
		}
		if err != nil {
			return faults, err
		}
	}
	_, err = t.ingest.Accept(ctx, intake)
	return faults, err
}
