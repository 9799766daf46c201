package orderfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// A row of a table without order ids is known by its content. The hash of that content
// is stored as its order id, so a change to anything in this file makes stored rows count again.

// contentColumn is a column that helps to identify a row.
type contentColumn struct {
	column int
	// headerHash lets a row be hashed whatever the order of the columns.
	headerHash uint64
	isMoney    bool
}

var moneyHeader = regexp.MustCompile(
	`price|amount|total|sales|revenue|cost|tax|discount|profit|fee|gross|^net|shipping$|` +
		`preis|betrag|umsatz|prix|montant|precio|importe|prezzo|preco|valor`)

// contentColumns leaves out the columns that the event already has, and those that a later export may change.
func (l *layout) contentColumns() (columns []contentColumn) {
	of := l.columns.Of
	leftOut := slices.Concat(of[productField], of[timeField], of[clockField], of[unitsField],
		of[statusField], of[cancelledField], of[returnedField], of[cancelledUnitsField], []int{l.refundedColumn},
		of[updatedField], l.parcelColumns, l.claimColumns, l.paidColumns)
	for column, header := range l.table.Header {
		if !slices.Contains(leftOut, column) {
			key := cell.Key(header)
			columns = append(columns, contentColumn{column, xxh3.HashString(key), moneyHeader.MatchString(key)})
		}
	}
	return columns
}

// hashContent identifies a row by all that it says, however its values are spelled.
func (r *rowReader) hashContent(event *order.Event) uint64 {
	sum := xxh3.HashStringSeed(event.ProductID, uint64(event.Time)) + xxh3.HashStringSeed("units", uint64(event.Units))
	for _, c := range r.layout.content {
		if text := r.usualSpelling(r.rows.Cell(c.column), c.isMoney); text != "" {
			sum += xxh3.HashStringSeed(text, c.headerHash)
		}
	}
	return sum
}

// A spreadsheet saves a CSV with its truth values in the user's language.
var (
	trueWords  = strings.Fields("true wahr vrai verdadero verdadeiro")
	falseWords = strings.Fields("false falsch faux falso")
)

// usualSpelling writes a value as a program's CSV usually has it, whether it came from text, a workbook or Parquet.
func (r *rowReader) usualSpelling(text string, isMoney bool) string {
	isText := func(word string) bool { return strings.EqualFold(text, word) }
	switch {
	case cell.IsNull(text):
		return ""
	case !isMoney && decimal.IsDigits(text):
		return text // An id keeps its leading zeros.
	case slices.ContainsFunc(trueWords, isText):
		return "1"
	case slices.ContainsFunc(falseWords, isText):
		return "0"
	}
	text = cell.ID(text)
	if !mayBeNumberOrTime(text) || !isMoney && decimal.IsDigits(text) {
		return cell.Text(text)
	}
	if number, isNumber := r.usualNumber(text, isMoney); isNumber {
		return number
	}
	if when, isTime := r.usualTime(text); isTime {
		return when
	}
	return cell.Text(text)
}

// mayBeNumberOrTime spares most text the cost of parsing.
func mayBeNumberOrTime(text string) bool {
	const longest = len("Wednesday, September 30th, 2026 10:00:00.000 PM +02:00")
	return len(text) <= longest && strings.ContainsAny(text, "0123456789") && !strings.Contains(text, "@")
}

// usualNumber gives money two decimals, which is also all that a spreadsheet shows of it, and other numbers up to six.
func (r *rowReader) usualNumber(text string, isMoney bool) (number string, isNumber bool) {
	const moneyPlaces, otherPlaces = 2, 6
	places := otherPlaces
	if isMoney {
		places = moneyPlaces
	}
	// A workbook stores 10% as 0.1.
	digits, isPercent := strings.CutSuffix(text, "%")
	readPlaces := places
	if isPercent {
		readPlaces -= 2
	}
	value, label, err := r.values.Number(digits, readPlaces)
	// Outside a column of money, a sign before whole digits is likelier part of a code, as in R1001.
	mayHaveSign := isMoney || strings.ContainsAny(digits, ".,$€£")
	if err != nil || label != "" && (!mayHaveSign || r.currencies.get(label, knownCurrency) == "") {
		return "", false
	}
	if !isMoney {
		return decimal.Format(value, places), true
	}
	number = strconv.FormatInt(max(value, -value)/100, 10) + "." + strconv.FormatInt(100+max(value, -value)%100, 10)[1:]
	if value < 0 {
		number = "-" + number
	}
	return number, true
}

// usualTime writes a date, with its time of day unless that is midnight.
func (r *rowReader) usualTime(text string) (when string, isTime bool) {
	if !strings.ContainsAny(text, "-/. ") {
		return "", false
	}
	ms, err := r.values.Time(text, "")
	if err != nil {
		return "", false
	}
	when = time.UnixMilli(ms).In(r.values.Zone()).Format(time.DateTime)
	return strings.TrimSuffix(when, " 00:00:00"), true
}
