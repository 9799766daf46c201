package archivefile

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/order"
)

// Visitor takes a file's records, whose strings are good only during the call. The events are not validated.
type Visitor struct {
	Event    func(Origin, *order.Event) error
	Describe func(Origin, *order.Description) error
}

// Groups returns the number of parts of a file of Events, which can be read side by side.
func (f *File) Groups() int { return len(f.file.RowGroups()) }

// Read visits the events of one part in the order in which they were accepted, and the descriptions within their
// batches.
func (f *File) Read(group int, visit Visitor) error {
	r := &reader{visit: visit}
	defer r.close()
	for left := r.open(f.file.RowGroups()[group]); left > 0; left -= chunkRows {
		rows := int(min(left, chunkRows))
		if err := r.fill(rows); err != nil {
			return err
		}
		for r.row = 0; r.row < rows; r.row++ {
			if err := r.takeRow(); err != nil {
				return err
			}
		}
	}
	return r.endState()
}

// reader goes through the columns side by side, since the library's rows cost several times as much.
type reader struct {
	visit   Visitor
	columns [columnCount]column
	row     int
	// event is a State that may have further items, if isOpen.
	event  order.Event
	said   order.Description
	origin Origin
	isOpen bool
}

type column struct {
	pages parquet.Pages
	// held are the pages that values point into. The last has the next values.
	held   []parquet.Page
	next   parquet.ValueReader
	values [chunkRows]parquet.Value
}

func (r *reader) open(group parquet.RowGroup) (rows int64) {
	for i, chunk := range group.ColumnChunks() {
		// A column of nulls is that already.
		if stats, has := chunk.(*parquet.FileColumnChunk); !has || stats.NullCount() < group.NumRows() {
			r.columns[i].pages = chunk.Pages()
		}
	}
	return group.NumRows()
}

func (r *reader) close() {
	for i := range r.columns {
		if c := &r.columns[i]; c.pages != nil {
			c.release(0)
			_ = c.pages.Close() // only read
		}
	}
}

func (c *column) release(keep int) {
	for ; len(c.held) > keep; c.held = c.held[1:] {
		parquet.Release(c.held[0])
	}
}

func (r *reader) fill(rows int) (err error) {
	defer refuseDamage(&err)
	for i := range r.columns {
		if err := r.columns[i].fill(rows); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func (c *column) fill(rows int) error {
	c.release(1)
	for filled := 0; filled < rows && c.pages != nil; {
		if c.next == nil {
			page, err := c.pages.ReadPage()
			if err != nil {
				return err
			}
			c.held, c.next = append(c.held, page), page.Values()
		}
		n, err := c.next.ReadValues(c.values[filled:rows])
		filled += n
		if errors.Is(err, io.EOF) {
			c.next = nil
		} else if err != nil || n == 0 {
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
	return nil
}

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (r *reader) value(column int) *parquet.Value { return &r.columns[column].values[r.row] }
func (r *reader) has(column int) bool             { return !r.value(column).IsNull() }
func (r *reader) number(column int) int64         { return r.value(column).Int64() }

func (r *reader) text(column int) string {
	if !r.has(column) {
		return ""
	}
	return view(r.value(column).ByteArray())
}

func (r *reader) item() order.Item {
	return order.Item{
		ProductID: cmp.Or(r.text(lineKeyColumn),
			r.text(productColumn)),
		LineID:   r.text(lineColumn),
		Currency: r.text(currencyColumn),
		Units:    order.Units(r.number(unitsColumn)),
		Amount:   order.Money(r.number(amountColumn)),
		HasUnits: r.has(unitsColumn),
	}
}

func (r *reader) takeRow() error {
	if r.number(itemColumn) == 0 {
		if err := r.endState(); err != nil {
			return err
		}
	}
	r.origin = Origin{r.number(positionColumn), r.number(sequenceColumn), order.Time(r.number(acceptedColumn))}
	kind := r.text(typeColumn)
	at := order.Time(r.number(timeColumn))
	if kind == descriptionType || r.has(nameColumn) || r.has(categoryColumn) {
		r.said = order.Description{
			ProductID: r.text(productColumn),
			Name:      r.text(nameColumn),
			Category:  r.text(categoryColumn),
			OnePath:   r.value(onePathColumn).Boolean(),
			Time:      at,
		}
		r.said.ImportID = r.text(importColumn)
		if err := r.visit.Describe(r.origin, &r.said); err != nil || kind == descriptionType {
			return err
		}
	}
	if r.isOpen {
		return r.addItem()
	}
	e := &r.event
	*e = order.Event{
		Continues: r.value(continuesColumn).Boolean(),
		Time:      at,
		Items:     e.Items[:0],
		OrderID:   r.text(orderColumn),
		EventID:   r.text(eventColumn),
		BuyerID:   r.text(buyerColumn),
		Region:    r.text(regionColumn),
		ImportID:  r.text(importColumn),
		Traits:    r.text(traitsColumn),
	}
	for e.Type.String() != kind {
		e.Type++
		if e.Type > order.Remark {
			return damaged("a row has no known type")
		}
	}
	if e.Type != order.State {
		e.Item = r.item()
	}
	if err := r.setDetails(e); err != nil {
		return err
	}
	if e.Type != order.State {
		return r.visit.Event(r.origin, e)
	}
	// Its items may go on past these pages.
	e.OrderID, e.EventID, e.BuyerID, e.Region = strings.Clone(
		e.OrderID), strings.Clone(e.EventID), strings.Clone(e.BuyerID), strings.Clone(e.Region)
	e.ImportID = strings.Clone(e.ImportID)
	e.Traits = strings.Clone(e.Traits)
	e.Version, e.Cancelled, r.isOpen = r.number(versionColumn), r.text(statusColumn) == cancelled, true
	if !r.has(itemColumn) {
		return nil
	}
	return r.addItem()
}

// setDetails reads the columns that version 1 lacks. They are null there.
func (r *reader) setDetails(e *order.Event) error {
	e.IsRow, e.IsNumbered = r.value(isRowColumn).Boolean(), r.value(numberedColumn).Boolean()
	e.IsCumulative, e.IsLegacy = r.value(cumulativeColumn).Boolean(), r.number(formatColumn) == legacyFormat
	if !r.has(formatColumn) {
		e.Upgrade()
	}
	switch r.text(paymentColumn) {
	case "":
	case order.Unpaid.String():
		e.Payment = order.Unpaid
	case order.Due.String():
		e.Payment = order.Due
	default:
		return damaged("a row has no known payment")
	}
	return nil
}

func (r *reader) addItem() error {
	if r.number(itemColumn) != int64(len(r.event.Items)) || len(r.event.Items) == order.MaxItems {
		return damaged("an order's items are not in a row")
	}
	item := r.item()
	item.ProductID, item.LineID, item.Currency = strings.Clone(
		item.ProductID), strings.Clone(item.LineID), strings.Clone(item.Currency)
	r.event.Items = append(r.event.Items, item)
	return nil
}

func (r *reader) endState() error {
	if !r.isOpen {
		return nil
	}
	r.isOpen = false
	return r.visit.Event(r.origin, &r.event)
}
