// Package topic turns the messages of a shop's own topic into events.
package topic

import (
	"errors"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/order"
)

// Sink takes events and what they say of products, and keeps none of their strings. A *ingest.Intake is one.
type Sink interface {
	Add(*order.Event) error
	Describe(*order.Description) error
}

// Reader reads messages, on one goroutine.
type Reader struct {
	*orderfile.Messages
	// CheckShop, if not nil, is asked about each message that names its WooCommerce shop. It answers as Read does.
	CheckShop func(address string) (fault, err error)
	// ShowsValues lets a fault quote the message. That is for a terminal, since any value may be a buyer's.
	ShowsValues bool

	fields map[string]string
	// meanings remembers the answers of fieldOf.
	meanings map[string]string
	sink     Sink
	// A message's events wait here, so that the sink gets all of them or none.
	events       []order.Event
	descriptions []order.Description
}

// NewReader takes kafka.map and kafka.types, and the latest time that an event may have.
func NewReader(fields, types map[string]string, latest order.Time, sink Sink) *Reader {
	r := &Reader{fields: fields, meanings: map[string]string{}, sink: sink}
	r.Messages = orderfile.NewMessages(orderfile.Options{
		Options:  input.Options{Map: fields},
		Types:    types,
		KeepsAll: true,
		Latest:   latest,
	}, orderfile.Sink{
		Event:   func(event *order.Event) error { r.events = append(r.events, *event); return nil },
		Product: func(row *catalog.Row) error { r.descriptions = append(r.descriptions, *row.Description()); return nil },
	})
	return r
}

// Read returns why a message is bad, or else the sink's error.
func (r *Reader) Read(m *Message) (fault, err error) {
	fault = r.parseWithZeros(m)
	if bad, is := errors.AsType[*input.Error](fault); is {
		return r.describe(bad), nil
	}
	if fault != nil {
		return fault, nil
	}
	if r.CheckShop != nil && r.Shop() != "" {
		if fault, err := r.CheckShop(r.Shop()); fault != nil || err != nil {
			return fault, err
		}
	}
	for i := 0; i < len(r.events) && err == nil; i++ {
		err = r.sink.Add(&r.events[i])
	}
	for i := 0; i < len(r.descriptions) && err == nil; i++ {
		err = r.sink.Describe(&r.descriptions[i])
	}
	return nil, err
}

// parse replaces the waiting events with a message's.
func (r *Reader) parse(m *Message) error {
	r.events = r.events[:0]
	r.descriptions = r.descriptions[:0]
	objects, fault := Unwrap(m)
	if fault != nil {
		return fault
	}
	return r.Messages.Read(objects...)
}
