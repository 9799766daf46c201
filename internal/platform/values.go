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

// decode's errors name a field, and never quote a value, which may be a buyer's.
func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if wrong, is := errors.AsType[*json.SemanticError](err); is && wrong.JSONPointer != "" {
		return fmt.Errorf("%.100s has a value of the wrong kind", wrong.JSONPointer)
	} else if err != nil {
		return errors.New("it is not the JSON that the shop writes; set the format to JSON")
	}
	return nil
}

// bare returns a string's or a number's text, or "" for null. Shops write the same field either way.
func bare(value []byte) string {
	if string(value) == "null" {
		return ""
	}
	return strings.Trim(string(value), `"`)
}

// id is a whole number of any size. 0 is none.
type id string

func (i *id) UnmarshalJSON(value []byte) error {
	text := bare(value)
	if *i = id(strings.TrimLeft(text, "0")); text != "" && !decimal.IsDigits(text) || len(text) > 40 {
		return errors.ErrUnsupported
	}
	return nil
}

// nullableID tells an id that is null or 0 from one that is absent.
type nullableID struct {
	id     id
	isNone bool
}

func (n *nullableID) UnmarshalJSON(value []byte) error {
	err := n.id.UnmarshalJSON(value)
	n.isNone = n.id == ""
	return err
}

// globalID is an id that may also be written as gid://shopify/Kind/123.
type globalID id

func (g *globalID) UnmarshalJSON(value []byte) error {
	return (*id)(g).UnmarshalJSON(value[bytes.LastIndexByte(value, '/')+1:])
}

func parseNumber[T ~int64](into *T, value []byte, places int, most T) error {
	if bare(value) == "" {
		return nil
	}
	number, err := decimal.Parse(bare(value), places)
	if *into = T(number); max(*into, -*into) > most {
		return decimal.ErrRange
	}
	return err
}

type money order.Money

func (m *money) UnmarshalJSON(value []byte) error {
	return parseNumber(m, value, order.MoneyPlaces, money(order.MaxAmount))
}

// plus adds money. A sum that is out of range stays so, and never overflows.
func plus(sum order.Money, more money) order.Money {
	return min(max(sum+order.Money(more), -order.MaxAmount-1), order.MaxAmount+1)
}

type units order.Units

func (u *units) UnmarshalJSON(value []byte) error {
	return parseNumber(u, value, order.UnitsPlaces, units(order.MaxUnits))
}

// moment is a time, in UTC unless it has an offset. 0 is none.
type moment order.Time

func (m *moment) UnmarshalJSON(value []byte) error {
	text := bare(value)
	if text == "" {
		return nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse(time.RFC3339, text+"Z")
	}
	*m = moment(order.TimeOf(t))
	return err
}

// reading is raised whenever the same document comes to give other events, so that its new state replaces a stored one.
// It is added as milliseconds, which shops' times do not have.
const reading = 2

// version orders an order's states by their time, which steps by seconds, and then by a step from 0 to 999.
func (m moment) version(step int) int64 { return int64(m+reading)*1000 + int64(min(step, 999)) }

func missing(what string) error { return fmt.Errorf("it has no %s", what) }
