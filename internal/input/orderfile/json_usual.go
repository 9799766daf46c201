package orderfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
)

// usualFields mean the same whatever else their object has.
var usualFields = []int{
	typeField, orderField, lineField, eventField, productField, buyerField, regionField, unitsField, amountField,
	unitPriceField, currencyField, timeField, clockField,
}

// wrapperName matches the names that tell a shop platform's object or a CloudEvent.
var wrapperName = regexp.MustCompile(`line_items|_links|specversion`)

// usualName is what the name of a field means to readUsual.
type usualName struct {
	name string
	// field is -1 for a name that means nothing.
	field   int
	isUsual bool
}

func (r *objectReader) usualNameOf(name string) usualName {
	match := r.matches.get(name, r.match)
	isPlain := match.side == noSideField && match.clue&(bareName|freeText) == 0 && !wrapperName.MatchString(name)
	return usualName{
		name:    strings.Clone(name),
		field:   match.Field,
		isUsual: isPlain && (match.Match == noField || slices.Contains(usualFields, match.Field)),
	}
}

// readUsual is readEvent, in less time, for a flat object with nothing odd about it. It returns false for any other,
// and may then have filled a part of the record. FuzzUsualObjectsEqualOthers holds the two equal.
func (r *objectReader) readUsual(text string, into *record) bool {
	members, isFlat := r.walker.Flat(text)
	if !isFlat || r.hasRules || !r.encoding.IsValid(text) {
		return false
	}
	for i, member := range members {
		// A program writes the same names in the same order each time.
		if i == len(r.usualNames) {
			r.usualNames = append(r.usualNames, usualName{})
		}
		known := &r.usualNames[i]
		if known.name != member.Name {
			*known = r.usualMemo.get(member.Name, r.usualNameOf)
		}
		if !known.isUsual {
			return false
		}
		if known.field < 0 {
			continue
		}
		var err error
		switch value := member.Value; {
		case into[known.field] != "":
			return false
		case value.IsString():
			into[known.field] = cell.Trim(string(value[1 : len(value)-1]))
		default:
			into[known.field], err = cellOf(known.field, value)
		}
		if err != nil {
			return false
		}
	}
	r.settleTypeAndTime(into)
	return true
}
