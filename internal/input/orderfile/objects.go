package orderfile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// noField is the Match of a name that means nothing here.
var noField = table.Match{Field: -1}

// fieldMatch is what the name of a JSON field means.
type fieldMatch struct {
	table.Match
	clue nameClue
	side sideField
}

// guessedInJSON are the fields that JSON has under all the names that a table has. A guess at a time or a name
// only stands in for one that is missing, and to pass over the others would count sales that were undone or edited.
var guessedInJSON = []int{
	timeField, nameField, updatedField, statusField, cancelledField, returnedField, cancelledUnitsField,
}

func (r *objectReader) match(name string) fieldMatch {
	match := r.matchAnyField(name)
	if !r.options.NeedsTraits && slices.Contains(traitFields, match.Field) {
		match.Match = noField
	}
	return match
}

func (r *objectReader) matchAnyField(name string) fieldMatch {
	for field := range fields {
		if wanted := r.mapped[fields[field].Name]; wanted != "" && cell.Key(wanted) == cell.Key(name) {
			return fieldMatch{Match: table.Match{Field: field}}
		}
	}
	match, found := Fields.Match(name)
	side := r.sideFieldOf(cell.Key(name), match)
	_, isMapped := r.mapped[fields[match.Field].Name]
	isGuess := match.Rank >= weakRank && !slices.Contains(guessedInJSON, match.Field)
	if !found || isMapped || isGuess {
		match = noField
	}
	return fieldMatch{match, clueOf(cell.Key(name), match), side}
}

var itemsName = regexp.MustCompile(`(?i)item|line|product`)

// cloudEvent holds the attributes of a CloudEvent.
type cloudEvent struct {
	isEnvelope bool
	id         string
	data       jsonfile.Value
}

// readEvent reads an event's fields, out of its envelope if it has one.
func (r *objectReader) readEvent(text string, into *record) *input.Error {
	var outer cloudEvent
	if fault := r.readObject(text, into, &outer); fault != nil {
		return fault
	}
	if outer.isEnvelope && r.ownType(into[typeField]) != Ignore {
		if outer.data == "" || !outer.data.IsObject() {
			return input.CellError("data", "", errors.New("must be a JSON object in a CloudEvent"))
		}
		attributes := *into
		*into = record{}
		if fault := r.readObject(string(outer.data), into, &cloudEvent{}); fault != nil {
			return fault
		}
		if err := r.checkText(outer.id); err != nil {
			return input.CellError("id", outer.id, err)
		}
		into[eventField] = cmp.Or(into[eventField], outer.id)
		into[typeField] = cmp.Or(r.ownType(attributes[typeField]), into[typeField], typeOfEnvelope(attributes[typeField]))
		if into[timeField] == "" && into[clockField] == "" {
			into[timeField] = attributes[clockField]
		}
	}
	for field, value := range &r.partition {
		if field == statusField || field == cancelledField {
			into[field] = r.graver(field, into[field], value)
		}
		if into[field] == "" {
			into[field] = value
		}
	}
	r.settleTypeAndTime(into)
	for field, value := range &r.constants {
		if value != "" {
			into[field] = value
		}
	}
	return nil
}

func (r *objectReader) settleTypeAndTime(into *record) {
	into[typeField] = cmp.Or(r.ownType(into[typeField]), into[typeField], r.usualType)
	if into[timeField] == "" {
		into[timeField] = into[clockField]
		into[clockField] = ""
	}
}

// readObject fills the record, and the envelope. An item has no envelope to fill.
func (r *objectReader) readObject(text string, into *record, outer *cloudEvent) *input.Error {
	var ranks [fieldCount]int
	var clues nameClue
	var doubtfulName jsonfile.Value
	var sides sideValues
	var fault *input.Error
	err := r.walker.Fields(text, func(name string, value jsonfile.Value) error {
		match := r.matches.get(name, r.match)
		clues |= match.clue
		sides[match.side] = value
		if match.clue == bareName && value.IsString() && (doubtfulName == "" || name == "name") {
			doubtfulName = value
		}
		if match.clue == bareName || match.clue == freeText {
			return nil
		}
		// An item's tags are its product's, and not the order's.
		if outer == nil && slices.Contains(traitFields, match.Field) {
			return nil
		}
		// A field such as "modified" may be a yes or a no.
		if match.Field == updatedField && !value.IsString() && !value.IsNumber() {
			return nil
		}
		// "order", "product" and "data" may well be nested objects.
		if match.Match == noField || match.Rank > 0 && value.IsObject() {
			outer.take(name, value)
			if value.IsList() && itemsName.MatchString(name) {
				r.unreadList = name
			}
			return nil
		}
		text, err := r.textOf(match.Field, value)
		switch before := into[match.Field]; {
		case err != nil:
		case text == "":
		case match.Field == statusField || match.Field == cancelledField:
			into[match.Field] = r.graver(match.Field, before, text)
		case before == "" || match.Rank < ranks[match.Field]:
			into[match.Field] = text
			ranks[match.Field] = match.Rank
		case match.Rank == ranks[match.Field] && text != before && match.Field != updatedField:
			err = input.Errorf("disagrees with another field that also means %s; keep one, or choose with %v",
				fields[match.Field].Name, input.Map)
		}
		if err != nil {
			fault = input.CellError(name, strings.ToValidUTF8(value.Text(), "?"), err)
		}
		return err
	})
	if err != nil && fault == nil {
		fault = input.RowError(err)
	}
	if fault == nil && into[nameField] == "" && clues&(bareName|freeText) != 0 {
		fault = r.settleName(into, doubtfulName, clues.namesProduct(outer == nil))
	}
	if fault == nil {
		r.applySideFields(&sides, into, outer == nil)
	}
	if fault == nil && len(r.paths) > 0 {
		return r.readNested(text, into)
	}
	return fault
}

// checkText refuses invalid bytes. They are a fault of the whole file, so the object may not be skipped.
func (r *objectReader) checkText(text string) error {
	if err := r.encoding.Check(text); err != nil {
		return input.Fatal(err)
	}
	return nil
}

// readPartition reads the columns in the names of a file's folders, as if they were an object's fields.
func (r *objectReader) readPartition(columns []source.PartitionColumn) *input.Error {
	values := map[string]string{}
	for _, column := range columns {
		values[column.Name] = column.Value
	}
	r.hasRules = r.hasRules || len(columns) > 0
	object, _ := json.Marshal(values) // strings cannot fail
	return r.readObject(string(object), &r.partition, &cloudEvent{})
}

// settleName takes a bare name for the product's if it is trusted, and otherwise remembers that one was left out.
func (r *objectReader) settleName(into *record, name jsonfile.Value, isTrusted bool) *input.Error {
	if name == "" || !isTrusted {
		r.hasUnusedName = true
		return nil
	}
	text, err := r.textOf(nameField, name)
	if err != nil {
		return input.CellError("name", "", err)
	}
	into[nameField] = text
	return nil
}

func (e *cloudEvent) take(name string, value jsonfile.Value) {
	switch {
	case e == nil:
	case name == "specversion":
		e.isEnvelope = true
	case name == "id":
		e.id = value.Text()
	case name == "data":
		e.data = value
	}
}

// textOf returns a value as a table's cell would hold it.
func (r *objectReader) textOf(field int, value jsonfile.Value) (string, error) {
	// The items' own fields are checked as they are read.
	if field != itemsField {
		if err := r.checkText(string(value)); err != nil {
			return "", err
		}
	}
	return cellOf(field, value)
}

// cellOf is textOf for a value whose bytes are valid.
func cellOf(field int, value jsonfile.Value) (string, error) {
	switch {
	case value.IsString() || value.IsNull():
		if field == itemsField && !value.IsNull() {
			return string(value), nil
		}
		return cell.Trim(value.Text()), nil
	case field == itemsField || field == cancelledField || field == renewalField:
		return string(value), nil
	case value.IsList() && (field == categoryField || field == categoryIDField):
		paths, err := new(jsonfile.Walker).Texts(value)
		return strings.Join(paths, "|"), err
	case value.IsList() && field == tagsField:
		tags, err := new(jsonfile.Walker).Texts(value)
		return strings.Join(tags, ","), err
	case !value.IsNumber():
		return "", errors.New("must be a string or a number")
	}

	switch text := string(value); field {
	case orderField, productField, lineField, eventField, buyerField:
		if !decimal.IsDigits(strings.TrimPrefix(text, "-")) {
			return "", errors.New("is not an id; write a string or a whole number")
		}
	case unitsField, returnedField, amountField, unitPriceField:
		return cell.Unambiguous(text), nil
	}
	return string(value), nil
}
