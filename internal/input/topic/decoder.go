package topic

import (
	"context"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/typed"
)

// Decoder turns the Avro and Protobuf among a topic's messages into JSON.
type Decoder struct{ Schemas *typed.Decoder }

// NewDecoder sends no request.
func NewDecoder(settings *config.Kafka) (*Decoder, error) {
	isType := func(name string) bool { return takesNameAsType(name, settings.Types) }
	schemas, err := typed.NewDecoder(settings, isType)
	return &Decoder{schemas}, err
}

// Prepare fails while a message's schema cannot be had.
func (d *Decoder) Prepare(ctx context.Context, m *Message) error {
	return d.Schemas.Prepare(ctx, m.Value, []byte(m.Headers[typed.IDHeader]))
}

// Decode readies a message for a Reader, and returns why it is bad. After an error it is to be tried again.
func (d *Decoder) Decode(ctx context.Context, m *Message) (fault, err error) {
	m.decoded, fault, err = d.Schemas.Decode(ctx, m.Value, []byte(m.Headers[typed.IDHeader]))
	return fault, err
}
