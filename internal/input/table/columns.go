package table

import (
	"fmt"
	"slices"
	"strings"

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

// Bind finds the table's columns. Where two fit a field equally it asks the
// user, unless the field is among the unimportant ones: then the first wins.
func (t *Table) Bind(schema *Schema, unimportant ...int) (*Columns, error) {
	c := &Columns{table: t, schema: schema, Of: make([][]int, len(schema.Fields)), Constant: make([]string, len(schema.Fields))}
	taken := map[int]bool{}
	settled := map[int]bool{}
	for index, field := range schema.Fields {
		if value, set := t.Options.Set[field.Name]; set {
			c.Constant[index], settled[index] = value, true
		} else if names, mapped := t.mapping(field); mapped {
			if settled[index] = true; names == "" {
				continue
			}
			columns, err := columnsNamed(t.Header, names, field.Several)
			if err != nil {
				return nil, c.Explain("%s %s=%s: %v", t.Options.MapFlag, field.Name, names, err)
			}
			for _, column := range columns {
				c.Of[index], taken[column] = columns, true
			}
		}
	}

	ranks := make([]int, len(schema.Fields))
	for column, header := range t.Header {
		match, found := schema.Match(header)
		switch of := &c.Of[match.Field]; {
		case !found || taken[column] || settled[match.Field]:
		case len(*of) == 0 || match.Rank < ranks[match.Field] && !schema.Fields[match.Field].Every:
			*of, ranks[match.Field] = []int{column}, match.Rank
		case match.Rank == ranks[match.Field] || schema.Fields[match.Field].Every:
			*of = append(*of, column)
		}
	}
	for index, field := range schema.Fields {
		if columns := c.Of[index]; len(columns) > 1 && !settled[index] && !field.Every {
			if !slices.Contains(unimportant, index) {
				return nil, c.Explain("%s could be %s. Choose with %s %s=%s",
					field.Name, c.quote(columns, " or "), t.Options.MapFlag, field.Name, c.flagValue(columns[0]))
			}
			c.Of[index] = columns[:1]
		}
	}
	return c, c.checkRequired()
}

// mapping returns the columns that the user has named for a field.
func (t *Table) mapping(field Field) (names string, mapped bool) {
	if names, mapped = t.Options.Map[field.Name]; mapped {
		return names, true
	}
	names, isHinted := t.Options.Hints[field.Name]
	if names == "" {
		return "", isHinted
	}
	_, err := columnsNamed(t.Header, names, field.Several)
	return names, err == nil && names[0] != '#'
}

func (c *Columns) checkRequired() error {
	var missing, flags []string
	var last Field
	for _, group := range c.schema.Required {
		if !slices.ContainsFunc(group, c.Has) {
			last = c.schema.Fields[group[0]]
			name := last.Name
			missing, flags = append(missing, name), append(flags, fmt.Sprintf("%s %s=COLUMN", c.table.Options.MapFlag, name))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	advice := "Name it with " + strings.Join(flags, " ")
	// One value for every row would be wrong where a column holds the field, or the table is of another kind.
	if similar := c.resembling(last); len(similar) > 0 {
		advice += fmt.Sprintf(". Perhaps %s is in %s", missing[len(missing)-1], c.quote(similar, " or "))
	} else if flag := c.table.Options.SetFlag; flag != "" && len(missing) == 1 {
		advice += fmt.Sprintf(", or give every row one value with %s %s=VALUE", flag, missing[0])
	}
	return c.Explain("found no column for %s. %s", strings.Join(missing, ", "), advice)
}

// resembling returns the first few columns whose headers resemble a field's.
func (c *Columns) resembling(field Field) (columns []int) {
	const most = 5
	for column, header := range c.table.Header {
		if field.Resembles != nil && len(columns) < most && field.Resembles.MatchString(cell.Key(header)) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Flag returns what the user passes to take a field from some columns, or with none to leave it out.
func (c *Columns) Flag(field int, columns ...int) string {
	var names []string
	for _, column := range columns {
		names = append(names, c.flagValue(column))
	}
	value := strings.ReplaceAll(strings.Join(names, ","), `","`, ",")
	return fmt.Sprintf("%s %s=%s", c.table.Options.MapFlag, c.schema.Fields[field].Name, value)
}

// Has reports whether a field has a column or a constant.
func (c *Columns) Has(field int) bool { return len(c.Of[field]) > 0 || c.Constant[field] != "" }

// First returns a field's first column, or -1.
func (c *Columns) First(field int) int {
	if len(c.Of[field]) == 0 {
		return -1
	}
	return c.Of[field][0]
}

// Label returns what a message calls a field: its header, or else its name.
func (c *Columns) Label(field int) string {
	if c.Constant[field] != "" {
		return c.table.Options.SetFlag + " " + c.schema.Fields[field].Name
	}
	var headers []string
	for _, column := range c.Of[field] {
		headers = append(headers, c.table.Header[column])
	}
	if label := strings.Join(headers, ", "); label != "" {
		return label
	}
	return c.schema.Fields[field].Name
}

// Path joins the cells of a field's columns into a category path, up to the first empty one.
func (c *Columns) Path(rows *Rows, field int) string {
	columns := c.Of[field]
	if len(columns) == 0 {
		return c.Constant[field]
	}
	path := rows.Cell(columns[0])
	for _, column := range columns[1:] {
		level := rows.Cell(column)
		if path == "" || level == "" {
			break
		}
		path += " > " + level
	}
	return path
}

// Explain returns an error about the table's columns, which shows the ones found.
func (c *Columns) Explain(format string, args ...any) error {
	const most = 100
	var named []int
	for column, header := range c.table.Header {
		if header != "" && len(named) < most {
			named = append(named, column)
		}
	}
	return fmt.Errorf("%s: %s\nThe header, on line %d, has these columns: %s",
		c.table.Name, fmt.Sprintf(format, args...), c.table.headerLine, c.quote(named, ", "))
}

// String lists the columns that were chosen.
func (c *Columns) String() string {
	var chosen []string
	for index, field := range c.schema.Fields {
		switch label := c.Label(index); {
		case c.Constant[index] != "":
			chosen = append(chosen, fmt.Sprintf("%s is always %q", field.Name, c.Constant[index]))
		case !c.Has(index):
		case label == field.Name:
			chosen = append(chosen, label)
		default:
			chosen = append(chosen, field.Name+"="+c.quote(c.Of[index], "+"))
		}
	}
	return strings.Join(chosen, ", ")
}

func (c *Columns) quote(columns []int, between string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = fmt.Sprintf("%q", Shorten(c.table.Header[column]))
	}
	return strings.Join(quoted, between)
}

// flagValue names a column so that columnNamed finds it.
func (c *Columns) flagValue(column int) string {
	if _, err := columnNamed(c.table.Header, c.table.Header[column]); err != nil {
		return fmt.Sprintf("'#%d'", column+1)
	}
	return fmt.Sprintf("%q", c.table.Header[column])
}
