package types

import json "github.com/go-json-experiment/json/v1"

// FilePreview is how a file would be read. Nothing of it has been stored.
type FilePreview struct {
	Kind     string            `json:"kind" doc:"What it has been read as: orders, products or categories. It is empty if that is unclear."`
	SeemsTo  string            `json:"seems_to_be" doc:"The kind that its columns suggest, or empty."`
	Form     string            `json:"form,omitempty"`
	Header   []string          `json:"header,omitempty"`
	Columns  map[string]string `json:"columns,omitempty" doc:"The header that each field is read from."`
	Problem  string            `json:"problem,omitempty" doc:"Why the file as a whole cannot be read."`
	Warnings []string          `json:"warnings,omitempty"`

	Rows      int          `json:"rows" doc:"How many can be read."`
	KnownRows *int         `json:"known_rows,omitempty" doc:"How many of those are of orders or products that the server has."`
	FirstRows []PreviewRow `json:"first_rows,omitempty"`
	BadRows   int          `json:"bad_rows"`
	Faults    []Fault      `json:"faults,omitempty" doc:"Those of the first 1,000 bad rows."`
	MaySkip   bool         `json:"may_skip" doc:"Whether skip_bad_rows would store the other rows."`

	Orders *OrderTotals `json:"orders,omitempty"`
}

// PreviewRow is one row as it has been read.
type PreviewRow struct {
	ID       string      `json:"id" doc:"The product's, or the category's."`
	Name     string      `json:"name,omitempty"`
	Category string      `json:"category,omitempty" doc:"For a category, its parent."`
	Type     string      `json:"type,omitempty"`
	OrderID  string      `json:"order_id,omitempty"`
	Time     string      `json:"ts,omitempty" format:"date-time"`
	Units    json.Number `json:"units,omitempty"`
	Amount   json.Number `json:"amount,omitempty"`
}

// OrderTotals are those of a file's sales, before repeats, returns and cancels.
type OrderTotals struct {
	From      string                 `json:"from,omitempty" format:"date"`
	To        string                 `json:"to,omitempty" format:"date"`
	Orders    int                    `json:"orders"`
	Units     json.Number            `json:"units"`
	Amounts   map[string]json.Number `json:"amounts" doc:"By currency, which may be empty."`
	TakeBacks int                    `json:"take_backs" doc:"The returns and the cancels."`
}
