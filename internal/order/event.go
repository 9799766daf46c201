// Package order is the event model: what a shop can say about its orders.
package order

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Type says what an event means.
type Type uint8

// The types of event.
const (
	// Sale is one order line. Negative units make it a ledger's credit line.
	Sale Type = iota
	// Return takes units, money or both back from an order's sales of a product.
	// Without a product it is money that was given back on the whole order.
	Return
	// Cancel takes back some units, a whole product or a whole order.
	Cancel
	// Flag excludes an order or, where no order is named, a buyer.
	Flag
	// Unflag lifts a Flag.
	Unflag
	// State is an order's content at one version: all of it, or with IsRow one row of an export.
	State
	// Remark has a time and counts nothing, as a return that was declined does. It may give its order traits.
	Remark
)

var typeNames = [...]string{"sale", "return", "cancel", "flag", "unflag", "order", "remark"}

func (t Type) String() string { return typeNames[t] }

// Payment says whether a sale's money has come. Of two copies of a sale, the one with the lower Payment counts.
type Payment uint8

const (
	// Paid is also the payment of a sale that does not say.
	Paid Payment = iota
	// Unpaid is an abandoned checkout, a draft or a failed payment. It counts nothing.
	Unpaid
	// Due is an order that the shop has accepted before its money, as with cash on delivery.
	// It counts, except under paid_only.
	Due
)

var paymentNames = [...]string{"paid", "unpaid", "due"}

func (p Payment) String() string { return paymentNames[p] }

// Event is one fact about an order. An empty string is an absent field.
//
// Readers pass events whose strings point into a buffer that they reuse, so
// whoever keeps a string past the call must clone it.
type Event struct {
	Type Type
	// Cancelled is the status of a State.
	Cancelled bool
	// Continues is set where the event comes of the same row or object as the one before it.
	Continues bool
	// Payment belongs to a Sale or a State.
	Payment Payment
	// IsRow marks a State that is one row of an export. Its one item has a line id, and it is never Cancelled.
	// An order's rows add up where they share a Version and an EventID, and they replace its sales and its rows of lower
	// versions.
	// EventID may hold a digest of the order's rows, so that two exports of one version are not mixed.
	IsRow bool
	// IsNumbered marks a Sale, Return or Cancel whose LineID a reader has made, by counting the order's lines of that
	// product.
	IsNumbered bool
	// IsCumulative marks a Return or Cancel that states all that has come back of a line so far.
	// Of its copies, the largest counts.
	IsCumulative bool
	// IsLegacy marks an event that was stored in batch format 1, whose JSON items were numbered across products.
	// It gives way to the same line if that is sent again.
	IsLegacy bool
	OrderID  string
	EventID  string
	BuyerID  string
	Region   string
	Time     Time
	// Item is the line that a Sale, Return or partial Cancel is about.
	Item
	// Version and Items belong to a State.
	Version int64
	Items   []Item
	// Traits are the order's, as the function Traits writes them. They belong to a State or a Remark.
	Traits string
	// ImportID names the import that has brought the event. It changes no count.
	ImportID string
}

// Item is a quantity of one product.
type Item struct {
	ProductID string
	LineID    string
	Currency  string
	Units     Units
	// Amount is a sale's total, as paid. In a Return or a Cancel it is the money that was given back, of either sign,
	// and 0 takes back the units' share of what was paid. Without a Currency, that money is in the currency of the sale.
	Amount   Money
	HasUnits bool
}

// IsOrderRefund reports whether the event gives money back on a whole order.
func (e *Event) IsOrderRefund() bool { return e.Type == Return && e.ProductID == "" }

// IsTakeBack reports whether the event is a Return or a Cancel.
func (e *Event) IsTakeBack() bool { return e.Type == Return || e.Type == Cancel }

// Buyer returns a buyer's id, or "" for a shop's word for a guest. All guests would otherwise count as one buyer.
func Buyer(id string) string {
	if len(id) > len("anonymous") {
		return id
	}
	for _, word := range [...]string{"guest", "gast", "0", "0.0", "anonymous", "-", "null", "none"} {
		if strings.EqualFold(id, word) {
			return ""
		}
	}
	return id
}

// FieldError names the field that makes an event invalid.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

// Validate returns a *FieldError unless the event has what its type needs and
// keeps within the limits.
func (e *Event) Validate() error {
	if len(e.OrderID)+len(e.EventID)+len(e.BuyerID)+len(e.Region) > MaxIDBytes {
		if err := TooLong("order_id", e.OrderID, "event_id", e.EventID, "buyer_id", e.BuyerID, "region",
			e.Region); err != nil {
			return err
		}
	}
	if e.Time < 0 || e.Time > MaxTime {
		return &FieldError{Field: "ts", Problem: "is outside the years 1970 to 2199"}
	}
	if len(e.Traits) > MaxTraitsBytes {
		return &FieldError{Field: "tags", Problem: "is longer than the limit of 256 KiB"}
	}
	if e.Type == Flag || e.Type == Unflag {
		if e.OrderID == "" && e.BuyerID == "" {
			return &FieldError{Field: "order_id", Problem: "is empty, and so is buyer_id; a flag needs one of them"}
		}
		return nil
	}
	if e.OrderID == "" {
		return &FieldError{Field: "order_id", Problem: "is empty"}
	}
	if e.IsOrderRefund() && e.Units == 0 && (e.Amount != 0 || e.EventID != "") {
		return e.validateLimits()
	}
	switch e.Type {
	case Sale, Return:
		return e.validate(true)
	case Cancel:
		if e.ProductID == "" && e.Units != 0 {
			return &FieldError{
				Field:   "product_id",
				Problem: "is empty, but the cancel has units; name the product, or drop the units to cancel the whole order",
			}
		}
		if e.ProductID != "" {
			return e.validate(false)
		}
	case State:
		return validateItems(e.Items)
	}
	return nil
}

// CheckText is for an event that has not come through a reader of text, which gives only UTF-8.
// Other programs could not read it from the archive.
func (e *Event) CheckText() error {
	isText := utf8.ValidString(e.OrderID) && utf8.ValidString(e.EventID) && utf8.ValidString(e.BuyerID) &&
		utf8.ValidString(e.Region) && utf8.ValidString(e.Traits) && e.isText()
	for i := range e.Items {
		isText = isText && e.Items[i].isText()
	}
	if !isText {
		return errors.New("an id, a region, a tag or a currency is not UTF-8")
	}
	return nil
}

func (item *Item) isText() bool {
	return utf8.ValidString(item.ProductID) && utf8.ValidString(item.LineID) && utf8.ValidString(item.Currency)
}

func validateItems(items []Item) error {
	if len(items) > MaxItems {
		return &FieldError{Field: "items", Problem: fmt.Sprintf("has more than the limit of %d", MaxItems)}
	}
	for i := range items {
		if err := items[i].validate(true); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (item *Item) validate(needsUnits bool) error {
	switch {
	case item.ProductID == "":
		return &FieldError{Field: "product_id", Problem: "is empty"}
	case needsUnits && !item.HasUnits:
		return &FieldError{Field: "units", Problem: "is empty"}
	}
	return item.validateLimits()
}

func (item *Item) validateLimits() error {
	switch {
	case item.Units > MaxUnits || item.Units < -MaxUnits:
		return &FieldError{Field: "units", Problem: "is past the limit of ±1,000,000 a line"}
	case item.Amount > MaxAmount || item.Amount < -MaxAmount:
		return &FieldError{Field: "amount", Problem: "is past the limit of ±1,000,000,000,000 a line"}
	case len(item.ProductID)+len(item.LineID)+len(item.Currency) > MaxIDBytes:
		return TooLong("product_id", item.ProductID, "line_id", item.LineID, "currency", item.Currency)
	}
	return nil
}

// TooLong returns a *FieldError for the first id past the limit. It takes pairs of a field's name and its value.
func TooLong(pairs ...string) error {
	for i := 0; i < len(pairs); i += 2 {
		if size := len(pairs[i+1]); size > MaxIDBytes {
			return &FieldError{Field: pairs[i], Problem: fmt.Sprintf("has %d bytes, past the limit of %d", size, MaxIDBytes)}
		}
	}
	return nil
}
