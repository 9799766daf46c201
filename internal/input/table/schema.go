package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// Field is something that a column can hold.
type Field struct {
	Name string
	// Headers lists the usual names of its column, as cell.Key gives them. Each
	// element holds names of equal standing, with spaces between; earlier elements win.
	Headers []string
	// Several lets the user name more than one column for it.
	Several bool
	// Every takes each column that matches, where otherwise two would be a question.
	Every bool
	// Resembles, if not nil, matches the keys of headers that Brisk does not know, but that may hold the field.
	Resembles *regexp.Regexp
}

// Schema is the fields of one kind of table.
type Schema struct {
	Fields []Field
	// Required lists groups of fields. A table needs one field from each.
	Required [][]int
	// SheetName is a word that marks the right sheet, where several would do.
	SheetName string
	// TakesConstants is set if the user can give a field one value for every row.
	TakesConstants bool

	matches map[string]Match
}

// Match is the field that a header names, and how well: 0 is best.
type Match struct{ Field, Rank int }

// NewSchema returns the schema of the fields.
func NewSchema(fields []Field, required ...[]int) *Schema {
	s := &Schema{Fields: fields, Required: required, matches: map[string]Match{}}
	for index, field := range fields {
		for rank, names := range field.Headers {
			for name := range strings.FieldsSeq(names) {
				s.matches[name] = Match{Field: index, Rank: rank}
			}
		}
	}
	return s
}

// maxHeaderBytes is more than any header that names a field has.
const maxHeaderBytes = 200

var bracketed = regexp.MustCompile(`\s*[(\[][^(\[]*[)\]]$`)

// Match finds the field that a header names. "Amount (EUR)" matches as "Amount" does.
func (s *Schema) Match(header string) (Match, bool) {
	if len(header) > maxHeaderBytes {
		return Match{}, false
	}
	match, found := s.matches[cell.Key(header)]
	if !found && strings.ContainsAny(header, "([") {
		match, found = s.matches[cell.Key(bracketed.ReplaceAllString(header, ""))]
	}
	return match, found
}

// FieldNamed returns the field that the user means by a name: its own, or one of its best headers.
func (s *Schema) FieldNamed(name string) (int, error) {
	var names []string
	for index, field := range s.Fields {
		if cell.Key(field.Name) == cell.Key(name) {
			return index, nil
		}
		names = append(names, field.Name)
	}
	if match, found := s.matches[cell.Key(name)]; found && match.Rank == 0 {
		return match.Field, nil
	}
	return 0, fmt.Errorf("%q is not a field; the fields are %s", name, strings.Join(names, ", "))
}

// fieldsOf returns the fields that a row would give as a header.
func (s *Schema) fieldsOf(row []string, options *input.Options) map[int]bool {
	fields := map[int]bool{}
	for _, text := range row {
		if match, found := s.Match(text); found {
			fields[match.Field] = true
		}
	}
	for index, field := range s.Fields {
		if wanted := cmp.Or(options.Map[field.Name], options.Hints[field.Name]); wanted != "" && wanted[0] != '#' {
			if _, err := columnsNamed(row, wanted, field.Several); err == nil {
				fields[index] = true
			}
		}
	}
	return fields
}

// fits reports whether a header has the required fields.
func (s *Schema) fits(header []string, options *input.Options) bool {
	fields := s.fieldsOf(header, options)
	isGiven := func(field int) bool { return fields[field] || options.Set[s.Fields[field].Name] != "" }
	for _, group := range s.Required {
		if !slices.ContainsFunc(group, isGiven) {
			return false
		}
	}
	return true
}

// columnsNamed finds the column with a name, or at a place such as #3, or several of those with commas.
func columnsNamed(header []string, names string, several bool) ([]int, error) {
	column, err := columnNamed(header, names)
	if err == nil || !several || !strings.Contains(names, ",") {
		return []int{column}, err
	}
	var columns []int
	for name := range strings.SplitSeq(names, ",") {
		column, err := columnNamed(header, name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// columnNamed prefers a header as it is written, then a place, and then a header with the same key.
func columnNamed(header []string, name string) (int, error) {
	name = cell.Trim(name)
	found := columnsLike(header, name, cell.Text)
	if len(found) == 0 {
		digits, isPlace := strings.CutPrefix(name, "#")
		if place, err := strconv.Atoi(digits); isPlace && err == nil && place >= 1 && place <= len(header) {
			return place - 1, nil
		}
		found = columnsLike(header, name, cell.Key)
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("no column is called %q", name)
	case 1:
		return found[0], nil
	}
	const problem = "%d columns are called %q; give one's place instead, such as #%d"
	return 0, fmt.Errorf(problem, len(found), name, found[0]+1)
}

// columnsLike returns the columns whose headers equal a name once both are normalized.
func columnsLike(header []string, name string, normalize func(string) string) []int {
	var found []int
	wanted := normalize(name)
	for column, text := range header {
		if wanted != "" && normalize(text) == wanted {
			found = append(found, column)
		}
	}
	return found
}

// Pairs reads what the user has said of fields, each as FIELD=TEXT. Its errors call the option by the given name.
func (s *Schema) Pairs(option string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%s takes a field, an equals sign and its column or value, not %q", option, pair)
		}
		field, err := s.FieldNamed(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option, err)
		}
		name = s.Fields[field].Name
		if _, repeated := values[name]; repeated {
			return nil, fmt.Errorf("%s names %s twice; keep one", option, name)
		}
		if !utf8.ValidString(value) {
			return nil, fmt.Errorf("%s: the text for %s is not UTF-8", option, name)
		}
		values[name] = cell.Trim(value)
	}
	return values, nil
}
