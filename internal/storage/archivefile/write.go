package archivefile

import (
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
)

// eventRow is an event or one item of an order's state, with what it says of its product, or else only such a
// description. An optional field's zero is stored as null.
type eventRow struct {
	Type      string `parquet:"type,dict"`
	Time      int64  `parquet:"ts,timestamp(millisecond),delta"`
	OrderID   string `parquet:"order_id,optional"`
	ProductID string `parquet:"product_id,optional"`
	LineID    string `parquet:"line_id,optional"`
	EventID   string `parquet:"event_id,optional"`
	BuyerID   string `parquet:"buyer_id,optional"`
	Region    string `parquet:"region,optional,dict"`
	Units     *int64 `parquet:"units,decimal(3:18)"`
	Amount    int64  `parquet:"amount,optional,decimal(4:18)"`
	Currency  string `parquet:"currency,optional,dict"`
	Version   *int64 `parquet:"version"`
	Status    string `parquet:"status,optional,dict"`
	Item      *int64 `parquet:"item"`
	Elsewhere bool   `parquet:"elsewhere,optional"`
	LineKey   string `parquet:"line_key,optional"`
	Name      string `parquet:"name,optional"`
	Category  string `parquet:"category,optional"`
	OnePath   bool   `parquet:"one_path,optional"`
	Continues bool   `parquet:"continues,optional"`
	TieBreak  *int64 `parquet:"tie_break"`
	Accepted  int64  `parquet:"accepted_at,timestamp(millisecond),delta"`
	Position  int64  `parquet:"position,delta"`
	Sequence  int64  `parquet:"sequence,delta"`
	// Version 2 has added these. Format is 1 for a legacy event, and 2 for any other.
	Format        int64  `parquet:"format,delta"`
	Payment       string `parquet:"payment,optional,dict"`
	IsRow         bool   `parquet:"is_row,optional"`
	Numbered      bool   `parquet:"numbered,optional"`
	Cumulative    bool   `parquet:"cumulative,optional"`
	BuyerTieBreak *int64 `parquet:"buyer_tie_break"`
	ImportID      string `parquet:"import_id,optional,dict"`
	// Version 3 has added this.
	Traits string `parquet:"traits,optional,dict"`
}

// The columns, in the order of eventRow's fields.
const (
	typeColumn = iota
	timeColumn
	orderColumn
	productColumn
	lineColumn
	eventColumn
	buyerColumn
	regionColumn
	unitsColumn
	amountColumn
	currencyColumn
	versionColumn
	statusColumn
	itemColumn
	elsewhereColumn
	lineKeyColumn
	nameColumn
	categoryColumn
	onePathColumn
	continuesColumn
	tieBreakColumn
	acceptedColumn
	positionColumn
	sequenceColumn
	formatColumn
	paymentColumn
	isRowColumn
	numberedColumn
	cumulativeColumn
	buyerTieBreakColumn
	importColumn
	traitsColumn
	columnCount
)

// eventSchemaOf returns the columns of a version, each of which has added some to those before.
func eventSchemaOf(version int) *parquet.Schema {
	columns := [...]int{formatColumn, traitsColumn, columnCount}[max(version, 1)-1]
	fields := reflect.VisibleFields(reflect.TypeFor[eventRow]())[:columns]
	return parquet.SchemaOf(reflect.New(reflect.StructOf(fields)).Interface())
}

const legacyFormat, currentFormat = 1, 2

const (
	descriptionType   = "description"
	placed, cancelled = "placed", "cancelled"
	// chunkRows are handed to the library, or taken from it, at a time.
	chunkRows = 512
)

// Origin says how a record came.
type Origin struct {
	// Position is that of its batch in the log, and Sequence its place in the batch.
	Position, Sequence int64
	Accepted           order.Time
}

// Writer writes a file of events.
type Writer struct {
	// OnlyNonExpiring leaves out all but the events that never expire.
	OnlyNonExpiring bool
	// Counts, if not nil, says which of a state's items are counted by the shard whose file this is.
	Counts func(event *order.Event, productID string) bool
	// Rows counts those that were written, and HasNonExpiring is set once such an event is among them.
	Rows           int64
	HasNonExpiring bool

	out       *parquet.GenericWriter[eventRow]
	rows      []eventRow
	numbers   []int64
	text      []byte
	groupRows int
	// said has a batch's descriptions, and firstSaid the place of the first for each product and time.
	said      []description
	firstSaid map[subject]int
}

type description struct {
	order.Description
	isWritten bool
}

type subject struct {
	productID string
	time      order.Time
}

// NewWriter starts a file.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: newWriter[eventRow](out, Events, newestVersion), firstSaid: map[subject]int{}}
}

// keep and number return copies that last until the rows are handed over.
func (w *Writer) keep(text string) string {
	w.text = append(w.text, text...)
	return view(w.text[len(w.text)-len(text):])
}

func (w *Writer) number(value int64) *int64 {
	w.numbers = append(w.numbers, value)
	return &w.numbers[len(w.numbers)-1]
}

func (w *Writer) newRow(origin Origin, kind string, at order.Time) *eventRow {
	w.rows = append(w.rows, eventRow{
		Type:     kind,
		Time:     int64(at),
		Accepted: int64(origin.Accepted),
		Position: origin.Position,
		Sequence: origin.Sequence,
		Format:   currentFormat,
	})
	return &w.rows[len(w.rows)-1]
}

// AddBatch adds an order.Batch, and keeps none of its bytes. A description goes on the row of its sale, where it can.
func (w *Writer) AddBatch(position int64, accepted order.Time, data []byte) error {
	clear(w.firstSaid)
	w.said = w.said[:0]
	err := order.ReadBatch(data, func(*order.Event) error { return nil }, func(said *order.Description) error {
		first, isKnown := w.firstSaid[subject{said.ProductID, said.Time}]
		if w.OnlyNonExpiring || isKnown && w.said[first].Description == *said {
			return nil
		}
		if !isKnown && said.Name+said.Category != "" {
			w.firstSaid[subject{said.ProductID, said.Time}] = len(w.said)
		}
		w.said = append(w.said, description{Description: *said})
		return nil
	})
	if err != nil {
		return err
	}
	origin := Origin{Position: position, Sequence: -1, Accepted: accepted}
	err = order.ReadBatch(data, func(event *order.Event) error {
		isNonExpiring := !count.IsExpired(event, order.MaxTime+1)
		origin.Sequence++
		if w.OnlyNonExpiring && !isNonExpiring {
			return nil
		}
		w.HasNonExpiring = w.HasNonExpiring || isNonExpiring
		return w.add(origin, event)
	}, func(*order.Description) error { return nil })
	for i := 0; i < len(w.said) && err == nil; i++ {
		if said := &w.said[i]; !said.isWritten {
			origin.Sequence++
			row := w.newRow(origin, descriptionType, said.Time)
			row.ProductID, row.ImportID = w.keep(said.ProductID), w.keep(said.ImportID)
			w.describe(row, said)
			err = w.endRecord()
		}
	}
	return err
}

func (w *Writer) add(origin Origin, event *order.Event) error {
	row := w.newRow(origin, event.Type.String(), event.Time)
	row.OrderID, row.EventID, row.BuyerID, row.Region = w.keep(
		event.OrderID), w.keep(event.EventID), w.keep(event.BuyerID), w.keep(event.Region)
	row.Continues = event.Continues
	if event.Type == order.State || event.Type == order.Sale && event.BuyerID != "" {
		row.TieBreak = w.number(count.TieBreak(event))
	}
	w.setDetails(row, event)
	if event.Type != order.State {
		w.setItem(row, &event.Item)
		return w.endRecord()
	}
	row.Version = w.number(event.Version)
	row.Status = placed
	if event.Cancelled {
		row.Status = cancelled
	}
	shared := *row
	for i := range event.Items {
		if i > 0 {
			w.rows = append(w.rows, shared)
		}
		row = &w.rows[len(w.rows)-1]
		w.setItem(row, &event.Items[i])
		row.Item, row.Elsewhere = w.number(int64(i)), w.Counts != nil && !w.Counts(event, event.Items[i].ProductID)
	}
	return w.endRecord()
}

func (w *Writer) setDetails(row *eventRow, event *order.Event) {
	row.IsRow = event.IsRow
	row.Numbered = event.IsNumbered
	row.Cumulative = event.IsCumulative
	row.ImportID = w.keep(event.ImportID)
	row.Traits = w.keep(event.Traits)
	if event.IsLegacy {
		row.Format = legacyFormat
	}
	if event.Payment != order.Paid {
		row.Payment = event.Payment.String()
	}
	if event.IsRow && event.BuyerID != "" {
		row.BuyerTieBreak = w.number(count.BuyerTieBreak(event))
	}
}

func (w *Writer) setItem(row *eventRow, item *order.Item) {
	row.ProductID, row.LineKey = soldAs(w.keep(item.ProductID))
	row.LineID, row.Currency, row.Amount = w.keep(item.LineID), w.keep(item.Currency), int64(item.Amount)
	if item.HasUnits {
		row.Units = w.number(int64(item.Units))
	}
	if first, isKnown := w.firstSaid[subject{row.ProductID, order.Time(row.Time)}]; isKnown &&
		w.said[first].ImportID == row.ImportID {
		w.describe(row, &w.said[first])
	}
}

func (w *Writer) describe(row *eventRow, said *description) {
	row.Name, row.Category, row.OnePath, said.isWritten = w.keep(said.Name), w.keep(said.Category), said.OnePath, true
}

// endRecord ends a row group only between records, so that each group can be read by itself.
func (w *Writer) endRecord() error {
	if len(w.rows) < chunkRows {
		return nil
	}
	if err := w.handOver(); err != nil || w.groupRows < groupRows {
		return err
	}
	w.groupRows = 0
	return w.out.Flush()
}

func (w *Writer) handOver() error {
	_, err := w.out.Write(w.rows)
	w.Rows += int64(len(w.rows))
	w.groupRows += len(w.rows)
	w.rows = w.rows[:0]
	w.numbers = w.numbers[:0]
	w.text = w.text[:0]
	return err
}

// Close ends the file.
func (w *Writer) Close() error {
	if err := w.handOver(); err != nil {
		return err
	}
	return w.out.Close()
}
