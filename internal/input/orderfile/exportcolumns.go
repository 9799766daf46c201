package orderfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// exportColumns lists, by field, the keys of the headers that may hold it in one platform's export.
// The first that a table has is taken, except that every status column is.
//
// A field that is not listed has no column, whatever the other headers look like. Only categories are still found by
// their usual names, since shops add them to their exports.
type exportColumns map[int]string

// choose makes the columns the table's hints. It is an export's open.
func (c exportColumns) choose(t *table.Table) {
	t.Options.Hints = map[string]string{}
	hasUsersMoney := t.Options.Map["amount"] != "" || t.Options.Map["unit_price"] != ""
	for field := range ordersSchema.Fields {
		if field == categoryField || field == subcategoryField || field == categoryIDField {
			continue
		}
		keys := slices.DeleteFunc(strings.Fields(c[field]), func(key string) bool { return !t.Has(key) })
		if hasUsersMoney && slices.Contains(discountFields, field) {
			keys = nil // The user's column may be after the discount.
		}
		if field != statusField && len(keys) > 1 {
			keys = keys[:1]
		}
		t.Options.Hints[fields[field].Name] = strings.Join(keys, ",")
		if len(keys) == 1 && isRepeated(t.Header, keys[0]) {
			// A hint names a header, so it cannot choose between two that are alike.
			t.Options.Map = withDefault(t, t.Options.Map, field, "#"+strconv.Itoa(t.Column(keys[0])+1))
		}
	}
}

func isRepeated(header []string, key string) bool {
	count := 0
	for _, text := range header {
		if cell.Key(text) == key {
			count++
		}
	}
	return count > 1
}

// assume gives a field the same value in every row, unless the user has said otherwise.
func assume(t *table.Table, field int, value string) {
	t.Options.Set = withDefault(t, t.Options.Set, field, value)
}

// withDefault returns a copy of an option with a value for a field that the user has neither mapped nor set.
// It copies because the user's options are shared by all files.
func withDefault(t *table.Table, option map[string]string, field int, value string) map[string]string {
	name := fields[field].Name
	_, isMapped := t.Options.Map[name]
	_, isSet := t.Options.Set[name]
	if isMapped || isSet {
		return option
	}
	copied := map[string]string{name: value}
	maps.Copy(copied, option)
	return copied
}

// markUsername makes a marketplace's user name look like an address, so that the service hashes it.
// A masked name such as a***z is no buyer, since many people share it.
func (r *rowReader) markUsername(platform string) {
	buyer := &r.record[buyerField]
	switch {
	case r.layout.isNamed(buyerField) || cell.IsNull(*buyer):
	case strings.Contains(*buyer, "**"):
		*buyer = ""
	default:
		*buyer += "@" + platform
	}
}

// translateStatus replaces a platform's own status, by its key, with the usual word for what it means.
func (r *rowReader) translateStatus(meanings map[string]string) {
	if meaning, isKnown := meanings[cell.Key(r.record[statusField])]; isKnown {
		r.record[statusField] = meaning
	}
}

// orElse fills a field that is empty in this row from another column, unless the user has named the field's own.
func (r *rowReader) orElse(field int, keys string) {
	if cell.IsNull(r.record[field]) && !r.layout.isNamed(field) && r.layout.columns.Has(field) {
		r.record[field] = r.firstCell(keys)
	}
}

// firstCell returns the row's cell under the first of some keys that the table has.
func (r *rowReader) firstCell(keys string) string {
	for key := range strings.FieldsSeq(keys) {
		if r.layout.table.Has(key) {
			return r.cell(key)
		}
	}
	return ""
}
