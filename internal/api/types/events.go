package types

import json "github.com/go-json-experiment/json/v1"

// CatalogReply says that a change of the catalog is on disk. It takes effect in the next run.
type CatalogReply struct {
	Rows       int64    `json:"rows" doc:"The rows that were read."`
	Columns    string   `json:"columns,omitempty" doc:"The columns that were chosen."`
	Products   int      `json:"products" doc:"The products that the catalog now has."`
	Categories int      `json:"categories" doc:"The categories that it now has, besides the root."`
	Warnings   []string `json:"warnings,omitempty"`
	ImportID   string   `json:"import_id,omitempty" doc:"The import that the request belongs to, if it has named one."`
}

// HookReceipt says that a webhook is dealt with.
type HookReceipt struct {
	Status  string   `json:"status" enum:"stored,ignored" doc:"ignored for a topic that does not matter here."`
	Remarks []string `json:"remarks,omitempty"`
}

// Receipt says that some events are on disk.
type Receipt struct {
	Accepted int      `json:"accepted" doc:"The rows or objects that were stored, repeats included."`
	Late     int      `json:"late" doc:"Those of them that are before the horizon, and so are not ranked."`
	Horizon  string   `json:"horizon" format:"date-time" doc:"The time from which events are ranked."`
	Time     string   `json:"time" format:"date-time" doc:"The time that a run made now would rank at."`
	Warnings []string `json:"warnings,omitempty"`
	// These two let brisk import, which reads the files itself, ask what the server would.
	RanksRevenue bool   `json:"ranks_revenue,omitempty" doc:"Whether a board ranks by revenue or leaves out free lines, so that a table with doubtful amounts is refused."`
	LeavesOut    bool   `json:"leaves_out,omitempty" doc:"Whether a board leaves out orders by channel, tag or renewal, so that those fields are stored."`
	ImportID     string `json:"import_id,omitempty" doc:"The import that the request belongs to, if it has named one."`
}

// Event describes the usual spelling of an event. Package orderfile reads it, and many others.
type Event struct {
	Type    string   `json:"type,omitempty" enum:"sale,return,cancel,flag,unflag,order,OrderPlaced,OrderCancelled,OrderRefunded" default:"sale"`
	Time    string   `json:"ts" format:"date-time"`
	OrderID string   `json:"order_id,omitempty" doc:"Needed by all but a flag on a buyer."`
	EventID string   `json:"event_id,omitempty"`
	BuyerID string   `json:"buyer_id,omitempty"`
	Region  string   `json:"region,omitempty"`
	Version int64    `json:"version,omitempty" doc:"Of an order event."`
	Status  string   `json:"status,omitempty" enum:"placed,cancelled"`
	Channel string   `json:"channel,omitempty" doc:"The sales channel. This and the next two are stored while a board leaves orders out by them."`
	Tags    []string `json:"tags,omitempty"`
	Renewal bool     `json:"renewal,omitempty" doc:"Whether a subscription has placed the order."`
	EventItem
	Items []EventItem `json:"items,omitempty"`
}

// EventItem is a quantity of one product.
type EventItem struct {
	ProductID string      `json:"product_id,omitempty"`
	LineID    string      `json:"line_id,omitempty"`
	Units     json.Number `json:"units,omitempty"`
	Amount    json.Number `json:"amount,omitempty" doc:"The line's total, as paid."`
	Currency  string      `json:"currency,omitempty"`
	Name      string      `json:"name,omitempty"`
	Category  string      `json:"category,omitempty" doc:"A path such as Audio > Headphones, which serves where there is no catalog."`
}

// OptionNamesHeader lets brisk import have a reply's advice name its own flags in place of query parameters.
// Its value is a query, as in map=--catalog-map.
const OptionNamesHeader = "Brisk-Option-Names"
