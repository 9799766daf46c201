package orderfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// A column that Brisk does not know can say that a sale was undone. To pass over it would give a wrong list.

var (
	undoneWord = regexp.MustCompile(`void|cancel|refund|return|deleted|revers|chargeback|fraud|^istest$|^testorder$|` +
		`storn|retour|erstatt|annul|rembours|anulad|devol|devuel|reembols`)
	// harmlessWord marks the likes of Returning Customer, Refundable and Return Window.
	harmlessWord = regexp.MustCompile(`customer|buyer|client|visitor|able|eligib|allow|window|days|deadline|until|by$|` +
		`free|rate|score|risk|check|request|address|url|label|tracking`)
	moneyWord  = regexp.MustCompile(`amount|total|value|sum|betrag|montant|importe|monto|valor|^refunds$`)
	statusWord = regexp.MustCompile(`status|statut|^estado|^etat|^stato|^situacao|(order|line|item|payment)state$`)
	// vagueStatusColumn may as well hold the buyer's state, or the way that they paid.
	vagueStatusColumn = regexp.MustCompile(`^(state|estado|etat|stato|situacao|payment)$`)
	// parcelColumn is a status of which only a cancel or a return says anything of the sale.
	parcelColumn = regexp.MustCompile(`^(fulfill?ment|shipping|shipment|delivery|courier|versand|liefer)status$|` +
		`^(estado|status)d[eo]l?envio$`)
	// claimColumn is the status of a return, in its sale's row.
	claimColumn = regexp.MustCompile(`^(return|refund|returnrefund)status$`)
	// paidMarkColumn holds a yes or a no, unless it holds money or a date.
	paidMarkColumn = regexp.MustCompile(`^((is)?paid|bezahlt|payee?|pagad[oa]|pago|pagato|betaald)$`)

	sampledColumn = regexp.MustCompile(strings.Join([]string{
		undoneWord.String(), discountWord.String(), paidColumn.String(), vagueStatusColumn.String(),
		parentColumn.String(), ownIDColumn.String(), productTypeColumn.String(), paidMarkColumn.String(),
	}, "|"))
)

// findStatuses finds the columns that hold a status under another header, or a status of something else.
func (l *layout) findStatuses() {
	if l.export != nil || l.isReturns || l.isNamed(statusField) {
		return
	}
	of := l.columns.Of
	for column, header := range l.table.Header {
		switch key := cell.Key(header); {
		case claimColumn.MatchString(key):
			of[statusField] = slices.DeleteFunc(of[statusField], func(other int) bool { return other == column })
			l.claimColumns = append(l.claimColumns, column)
		case l.isUsed(column):
		case parcelColumn.MatchString(key):
			l.parcelColumns = append(l.parcelColumns, column)
		case vagueStatusColumn.MatchString(key) && l.evidence().holdsStatuses(column):
			of[statusField] = append(of[statusField], column)
		case paidMarkColumn.MatchString(key) && l.evidence().holdsYesAndNo(column):
			l.paidColumns = append(l.paidColumns, column)
		}
	}
}

// holdsYesAndNo refuses 0.0 and 1.0, which are likelier money.
func (s *sample) holdsYesAndNo(column int) bool {
	values := s.values(column)
	return len(values) > 0 && isTrueOfAll(values, func(text string) bool {
		_, err := cell.Bool(text)
		key := cell.Key(text)
		return err == nil && !strings.Contains(text, ".") || key == "sim" || key == "nao"
	})
}

func (l *layout) hasOtherStatuses() bool {
	return len(l.parcelColumns)+len(l.claimColumns)+len(l.paidColumns) > 0
}

func (s *sample) holdsStatuses(column int) bool {
	var known memo[status]
	values := s.values(column)
	total := len(values)
	values = slices.DeleteFunc(values, func(text string) bool { return known.get(text, statusOf) == unknownStatus })
	return 2*len(values) > total
}

var grantedClaims = strings.Fields(
	"approved requestapproved accepted completed complete closed received processed paid refundpaid")

// addOtherStatuses lets a column such as Paid mark the row as unpaid, and the status of a parcel or a return take it
// back.
func (r *rowReader) addOtherStatuses() {
	record := &r.record
	if r.layout.constants[statusField] == "" && len(r.layout.columns.Of[statusField]) == 0 {
		record[statusField] = ""
	}
	for _, column := range r.layout.paidColumns {
		// Cash on delivery is not paid either, and its status says why.
		isDue := r.statuses.get(record[statusField], statusOf) == due
		if text := r.cellOrAbove(column); !cell.IsNull(text) && saysNo(text) && !isDue {
			record[statusField] = r.graver(statusField, record[statusField], "unpaid")
		}
	}
	for _, column := range r.layout.parcelColumns {
		if text := r.cellOrAbove(column); r.statuses.get(text, statusOf) == takenBack {
			record[statusField] = r.graver(statusField, record[statusField], text)
		}
	}
	for _, column := range r.layout.claimColumns {
		text := r.rows.Cell(column)
		switch state := r.statuses.get(text, statusOf); {
		case text == "":
		case record[typeField] != "" && r.kinds.get(record[typeField], kindOf) == returnKind:
			record[statusField] = r.graver(statusField, record[statusField], text)
		case !saysNo(record[returnedField]): // The row says how much came back.
		case state == takenBack || slices.Contains(grantedClaims, cell.Key(text)):
			record[statusField] = "returned"
		case state == partlyRefunded || state == unknownStatus:
			record[statusField] = r.graver(statusField, record[statusField], text)
		}
	}
}

// suspects returns the unused columns whose headers speak of an undone sale, and apart from them those about its money.
func (l *layout) suspects() (counts, money []int) {
	units := l.columns.First(unitsField)
	// Net units are what is left after returns.
	if l.export != nil || l.isReturns || units >= 0 && strings.HasPrefix(cell.Key(l.table.Header[units]), "net") {
		return nil, nil
	}
	for column, header := range l.table.Header {
		key := cell.Key(header)
		match, isKnown := l.schema.Match(header)
		switch {
		case l.isUsed(column) || column == l.refundedColumn:
		// To name the sale's date says nothing of a Return Date beside it.
		case isKnown && (match.Field == refundedField || match.Field != timeField && l.isNamed(match.Field)):
		case statusWord.MatchString(key):
			if !l.isNamed(statusField) && !vagueStatusColumn.MatchString(key) && !contactColumn.MatchString(key) {
				counts = append(counts, column)
			}
		case !undoneWord.MatchString(key) || harmlessWord.MatchString(key):
		case notMoneyWord.MatchString(strings.ReplaceAll(key, "void", "")):
		case moneyWord.MatchString(key):
			money = append(money, column)
		case !l.isNamed(cancelledField) && !l.isNamed(returnedField) && !l.isNamed(cancelledUnitsField):
			counts = append(counts, column)
		}
	}
	return counts, money
}

// askAboutUnused stops at the unused columns that mark a sale which would otherwise count in full.
// It names them all at once, since the flag that answers for one ends the questions about the others.
func (l *layout) askAboutUnused(options *Options) error {
	columns, _ := l.suspects()
	if len(columns) == 0 {
		return nil
	}
	var questions []error
	asked := map[int]bool{}
	l.surveyRows(options, func(r *rowReader, row *parsedRow) bool {
		event := &row.event
		if event.Type != order.Sale || event.Units <= 0 || event.Payment == order.Unpaid || row.takenBack ||
			row.returned != 0 {
			return false
		}
		for _, column := range columns {
			if advice := r.adviceOn(column); advice != nil && !asked[column] {
				asked[column] = true
				questions = append(questions, input.Errorf(
					"%q is not a column that Brisk knows, but its value %q on line %d seems to undo a sale. %s",
					l.table.Header[column], input.Shorten(r.rows.Cell(column)), r.rows.Line(), advice))
			}
		}
		return len(asked) == len(columns)
	})
	if len(questions) == 0 {
		return nil
	}
	if len(questions) > 1 {
		questions = append(questions,
			input.Errorf("To give one field several columns, name them in one flag, with commas between them"))
	}
	return l.columns.Explain("%s", input.Join(questions, ".\n"))
}

// adviceOn says how to name a suspect column, or returns nil if its cell in this row undoes nothing.
func (r *rowReader) adviceOn(column int) error {
	l := r.layout
	text := r.rows.Cell(column)
	if text == "" {
		return nil
	}
	of := l.columns.Of
	state := r.statuses.get(text, statusOf)
	if state == takenBack || state == unpaid {
		return input.Errorf("To go by it, pass %s; to leave it out, pass %s",
			l.columns.Advise(statusField, slices.Concat(of[statusField], l.parcelColumns, []int{column})...),
			l.columns.Advise(statusField, slices.Concat(of[statusField], l.parcelColumns)...))
	}
	if saysNo(text) || r.isStatusHeader.get(l.table.Header[column], isStatusHeader) {
		return nil
	}
	marks := l.columns.Advise(cancelledField, append(slices.Clone(of[cancelledField]), column)...)
	ignores := l.columns.Advise(cancelledField, of[cancelledField]...)
	_, label, notNumber := r.values.Number(text, order.UnitsPlaces)
	_, notBool := cell.Bool(text)
	switch {
	case notNumber == nil && label == "":
		field := returnedField
		if len(of[returnedField]) > 0 {
			field = cancelledUnitsField
		}
		return input.Errorf("If it counts the units that went back, pass %s; if 1 undoes the whole row, pass %s; "+
			"if it is money, pass %s; and to leave it out, pass %s",
			l.columns.Advise(field, column), marks, l.columns.Advise(refundedField, column), ignores)
	case notBool == nil || r.isDate(text):
		return input.Errorf("If a yes or a date there undoes the row, pass %s; to leave it out, pass %s", marks, ignores)
	}
	return nil
}

func isStatusHeader(header string) bool { return statusWord.MatchString(cell.Key(header)) }
