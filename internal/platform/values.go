package platform

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
)

// Decode reads a shop's JSON. Its errors name a field, and never quote a value, which may be a buyer's.
func Decode(text []byte, into any) error {
	err := json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if wrong, is := errors.AsType[*json.SemanticError](err); is && wrong.JSONPointer != "" {
		return fmt.Errorf("%.100s has a value of the wrong kind", wrong.JSONPointer)
	}
	if err != nil {
		return errors.New("it is not the JSON that the shop writes; set the format to JSON")
	}
	return nil
}

// Bare returns a string's or a number's text, or "" for null. Shops write the same field either way.
func Bare(value []byte) string {
	if string(value) == "null" {
		return ""
	}
	return strings.Trim(string(value), `"`)
}

// ID is a whole number of any size. 0 is none.
type ID string

// UnmarshalJSON implements json.Unmarshaler.
func (i *ID) UnmarshalJSON(value []byte) error {
	text := Bare(value)
	*i = ID(strings.TrimLeft(text, "0"))
	if text != "" && !decimal.IsDigits(text) || len(text) > 40 {
		return errors.ErrUnsupported
	}
	return nil
}

// NullableID tells an id that is null or 0 from one that is absent.
type NullableID struct {
	Value  ID
	IsNone bool
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *NullableID) UnmarshalJSON(value []byte) error {
	err := n.Value.UnmarshalJSON(value)
	n.IsNone = n.Value == ""
	return err
}

// GlobalID is an id that may also be written as gid://shopify/Kind/123.
type GlobalID ID

// UnmarshalJSON implements json.Unmarshaler.
func (g *GlobalID) UnmarshalJSON(value []byte) error {
	return (*ID)(g).UnmarshalJSON(value[bytes.LastIndexByte(value, '/')+1:])
}

func parseNumber[T ~int64](into *T, value []byte, places int, most T) error {
	if Bare(value) == "" {
		return nil
	}
	number, err := decimal.Parse(Bare(value), places)
	*into = T(number)
	if max(*into, -*into) > most {
		return decimal.ErrRange
	}
	return err
}

// Money is an amount, written as a number or as text.
type Money order.Money

// UnmarshalJSON implements json.Unmarshaler.
func (m *Money) UnmarshalJSON(value []byte) error {
	return parseNumber(m, value, order.MoneyPlaces, Money(order.MaxAmount))
}

// Plus adds money. A sum that is out of range stays so, and never overflows.
func Plus(sum order.Money, more Money) order.Money {
	return min(max(sum+order.Money(more), -order.MaxAmount-1), order.MaxAmount+1)
}

// Units is a quantity, written as a number or as text.
type Units order.Units

// UnmarshalJSON implements json.Unmarshaler.
func (u *Units) UnmarshalJSON(value []byte) error {
	return parseNumber(u, value, order.UnitsPlaces, Units(order.MaxUnits))
}

// Moment is a time, in UTC unless it has an offset. 0 is none.
type Moment order.Time

// UnmarshalJSON implements json.Unmarshaler.
func (m *Moment) UnmarshalJSON(value []byte) error {
	text := Bare(value)
	if text == "" {
		return nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse(time.RFC3339, text+"Z")
	}
	*m = Moment(order.TimeOf(t))
	return err
}

// reading is raised whenever the same document comes to give other events, so that its new state replaces a stored one.
// It is added as milliseconds, which shops' times do not have.
const reading = 2

// Version orders an order's states by their time, which steps by seconds, and then by a step from 0 to 999.
func (m Moment) Version(step int) int64 { return int64(m+reading)*1000 + int64(min(step, 999)) }

// Missing returns the error for a document that lacks a field.
func Missing(what string) error { return fmt.Errorf("it has no %s", what) }
