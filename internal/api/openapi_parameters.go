package api

import (
	"regexp"

	"github.com/danielgtaylor/huma/v2"

	"github.com/brisk/brisk/internal/api/rankings"
	"github.com/brisk/brisk/internal/api/route"
)

func text(about string, choices ...any) *huma.Param {
	return &huma.Param{Description: about, Schema: &huma.Schema{Type: huma.TypeString, Enum: choices}}
}

func texts(about string) *huma.Param {
	return &huma.Param{
		Description: about,
		Explode:     new(true),
		Schema:      &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}},
	}
}

func integer(about string, least, most float64) *huma.Param {
	return &huma.Param{Description: about, Schema: &huma.Schema{Type: huma.TypeInteger, Minimum: &least, Maximum: &most}}
}

var queryParameters = map[string]*huma.Param{
	"board":  text("A board of the config. Without it, the one called default, or else the first by name."),
	"region": text("Count only this region's sales."),
	"run": text("A kept run to read in place of the live one. Its lists change only when a product is " +
		"hidden or shown."),
	"limit":  integer("How many items.", 1, rankings.MaxLimit),
	"offset": integer("How many items to pass over.", 0, 1<<31-1),
	"ids":    text("Product ids, with commas between them."),
	"id":     texts("A product id that holds a comma."),
	"parent": text("List only this category's children."),
	"format": text("csv for a table, or for a report xlsx; otherwise JSON, " +
		"which for an export is a line for each product."),
	"from":     text("The first day, such as 2026-11-01. Without it, the period has 30 days."),
	"to":       text("The last day. Without it, today."),
	"metric":   text("What to rank by. Without it, the board's, or else units.", "units", "revenue", "orders"),
	"list":     text("The products that have sold, or those that have not.", "sold", "unsold"),
	"q":        text("Words from a product's name, or its id."),
	"kind":     text("What the file lists. Without it, its columns tell.", "orders", "products", "categories"),
	"unranked": text("Give a line to each of the catalog's other products too.", "true", "false"),
	"against": text("The run to compare with. Without it, the live run, " +
		"or for that one the run published before it."),
	"category": text("The category whose list to compare. Without it, all."),
	"map":      texts("FIELD=COLUMN, for a column that its header does not tell."),
	"set":      texts("FIELD=VALUE, to give every row a value."),
	"timezone": text("The zone of times written without one, by default UTC; " +
		"or of a report's days, by default the shop's."),
	"date_order":   text("How to read 01/02/26.", "dmy", "mdy", "ymd"),
	"decimal_mark": text("How to read 1,234 and 1.234.", "point", "comma"),
	"shop":         text("The address of the WooCommerce shop that the events are from, where they do not name it."),
	"encoding": text("The encoding of text without a byte-order mark, such as windows-1252. " +
		"Without it, the declared charset, or else UTF-8."),
	"import": text("The id of an import that several requests belong to: 8 to 40 random small " +
		"letters and digits."),
	"import_file": text("The name of the file, for the list of imports. " +
		"Without import, the request is an import by itself."),
	"import_events": integer("How many events the whole import has. Without it, those of its requests are added up.", 0,
		1<<53),
	"sheet":       text("A workbook's sheet."),
	"allow_empty": text("Take a file without rows, which clears what the server has.", "true", "false"),
	"state":       text("List only those in this state."),
	"type":        text("List only webhooks of this type."),
	"force": text("Delete a sale even though payments were to be given back or it cannot be read, "+
		"load a run past the shift check, a pin and a later run, or disconnect a shop as it is.", "true", "false"),
	"keep_hold": text("Leave the line only. A hold that has come meanwhile stays.", "true", "false"),
	"replace": text("Replace the rules of a sale that exists. Without it, other rules are refused.", "true",
		"false"),
	"strict":        text("Answer 503 while the server is degraded, though it still serves the lists.", "true", "false"),
	"after":         text("The next of the page before."),
	"token":         text("The token of the checkout URL, to have it checked."),
	"checkout":      text("The id of Stripe's checkout."),
	"column":        text("The column of a table, or the field of JSON objects, that has the keys."),
	"actor":         text("List only the actions of the token with this name."),
	"action":        text("List only the actions of this operation, such as restockSale."),
	"subject":       text("List only the actions on this sale, run, import or other id."),
	"skip_bad_rows": text("Count and skip bad rows.", "true", "false"),
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func parameters(r *route.Route) (all []*huma.Param) {
	for _, match := range pathParameter.FindAllStringSubmatch(r.Path, -1) {
		parameter := text("Percent-encoded.")
		parameter.Name = match[1]
		parameter.In = "path"
		parameter.Required = true
		all = append(all, parameter)
	}
	for _, name := range r.Parameters {
		parameter := *queryParameters[name]
		parameter.Name = name
		parameter.In = "query"
		all = append(all, &parameter)
	}
	return all
}
