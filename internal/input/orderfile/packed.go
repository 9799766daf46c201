package orderfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// BigCommerce and Big Cartel write one row for each order, and pack all its lines into one cell.

// packedLine is one of those lines. A custom line has no product.
type packedLine struct{ product, name, units, amount string }

// packedRow holds the lines of the current row that are still to be read.
type packedRow struct {
	line int
	rest []packedLine
}

// packing is how an export packs an order's lines.
type packing struct {
	// column is the key of the header over the lines, and units that over the order's sum of units.
	column, units string
	money         orderMoney
	split         func(text string) []packedLine
}

var emptyOrder = &input.Remark{Text: "order without lines, passed over"}

// nextLine puts the row's next line into the record. The reader stays on the row while it has more.
func (p *packing) nextLine(r *rowReader) (*input.Remark, *input.Error) {
	if r.packed.line == r.rows.Line() && len(r.packed.rest) > 0 {
		r.rows.Notes.Rows++ // Each line counts as a row.
	} else {
		text := r.cell(p.column)
		if text == "" {
			return emptyOrder, nil
		}
		if err := p.unpack(r, text); err != nil {
			// The cell is not shown, since it can hold what a buyer has typed.
			header := r.layout.table.Header[r.layout.table.Column(p.column)]
			return nil, input.RowError(input.Errorf("%q %v", header, err))
		}
	}
	line := r.packed.rest[0]
	r.packed.rest = r.packed.rest[1:]
	if line.product == "" {
		return typedLine, nil
	}
	if platform.IsGiftCard(line.name) || platform.IsTip(line.product, line.name) {
		return platform.GiftCardOrTip, nil
	}
	for field, text := range map[int]string{
		productField: line.product, nameField: line.name, unitsField: line.units, amountField: line.amount,
	} {
		if !r.layout.isNamed(field) {
			r.record[field] = text
		}
	}
	r.shareMoney(r.moneyIn(line.amount))
	return nil, nil
}

// unpack splits the row's cell, and adds up its lines.
func (p *packing) unpack(r *rowReader, text string) error {
	r.packed = packedRow{}
	lines := p.split(text)
	if len(lines) > order.MaxItems {
		return fmt.Errorf("has more than the limit of %d lines", order.MaxItems)
	}
	r.sums = &orderSums{}
	var units order.Money
	for _, line := range lines {
		if line.units == "" {
			return errors.New("has a line without a quantity; export the orders with the default template")
		}
		units = min(units+r.moneyIn(line.units), order.MaxAmount)
		r.sums.addLine(r.moneyIn(line.amount))
	}
	// A buyer's own text, such as an engraving, stands among the lines and could pass for one more.
	if stated := r.moneyUnder(p.units); stated > 0 && units > stated {
		return fmt.Errorf("adds up to %s units, but the order has only %s", units, stated)
	}
	r.sums.takeOrder(r, &p.money)
	r.packed = packedRow{r.rows.Line(), lines}
	return nil
}

// splitBefore cuts text at each separator that is followed by the label that the text begins with.
// A product's name may hold the separator too.
func splitBefore(text, separator string) []string {
	label, _, _ := strings.Cut(text, ":")
	parts := strings.Split(text, separator+label+":")
	for i := 1; i < len(parts); i++ {
		parts[i] = label + ":" + parts[i]
	}
	return parts
}

// labelledValues returns what follows each label, which is the first group of a pattern.
// A buyer's text stands between a line's name and its prices, so the last price wins and otherwise the first value.
func labelledValues(text string, label *regexp.Regexp) map[string]string {
	values := map[string]string{}
	places := label.FindAllStringSubmatchIndex(text, -1)
	for i, place := range places {
		end := len(text)
		if i+1 < len(places) {
			end = places[i+1][0]
		}
		key := cell.Key(text[place[2]:place[3]])
		if _, isRepeat := values[key]; !isRepeat || strings.HasPrefix(key, "total") {
			values[key] = cell.Trim(text[place[1]:end])
		}
	}
	return values
}

var bigCartel = export{
	name: "Big Cartel orders", marks: []string{"number", "items", "itemcount", "itemtotal", "buyeremail"},
	silence: "this export has no product ids, so a product goes by its name, and it does not give partial refunds",
	open: exportColumns{
		orderField: "number", timeField: "date", clockField: "time", buyerField: "buyeremail",
		regionField: "shippingcountry", currencyField: "currency", statusField: "status paymentstatus",
		productField: "items", unitsField: "items", amountField: "items", orderDiscountField: "totaldiscount",
	}.choose,
	prepare: bigCartelLines.nextLine,
}

var bigCartelLines = packing{
	column: "items", units: "itemcount", split: splitBigCartel,
}

var bigCartelLabel = regexp.MustCompile(`(?:^|\|)([a-z_]{1,30}):`)

// splitBigCartel reads "product_name:Mug|product_option_name:Red|quantity:2|price:5.0|total:10.0;product_name:…".
func splitBigCartel(text string) (lines []packedLine) {
	for _, part := range splitBefore(text, ";") {
		values := labelledValues(part, bigCartelLabel)
		name := cell.Text(values["productname"])
		lines = append(lines, packedLine{
			product: name, name: name,
			units: cell.Unambiguous(values["quantity"]), amount: cell.Unambiguous(values["total"]),
		})
	}
	return lines
}
