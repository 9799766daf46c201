package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
)

// Columns says where a table keeps each field of a schema.
type Columns struct {
	table  *Table
	schema *Schema
	// Of lists each field's columns, by the field's place in the schema.
	Of [][]int
	// Constant holds the value of each field that the user has set for every row.
	Constant []string
}

// Bind finds the table's columns. If two fit a field equally well, it returns an error that asks the user to choose,
// unless the field is among the unimportant ones. Then the first column wins.
func (t *Table) Bind(schema *Schema, unimportant ...int) (*Columns, error) {
	c := &Columns{
		table:    t,
		schema:   schema,
		Of:       make([][]int, len(schema.Fields)),
		Constant: make([]string, len(schema.Fields)),
	}
	isChosen, err := c.bindChosen()
	if err != nil {
		return nil, err
	}
	c.bindByHeader(isChosen)
	for field, columns := range c.Of {
		if len(columns) < 2 || isChosen[field] || schema.Fields[field].Every {
			continue
		}
		if !slices.Contains(unimportant, field) {
			return nil, c.Explain("%s could be %s. Choose with %v",
				schema.Fields[field].Name, c.quote(columns, " or "), c.Advise(field, columns[0]))
		}
		c.Of[field] = columns[:1]
	}
	return c, c.checkRequired()
}

// bindChosen binds the fields that the options set, map or hint at, and marks them.
func (c *Columns) bindChosen() (isChosen []bool, _ error) {
	isChosen = make([]bool, len(c.schema.Fields))
	for index, field := range c.schema.Fields {
		if value, isSet := c.table.Options.Set[field.Name]; isSet {
			c.Constant[index] = value
			isChosen[index] = true
			continue
		}
		var names string
		names, isChosen[index] = c.table.mapping(field)
		if !isChosen[index] || names == "" {
			continue
		}
		columns, err := columnsNamed(c.table.Header, names, field.Several)
		if err != nil {
			return nil, c.Explain("%v: %v", c.mapAdvice(index, names), err)
		}
		c.Of[index] = columns
	}
	return isChosen, nil
}

// mapping returns the names of the columns that the options give for a field.
func (t *Table) mapping(field Field) (names string, isMapped bool) {
	if names, isMapped := t.Options.Map[field.Name]; isMapped {
		return names, true
	}
	names, isHinted := t.Options.Hints[field.Name]
	if names == "" {
		return "", isHinted
	}
	_, err := columnsNamed(t.Header, names, field.Several)
	return names, err == nil && names[0] != '#'
}

// bindByHeader gives each of the other fields the free columns whose headers name it best.
func (c *Columns) bindByHeader(isChosen []bool) {
	taken := slices.Concat(c.Of...)
	ranks := make([]int, len(c.schema.Fields))
	for column, header := range c.table.Header {
		match, isKnown := c.schema.Match(header)
		if !isKnown || isChosen[match.Field] || slices.Contains(taken, column) {
			continue
		}
		field := match.Field
		takesEvery := c.schema.Fields[field].Every
		switch {
		case len(c.Of[field]) == 0 || match.Rank < ranks[field] && !takesEvery:
			c.Of[field] = []int{column}
			ranks[field] = match.Rank
		case match.Rank == ranks[field] || takesEvery:
			c.Of[field] = append(c.Of[field], column)
		}
	}
}

func (c *Columns) checkRequired() error {
	var names []string
	var advice []input.Advice
	var last Field
	for _, group := range c.schema.Required {
		if !slices.ContainsFunc(group, c.Has) {
			last = c.schema.Fields[group[0]]
			names = append(names, last.Name)
			advice = append(advice, c.AdviseAny(group[0]))
		}
	}
	if len(names) == 0 {
		return nil
	}
	problem := input.Errorf("found no column for %s. Name it with %v", strings.Join(names, ", "), input.Join(advice, " "))
	// One value for every row would be wrong if a column holds the field, or if the table is of another kind.
	if similar := c.resembling(last); len(similar) > 0 {
		return c.Explain("%v. Perhaps %s is in %s", problem, last.Name, c.quote(similar, " or "))
	}
	if c.schema.TakesConstants && len(names) == 1 {
		return c.Explain("%v, or give every row one value with %v", problem, input.Set.Field(last.Name, "VALUE"))
	}
	return c.Explain("%v", problem)
}

// resembling returns the first few columns whose headers resemble a field's.
func (c *Columns) resembling(field Field) []int {
	const maxShown = 5
	var columns []int
	for column, header := range c.table.Header {
		if field.Resembles != nil && len(columns) < maxShown && field.Resembles.MatchString(cell.Key(header)) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Has reports whether a field has a column or a constant.
func (c *Columns) Has(field int) bool { return len(c.Of[field]) > 0 || c.Constant[field] != "" }

// IsMapped reports whether the user has named a field's column, or has left the field out.
func (c *Columns) IsMapped(field int) bool {
	return c.table.Options.IsMapped(c.schema.Fields[field].Name)
}

// IsNamed reports whether the user has mapped a field or set it. No rule may then overrule that.
func (c *Columns) IsNamed(field int) bool { return c.IsMapped(field) || c.Constant[field] != "" }

// IsGuessed reports whether a field has a column that the user has not named.
func (c *Columns) IsGuessed(field int) bool { return !c.IsNamed(field) && len(c.Of[field]) > 0 }

// First returns a field's first column, or -1.
func (c *Columns) First(field int) int {
	if len(c.Of[field]) == 0 {
		return -1
	}
	return c.Of[field][0]
}

// Path joins the cells of a field's columns into a category path, up to the first empty one.
func (c *Columns) Path(rows *Rows, field int) string {
	columns := c.Of[field]
	if len(columns) == 0 {
		return c.Constant[field]
	}
	joined := rows.Cell(columns[0])
	for _, column := range columns[1:] {
		level := rows.Cell(column)
		if joined == "" || level == "" {
			break
		}
		joined += " > " + level
	}
	return joined
}

// Advise returns the advice to take a field from some columns or, with none, to leave it out.
func (c *Columns) Advise(field int, columns ...int) input.Advice {
	var names []string
	for _, column := range columns {
		names = append(names, c.reference(column))
	}
	// Several names share one pair of quotes.
	return c.mapAdvice(field, strings.ReplaceAll(strings.Join(names, ","), `","`, ","))
}

// AdviseAny returns the advice to name a field's column, where no column suggests itself.
func (c *Columns) AdviseAny(field int) input.Advice { return c.mapAdvice(field, "COLUMN") }

func (c *Columns) mapAdvice(field int, names string) input.Advice {
	// With one field there is no need to say which is meant.
	if len(c.schema.Fields) == 1 {
		return input.Column.To(names)
	}
	return input.Map.Field(c.schema.Fields[field].Name, names)
}

// reference names a column so that columnNamed finds it, quoted for a shell.
func (c *Columns) reference(column int) string {
	if _, err := columnNamed(c.table.Header, c.table.Header[column]); err != nil {
		return fmt.Sprintf("'#%d'", column+1)
	}
	return fmt.Sprintf("%q", c.table.Header[column])
}

// Fault returns the fault of a field's value, under the field's header.
func (c *Columns) Fault(field int, value string, problem error) *input.Error {
	fault := input.CellError(c.label(field), value, problem)
	fault.IsConstant = c.Constant[field] != ""
	return fault
}

// label returns a field's headers, or its name if it has no column.
func (c *Columns) label(field int) string {
	var headers []string
	if c.Constant[field] == "" {
		for _, column := range c.Of[field] {
			headers = append(headers, c.table.Header[column])
		}
	}
	return cmp.Or(strings.Join(headers, ", "), c.schema.Fields[field].Name)
}

// Explain returns a fault of the table's columns, which lists the header. Its arguments are those of input.Errorf.
func (c *Columns) Explain(format string, args ...any) error {
	const maxShown = 100
	var shown []int
	for column, header := range c.table.Header {
		if header != "" && len(shown) < maxShown {
			shown = append(shown, column)
		}
	}
	return input.InFile(c.table.Name, input.Errorf("%v\nThe header, on line %d, has these columns: %s",
		input.Errorf(format, args...), c.table.headerLine, c.quote(shown, ", ")))
}

// String lists the columns that were chosen.
func (c *Columns) String() string {
	var chosen []string
	for index, field := range c.schema.Fields {
		switch {
		case c.Constant[index] != "":
			chosen = append(chosen, fmt.Sprintf("%s is always %q", field.Name, c.Constant[index]))
		case !c.Has(index):
		case c.label(index) == field.Name:
			chosen = append(chosen, field.Name)
		default:
			chosen = append(chosen, field.Name+"="+c.quote(c.Of[index], "+"))
		}
	}
	return strings.Join(chosen, ", ")
}

// Headers returns the headers of each field that has any column.
func (c *Columns) Headers() map[string]string {
	headers := map[string]string{}
	for index, field := range c.schema.Fields {
		if len(c.Of[index]) > 0 {
			headers[field.Name] = c.label(index)
		}
	}
	return headers
}

func (c *Columns) quote(columns []int, between string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = fmt.Sprintf("%q", input.Shorten(c.table.Header[column]))
	}
	return strings.Join(quoted, between)
}
