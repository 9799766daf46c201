// Package input holds what all readers of files and request bodies share: their Options, their Error and their Notes.
//
// Data flows one way. A front end fills in Options, and a reader returns errors and notes. Where those advise the user
// to set an option, they hold it as data, in an Advice. The front end then words them with its own Spelling: as a flag,
// as a query parameter or as a setting.
//
// The readers are in the folders below, from the bytes upwards:
//
//   - source opens a file, and undoes its compression and its encoding.
//   - table finds the rows of a table in any format, and jsonfile the objects of a JSON file.
//   - cell reads one value as people write it.
//   - orderfile, catalogfile and keyfile make events, products and keys of those.
//   - topic reads the messages of a shop's Kafka topic, and envelope unwraps them.
package input

import (
	"time"

	"github.com/brisk/brisk/internal/input/cell"
)

// Options is what the user has said about how to read a file. The zero value leaves everything to the reader.
type Options struct {
	// Map names a field's column, or several with commas. An empty name leaves the field out.
	Map map[string]string
	// Hints is like Map, but yields to it. A hint holds only if the table has the column, or if the name is empty.
	Hints map[string]string
	// Set gives a field the same value in every row.
	Set map[string]string
	// Sheet names the sheet of a workbook.
	Sheet string
	// Zone is that of the times that are written without one. Nil is UTC.
	Zone *time.Location
	// DateOrder and DecimalMark settle the values that have two readings.
	DateOrder   cell.DateOrder
	DecimalMark cell.Mark
	// SkipBadRows turns the fault of a row into a note, unless the fault is fatal.
	SkipBadRows bool
	// OnBadRow, if not nil, is given each bad row, and reading goes on.
	OnBadRow func(*Error)
	// Join, if not nil, adds the columns of another table to each row.
	Join *Lookup
}

// Lookup is a table whose rows are found by the value of one field.
type Lookup struct {
	// Name is the file's.
	Name, Field string
	Header      []string
	// Rows has each row's cells, with LookupSeparator between them.
	Rows map[string]string
}

// LookupSeparator is a byte that no UTF-8 text has.
const LookupSeparator = "\xff"

// IsMapped reports whether the user has named a field's column, or has left the field out.
func (o *Options) IsMapped(field string) bool {
	_, isMapped := o.Map[field]
	return isMapped
}

// Option identifies something that the user can say about a file. Its value is its name in a query or a config file.
type Option string

// The options that advice may name.
const (
	Map         Option = "map"
	Set         Option = "set"
	Column      Option = "column"
	Sheet       Option = "sheet"
	Timezone    Option = "timezone"
	DateOrder   Option = "date_order"
	DecimalMark Option = "decimal_mark"
	Encoding    Option = "encoding"
)

// Advice is a value to give to an option.
type Advice struct {
	Option Option
	// Field is the field that Map or Set is about. It is empty for the other options.
	Field string
	// Value may be a placeholder, such as COLUMN.
	Value string
}

// To advises giving the option a value.
func (o Option) To(value string) Advice { return Advice{Option: o, Value: value} }

// Field advises giving Map or Set a value for one field.
func (o Option) Field(field, value string) Advice {
	return Advice{Option: o, Field: field, Value: value}
}

// NameColumn advises naming the column of a field.
func NameColumn(field string) Advice { return Map.Field(field, "COLUMN") }

// LeaveOut advises reading a file without a field.
func LeaveOut(field string) Advice { return Map.Field(field, "") }
