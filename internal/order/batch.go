package order

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/brisk/brisk/internal/base/stored"
)

var batchFormat = stored.Format{Kind: "evts", Version: 3}

// Description is the name and category that a sale gives its product.
type Description struct {
	ProductID, Name, Category string
	// OnePath makes a "|" in Category part of a name.
	OnePath bool
	Time    Time
	// ImportID names the import that has brought the description.
	ImportID string
}

// A record starts with a byte of these above its Type.
const (
	typeMask        = 1<<3 - 1
	descriptionType = typeMask
	// markBit is an event's Cancelled, and a description's OnePath.
	markBit     = 1 << 3
	hasUnitsBit = 1 << 4
	// With these the record leaves out what it shares with the event before.
	sameOrderBit = 1 << 5
	sameBuyerBit = 1 << 6
	continuesBit = 1 << 7
	// importHead, from format 2, starts a record that names the import of those after it.
	importHead = descriptionType | hasUnitsBit
)

// From format 2, an event's time is followed by a byte of these above its Payment.
const (
	paymentMask   = 1<<2 - 1
	rowBit        = 1 << 2
	numberedBit   = 1 << 3
	cumulativeBit = 1 << 4
	legacyBit     = 1 << 5
	// hasTraitsBit, from format 3, is set where the order's traits come next.
	hasTraitsBit = 1 << 6
)

// Batch encodes events and descriptions, as the log keeps them. The zero value is empty.
type Batch struct {
	records                  []byte
	time                     Time
	orderID, buyerID, region string
	importID                 string
}

// Reset empties the batch, and keeps its room.
func (b *Batch) Reset() { *b = Batch{records: b.records[:0]} }

// Size returns the number of bytes so far.
func (b *Batch) Size() int { return len(b.records) }

// Bytes returns the batch in its envelope.
func (b *Batch) Bytes() []byte { return stored.Wrap(batchFormat, b.records) }

func bit(is bool, mask byte) byte {
	if is {
		return mask
	}
	return 0
}

func (b *Batch) start(head byte, at Time, importID string) {
	if importID != b.importID {
		b.records = binary.AppendVarint(append(b.records, importHead), 0)
		b.importID = b.text(importID)
	}
	b.records = binary.AppendVarint(append(b.records, head), int64(at-b.time))
	b.time = at
}

// text returns the batch's own copy.
func (b *Batch) text(text string) string {
	b.records = append(binary.AppendUvarint(b.records, uint64(len(text))), text...)
	return view(b.records[len(b.records)-len(text):])
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Add adds a valid event.
func (b *Batch) Add(e *Event) {
	sameOrder := e.OrderID == b.orderID
	sameBuyer := e.BuyerID == b.buyerID && e.Region == b.region
	marks := bit(e.Cancelled, markBit) | bit(e.HasUnits, hasUnitsBit) | bit(e.Continues, continuesBit)
	b.start(byte(e.Type)|marks|bit(sameOrder, sameOrderBit)|bit(sameBuyer, sameBuyerBit), e.Time, e.ImportID)
	details := bit(e.IsRow, rowBit) | bit(e.IsNumbered, numberedBit) | bit(e.IsCumulative, cumulativeBit) |
		bit(e.IsLegacy, legacyBit) | bit(e.Traits != "", hasTraitsBit)
	b.records = append(b.records, byte(e.Payment)|details)
	if e.Traits != "" {
		b.text(e.Traits)
	}
	if !sameOrder {
		b.orderID = b.text(e.OrderID)
	}
	if !sameBuyer {
		b.buyerID = b.text(e.BuyerID)
		b.region = b.text(e.Region)
	}
	b.text(e.EventID)
	if e.Type != State {
		b.item(&e.Item)
		return
	}
	b.records = binary.AppendUvarint(binary.AppendVarint(b.records, e.Version), uint64(len(e.Items)))
	for i := range e.Items {
		b.item(&e.Items[i])
	}
}

func (b *Batch) item(item *Item) {
	b.text(item.ProductID)
	b.text(item.LineID)
	b.text(item.Currency)
	b.records = binary.AppendVarint(binary.AppendVarint(b.records, int64(item.Units)), int64(item.Amount))
}

// Describe adds a description.
func (b *Batch) Describe(d *Description) {
	b.start(descriptionType|bit(d.OnePath, markBit), d.Time, d.ImportID)
	b.text(d.ProductID)
	b.text(d.Name)
	b.text(d.Category)
}

var errMalformed = errors.New("is not a batch of events")

// ReadBatch passes on each record of a batch, and stops at the first error. It
// takes any bytes, and does not validate the events. Their strings point into data.
func ReadBatch(data []byte, event func(*Event) error, describe func(*Description) error) error {
	sections, err := stored.Open(data, batchFormat)
	if err != nil {
		return err
	}
	r := batchReader{rest: sections.Next(), isFormat1: stored.VersionOf(data) == 1}
	var e Event
	var d Description
	for len(r.rest) > 0 && err == nil {
		head := r.rest[0]
		r.rest = r.rest[1:]
		e.Time += Time(r.signed())
		isImport := head == importHead && !r.isFormat1
		isDescription := head&typeMask == descriptionType
		switch {
		case isImport:
			e.ImportID = r.text()
		case isDescription:
			d = Description{
				ProductID: r.text(),
				Name:      r.text(),
				Category:  r.text(),
				OnePath:   head&markBit != 0,
				Time:      e.Time,
				ImportID:  e.ImportID,
			}
		case r.isFormat1:
			r.event(head, &e)
			e.Upgrade()
		default:
			r.details(&e)
			r.event(head, &e)
		}
		switch {
		case r.isMalformed:
			err = errMalformed
		case isImport:
		case isDescription:
			err = describe(&d)
		default:
			err = event(&e)
		}
	}
	return err
}

type batchReader struct {
	rest        []byte
	isMalformed bool
	isFormat1   bool
}

// Upgrade makes an event of one that was stored in format 1, as a batch or in the archive.
func (e *Event) Upgrade() {
	e.IsLegacy = true
	// The amount of such a take-back is that of the whole line that it was read with, and was never counted.
	if e.IsTakeBack() {
		e.Amount, e.Currency = 0, ""
	}
}

func (r *batchReader) details(e *Event) {
	if len(r.rest) == 0 || Payment(r.rest[0]&paymentMask) > Due {
		r.isMalformed = true
		return
	}
	details := r.rest[0]
	r.rest = r.rest[1:]
	e.Payment = Payment(details & paymentMask)
	e.IsRow = details&rowBit != 0
	e.IsNumbered = details&numberedBit != 0
	e.IsCumulative = details&cumulativeBit != 0
	e.IsLegacy = details&legacyBit != 0
	e.Traits = ""
	if details&hasTraitsBit != 0 {
		e.Traits = r.text()
	}
}

func (r *batchReader) event(head byte, e *Event) {
	e.Type = Type(head & typeMask)
	e.Cancelled = head&markBit != 0
	e.Continues = head&continuesBit != 0
	e.Version = 0
	e.Items = e.Items[:0]
	if head&sameOrderBit == 0 {
		e.OrderID = r.text()
	}
	if head&sameBuyerBit == 0 {
		e.BuyerID = r.text()
		e.Region = r.text()
	}
	e.EventID = r.text()
	if e.Type != State {
		e.Item = r.item(head&hasUnitsBit != 0)
		return
	}
	e.Item = Item{}
	e.Version = r.signed()
	count := r.unsigned()
	for r.isMalformed = r.isMalformed || count > MaxItems; count > 0 && !r.isMalformed; count-- {
		e.Items = append(e.Items, r.item(true))
	}
}

func (r *batchReader) item(hasUnits bool) Item {
	return Item{
		ProductID: r.text(),
		LineID:    r.text(),
		Currency:  r.text(),
		Units:     Units(r.signed()),
		Amount:    Money(r.signed()),
		HasUnits:  hasUnits,
	}
}

func (r *batchReader) unsigned() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.isMalformed = true
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *batchReader) signed() int64 {
	value := r.unsigned()
	return int64(value>>1) ^ -int64(value&1)
}

func (r *batchReader) text() string {
	size := r.unsigned()
	if size > uint64(len(r.rest)) {
		r.isMalformed = true
		return ""
	}
	text := view(r.rest[:size])
	r.rest = r.rest[size:]
	return text
}

var errOnlyDescriptions = errors.New("holds an event among its descriptions")

// ReadDescriptions is ReadBatch for a batch that has no events.
func ReadDescriptions(data []byte, visit func(*Description)) error {
	onEvent := func(*Event) error { return errOnlyDescriptions }
	return ReadBatch(data, onEvent, func(description *Description) error {
		visit(description)
		return nil
	})
}
