package topic

import (
	"context"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/typed"
)

// Decoder turns the Avro and Protobuf among a topic's messages into JSON.
type Decoder struct{ Schemas *typed.Decoder }

// isNoSale matches the name of a record that must not pass for a sale merely because it has no field for its type.
var isNoSale = regexp.MustCompile(
	`(?i)cancel|refund|return|void|fail|reject|declin|delet|remov|abandon|expir|chargeback|disput`)

// NewDecoder sends no request.
func NewDecoder(settings *config.Kafka) (*Decoder, error) {
	isType := func(name string) bool {
		for own := range settings.Types {
			if strings.EqualFold(own, name) {
				return true
			}
		}
		// Order is the usual name of any record about one, and seldom means Brisk's event with a version.
		return !strings.EqualFold(name, "order") && orderfile.CheckType(name) == nil || isNoSale.MatchString(name)
	}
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
