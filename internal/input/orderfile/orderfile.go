// Package orderfile turns order files, whether tables or JSON, into events.
package orderfile

import (
	"errors"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// Sink takes what one goroutine reads. It must clone any string that it keeps.
type Sink struct {
	// Event takes each valid event.
	Event func(*order.Event) error
	// Product takes the name and category that a sale gives its product.
	Product func(*catalog.Row) error
}

// Options is how to read order files.
type Options struct {
	input.Options
	// What the ranking needs. A table's amounts, regions and categories are read only if
	// needed, so that a fault in a column that does not matter cannot stop it.
	NeedsAmounts, NeedsRegions, NeedsCategories, NeedsBuyers bool
	// NeedsTraits reads orders' channels, tags and renewals. KeepsAll does that only for a platform's export.
	NeedsTraits bool
	// NeedsChannels and NeedsTags refuse a table without that column.
	NeedsChannels, NeedsTags bool
	// KeepsAll reads each of those that the file has, for events that outlive the rules of today.
	// A table's doubtful amounts are then left out, unless NeedsAmounts is set too.
	KeepsAll bool
	// SkipsLineCheck saves the time that it takes to refuse two different lines of one identity.
	// The caller then has to find such conflicts, as counting does.
	SkipsLineCheck bool
	// Where leaves out the rows of a table that fail any of its conditions.
	Where []Condition
	// Latest, if not 0, is the latest time that an event may have.
	Latest order.Time
	// Types says what the types of JSON events mean that are a shop's own.
	Types map[string]string
	// Shop, if not nil, refuses the JSON of a second WooCommerce shop.
	Shop *platform.OneShop
}

// Remarks on order files.
var (
	Cancelled    = &input.Remark{Text: "row with a cancelled, refunded, returned or voided status, taken back"}
	NotPaid      = &input.Remark{Text: "row of an order that is not paid, which counts once it is"}
	PartlyRefund = &input.Remark{
		Text:    "partly refunded row, counted whole because it does not say how much",
		Warning: true,
	}
	UnknownStatus = &input.Remark{Text: "row with an unknown status, counted as sold", Warning: true}
	NameAsID      = &input.Remark{Text: "row without a product id, ranked under the product's name", Warning: true}
	DecimalID     = &input.Remark{
		Text:    "product id that ends in .0; ids are compared as they are written, so 12.0 is not 12",
		Warning: true,
	}
	NoAmount     = &input.Remark{Text: "sale without an amount, which adds no revenue", Warning: true}
	AmountRefund = &input.Remark{Text: "refund of an amount without items, which lowers revenue and leaves units"}
	NoItems      = &input.Remark{Text: "order without items, which counts nothing", Warning: true}
	NotReturned  = &input.Remark{Text: "return or refund that is marked as not made, passed over"}
	WholeOrder   = &input.Remark{Text: "row that takes back a whole order"}
	LineCancel   = &input.Remark{
		Text:    "cancel with a line id but no product, which cancels the whole order",
		Warning: true,
	}
	PositiveCredit = &input.Remark{
		Text:    "line with negative units and a positive amount, which adds to revenue; give the amount a minus",
		Warning: true,
	}
	DoubtfulTotals = &input.Remark{Text: "row that seems to be a sum of others, passed over", Warning: true}

	NoBuyers = &input.Remark{
		Text:    "there is no buyer column, so each order is its own buyer; name one with %v",
		Args:    []any{input.NameColumn("buyer_id")},
		Warning: true,
		OnFile:  true,
	}
	DoubtfulAmount = &input.Remark{
		Text:    "the amount's column is taken for each line's total, not the order's; name the right one with %v",
		Args:    []any{input.NameColumn("amount")},
		Warning: true,
		OnFile:  true,
	}
	DoubtfulName = &input.Remark{
		Text:    "products are told apart by the column called Name or Title; name the right one with %v or %v",
		Args:    []any{input.NameColumn("name"), input.NameColumn("product_id")},
		Warning: true,
		OnFile:  true,
	}
)

// Read passes a file's events to the sinks, from a goroutine for each.
func Read(file *source.File, options Options, sinks []Sink) (*input.Report, error) {
	needsTable := len(options.Where) > 0 || options.Join != nil
	switch {
	case file.Format == source.JSON && needsTable:
		return nil, input.InFile(file.Name, errors.New("is JSON, and --where and --orders go by the columns of a table"))
	case file.Format == source.JSON:
		return readJSON(file, &options, sinks)
	case file.Format == source.Parquet:
		return readParquet(file, &options, sinks)
	}
	return readTable(file, ordersSchema, &options, sinks)
}

// ReadReturns is Read for a table that lists returned orders or lines.
func ReadReturns(file *source.File, options Options, sinks []Sink) (*input.Report, error) {
	needsAmounts := options.NeedsAmounts || options.KeepsAll
	return readTable(file, returnsSchema, &Options{Options: options.Options, NeedsAmounts: needsAmounts}, sinks)
}
