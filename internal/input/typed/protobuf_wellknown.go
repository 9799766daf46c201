package typed

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// part returns a message's field, or the zero value if a schema has declared the type in another way.
func part[T any](m protoreflect.Message, name protoreflect.Name) (value T) {
	if field := m.Descriptor().Fields().ByName(name); field != nil {
		value, _ = m.Get(field).Interface().(T)
	}
	return value
}

// wellKnown writes a message that stands for one value, such as a time or an amount.
func (w protoWriter) wellKnown(m protoreflect.Message) (isWritten bool, _ error) {
	descriptor := m.Descriptor()
	number := func(name protoreflect.Name) int { return int(part[int32](m, name)) }
	switch name := descriptor.FullName(); {
	case name == "google.protobuf.Timestamp":
		w.time(time.Unix(part[int64](m, "seconds"), int64(number("nanos"))), utcLayout)
	case name == "google.type.Date" && number("year") == 0:
		w.raw("null")
	case name == "google.type.Date":
		w.text(fmt.Sprintf("%04d-%02d-%02d", number("year"), number("month"), number("day")))
	case name == "google.type.TimeOfDay":
		w.time(time.Date(0, 1, 1, number("hours"), number("minutes"), number("seconds"), number("nanos"), time.UTC),
			clockLayout)
	case name == "google.type.Money":
		w.money(part[int64](m, "units"), int64(number("nanos")), part[string](m, "currency_code"))
	case name == "google.type.Decimal":
		w.text(unambiguous(part[string](m, "value")))
	case name == "confluent.type.Decimal", descriptor.Name() == variableScaleDecimal:
		return true, w.decimal(part[[]byte](m, "value"), int64(number("scale")))
	case descriptor.ParentFile().Path() == "google/protobuf/struct.proto":
		text, err := protojson.Marshal(m.Interface())
		if err != nil {
			return true, errMalformed
		}
		w.JSON = append(w.JSON, text...)
	default:
		return false, nil
	}
	return true, nil
}

// money writes an amount with its currency, as in "19.8 EUR".
func (w protoWriter) money(units, nanos int64, currency string) {
	total := new(big.Int).Mul(big.NewInt(units), big.NewInt(1e9))
	total.Add(total, big.NewInt(nanos))
	w.text(strings.TrimSpace(unambiguous(scaled(total, 9)) + " " + currency))
}

// unambiguous adds a zero to a number such as 1.234, whose point could be taken for a thousands separator in text.
func unambiguous(number string) string {
	if _, fraction, _ := strings.Cut(number, "."); len(fraction) == 3 && strings.Trim(fraction, "0123456789") == "" {
		return number + "0"
	}
	return number
}
