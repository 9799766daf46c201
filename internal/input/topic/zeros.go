package topic

import (
	"errors"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/order"
)

// Protobuf writes nothing for a plain number that is 0, so it may as well be one that was never set. Such a number
// counts as not set, since a buyer 0 is nobody, and a cancel of 0 units is one of the whole line. The exceptions are a
// version, units that an event cannot do without, and an amount beside a price.

var errZeroAmount = errors.New("amount is 0 or not set, which Protobuf does not tell apart, and the unit price " +
	`is not 0; declare it optional, or name it in kafka.map to take 0 for free, or map amount to "" to go by the price`)

// parseWithZeros is parse for a message that may have such numbers.
func (r *Reader) parseWithZeros(m *Message) error {
	if m.decoded == nil || len(m.decoded.Zeros) == 0 {
		return r.parse(m)
	}
	m, _ = r.withZeros(m, "version")
	fault := r.parse(m)
	if bad, is := errors.AsType[*input.Error](fault); is && bad.Column == "units" {
		m, _ = r.withZeros(m, "units")
		if other := r.parse(m); other != nil || !slices.ContainsFunc(r.events, returnsNothing) {
			fault = other
		}
	}
	free, hasZeroAmount := r.withZeros(m, "amount")
	if fault != nil || !hasZeroAmount {
		return fault
	}
	byPrice := moneyIn(r.events)
	if r.parse(free) != nil || slices.Equal(moneyIn(r.events), byPrice) {
		return r.parse(m)
	}
	if r.fields["amount"] == "" {
		return errZeroAmount
	}
	return nil
}

func returnsNothing(event order.Event) bool {
	return event.Type == order.Return && event.Units == 0 && event.Amount == 0
}

func moneyIn(events []order.Event) (amounts []order.Money) {
	for i := range events {
		amounts = append(amounts, events[i].Amount)
		for _, item := range events[i].Items {
			amounts = append(amounts, item.Amount)
		}
	}
	return amounts
}

// withZeros returns the message with 0 in each such number that may mean a field, and whether there is one.
func (r *Reader) withZeros(m *Message, field string) (_ *Message, isChanged bool) {
	document := *m.decoded
	for _, zero := range document.Zeros {
		if r.fieldOf(zero.Name) != field {
			continue
		}
		if !isChanged {
			document.JSON = slices.Clone(document.JSON)
			isChanged = true
		}
		copy(document.JSON[zero.Offset:], "   0") // as long as null
	}
	return &Message{Value: m.Value, Headers: m.Headers, decoded: &document}, isChanged
}

// fieldOf returns the field of Brisk's that a name may mean, or "".
func (r *Reader) fieldOf(name string) string {
	field, isKnown := r.meanings[name]
	if isKnown {
		return field
	}
	if match, isFound := orderfile.Fields.Match(name); isFound {
		field = orderfile.Fields.Fields[match.Field].Name
	}
	for mapped, path := range r.fields {
		if cell.Key(path[strings.LastIndexByte(path, '.')+1:]) == cell.Key(name) {
			field = mapped
		}
	}
	r.meanings[name] = field
	return field
}
