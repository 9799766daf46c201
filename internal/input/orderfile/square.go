package orderfile

import (
	"strings"
	"time"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

var customAmount = &input.Remark{Text: "custom amount, which is no product, left out"}

var square = export{
	name: "Square items", marks: []string{"item", "qty", "netsales", "transactionid"},
	hints:   map[string]string{"order_id": "Transaction ID", "name": "Item", "amount": "Net Sales", "type": ""},
	silence: "this export does not say which sale a refund is for, so a refund counts against its own day",
	prepare: prepareSquare, finish: finishSquare,
}

func prepareSquare(r *rowReader) (*input.Remark, *input.Error) {
	record := &r.record
	if record[nameField] == "Custom Amount" {
		return customAmount, nil
	}
	if cell.IsNull(r.cell("sku")) && !r.layout.isNamed(productField) {
		record[productField] = strings.ToLower(cell.Text(record[nameField]))
	}
	if record[categoryField] == "None" {
		record[categoryField] = ""
	}
	zone := r.zones.get(r.cell("timezone"), zoneNamed)
	given := r.options.Zone
	if zone == nil && r.cell("timezone") != "" && (given == nil || given == time.UTC) {
		return nil, input.CellError("Time Zone", r.cell("timezone"),
			input.Fatal(input.Errorf("is no zone that Brisk knows; pass %v", input.Timezone.To("ZONE"))))
	}
	r.values.SetZone(zone)
	return nil, nil
}

func finishSquare(r *rowReader, event *order.Event) *input.Error {
	if strings.EqualFold(r.cell("eventtype"), "Refund") {
		event.Units = min(event.Units, -event.Units)
		event.Amount = min(event.Amount, -event.Amount)
		// Some exports give a refund its sale's id, and it must not pass for a repeat of that.
		event.OrderID += "/refund"
	}
	return nil
}

// zoneNames has those of Square's names that are not a city's in the time zone database.
var zoneNames = map[string]string{
	"Eastern Time (US & Canada)":  "America/New_York",
	"Central Time (US & Canada)":  "America/Chicago",
	"Mountain Time (US & Canada)": "America/Denver",
	"Pacific Time (US & Canada)":  "America/Los_Angeles",
	"Atlantic Time (Canada)":      "America/Halifax",
	"Alaska":                      "America/Juneau",
	"Hawaii":                      "Pacific/Honolulu",
	"Arizona":                     "America/Phoenix",
	"Indiana (East)":              "America/Indiana/Indianapolis",
	"Saskatchewan":                "America/Regina",
	"Newfoundland":                "America/St_Johns",
	"Edinburgh":                   "Europe/London",
	"Bern":                        "Europe/Zurich",
	"Osaka":                       "Asia/Tokyo",
	"Sapporo":                     "Asia/Tokyo",
	"Wellington":                  "Pacific/Auckland",
}

func zoneNamed(name string) *time.Location {
	if name == "" || name == "Local" {
		return nil
	}
	if known := zoneNames[name]; known != "" {
		name = known
	}
	for _, region := range []string{"", "America/", "Europe/", "Australia/", "Asia/", "Pacific/"} {
		if zone, err := time.LoadLocation(region + strings.ReplaceAll(name, " ", "_")); err == nil {
			return zone
		}
	}
	return nil
}
