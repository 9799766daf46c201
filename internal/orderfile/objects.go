package orderfile

import (
	"cmp"
	"errors"
	"strings"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/decimal"
	"github.com/brisk/brisk/internal/jsonfile"
	"github.com/brisk/brisk/internal/table"
)

// objectFields finds the fields of an event in JSON objects.
type objectFields struct {
	mapped    map[string]string
	constants record
	matches   memo[table.Match]
	walker    jsonfile.Walker
}

// noField is the Match of a name that means nothing here.
var noField = table.Match{Field: -1}

func newObjectFields(options *table.Options) objectFields {
	o := objectFields{mapped: options.Map}
	for field := range fields {
		o.constants[field] = options.Set[fields[field].Name]
	}
	return o
}

func (o *objectFields) match(name string) table.Match {
	for field := range fields {
		if wanted := o.mapped[fields[field].Name]; wanted != "" && cell.Key(wanted) == cell.Key(name) {
			return table.Match{Field: field}
		}
	}
	match, found := jsonSchema.Match(name)
	_, isMapped := o.mapped[fields[match.Field].Name]
	// A guess at a time or a name can only stand in for one that is missing.
	isGuess := match.Rank >= weakRank && match.Field != timeField && match.Field != nameField
	if !found || isMapped || isGuess || match.Field == cancelledField {
		return noField
	}
	return match
}

// envelope holds the attributes of a CloudEvent.
type envelope struct {
	isEnvelope bool
	id         string
	data       jsonfile.Value
}

// readEvent reads an event's fields, out of its envelope if it has one.
func (o *objectFields) readEvent(text string, into *record) *table.RowError {
	var outer envelope
	if fault := o.readObject(text, into, &outer); fault != nil {
		return fault
	}
	if outer.isEnvelope {
		if outer.data == "" || !outer.data.IsObject() {
			return table.CellError("data", "", errors.New("must be a JSON object in a CloudEvent"))
		}
		attributes := *into
		*into = record{}
		if fault := o.readObject(string(outer.data), into, nil); fault != nil {
			return fault
		}
		into[eventField] = cmp.Or(into[eventField], outer.id)
		into[typeField] = cmp.Or(into[typeField], typeOfEnvelope(attributes[typeField]))
		if into[timeField] == "" && into[clockField] == "" {
			into[timeField] = attributes[clockField]
		}
	}
	if into[timeField] == "" {
		into[timeField], into[clockField] = into[clockField], ""
	} else if into[clockField] != "" && hasTimeOfDay(into[timeField]) {
		into[clockField] = ""
	}
	for field, value := range &o.constants {
		if value != "" {
			into[field] = value
		}
	}
	return nil
}

// readObject fills the record, and the envelope if there is one to fill.
func (o *objectFields) readObject(text string, into *record, outer *envelope) *table.RowError {
	var ranks [fieldCount]int
	var fault *table.RowError
	err := o.walker.Fields(text, func(name string, value jsonfile.Value) error {
		match := o.matches.get(name, o.match)
		// "order", "product" and "data" may well be nested objects.
		if match == noField || match.Rank > 0 && value.IsObject() {
			outer.take(name, value)
			return nil
		}
		text, err := textOf(match.Field, value)
		switch before := into[match.Field]; {
		case err != nil:
		case text == "":
		case before == "" || match.Rank < ranks[match.Field]:
			into[match.Field], ranks[match.Field] = text, match.Rank
		case match.Rank == ranks[match.Field] && text != before:
			err = errors.New("disagrees with another field that also means " + fields[match.Field].Name + "; keep one, or choose with --map")
		}
		if err != nil {
			fault = table.CellError(name, value.Text(), err)
		}
		return err
	})
	if err != nil && fault == nil {
		fault = &table.RowError{Problem: err.Error()}
	}
	return fault
}

func (e *envelope) take(name string, value jsonfile.Value) {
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
func textOf(field int, value jsonfile.Value) (string, error) {
	switch {
	case value.IsString() || value.IsNull():
		if field == itemsField && !value.IsNull() {
			return string(value), nil
		}
		return cell.Trim(value.Text()), nil
	case field == itemsField:
		return string(value), nil
	case value.IsList() && (field == categoryField || field == categoryIDField):
		var paths []string
		err := new(jsonfile.Walker).Elements(value, func(path jsonfile.Value) error {
			paths = append(paths, path.Text())
			return nil
		})
		return strings.Join(paths, "|"), err
	case !value.IsNumber():
		return "", errors.New("must be a string or a number")
	}

	switch text := string(value); field {
	case orderField, productField, lineField, eventField, buyerField:
		if !decimal.IsDigits(strings.TrimPrefix(text, "-")) {
			return "", errors.New("is not an id; write a string or a whole number")
		}
	case unitsField, amountField, unitPriceField:
		// JSON's 1.250 is never 1250, and a fourth decimal says so.
		if len(text) > 4 && text[len(text)-4] == '.' && decimal.IsDigits(text[len(text)-3:]) {
			return text + "0", nil
		}
	}
	return string(value), nil
}
