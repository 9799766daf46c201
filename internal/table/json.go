package table

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/jsonfile"
	"github.com/brisk/brisk/internal/source"
)

// openJSON reads objects as rows. A first pass finds their fields, which become the header.
func (t *Table) openJSON(file *source.File) error {
	var header []string
	columns := map[string]int{}
	var object, list jsonfile.Walker
	eachObject := func(field func(name string, value jsonfile.Value) error, end func() error) error {
		return jsonfile.Each(file, 1, func(_ int, text string, line int) error {
			if err := object.Fields(text, field); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
			return end()
		})
	}
	err := eachObject(func(name string, _ jsonfile.Value) error {
		if _, known := columns[name]; !known {
			name = strings.Clone(name)
			columns[name], header = len(header), append(header, name)
		}
		if len(header) > MaxColumns {
			return errManyColumns
		}
		return nil
	}, func() error { return nil })
	if err != nil {
		return err
	}

	t.Form = "JSON, with its first object counted as line 2"
	return t.convertOnce(func(emit func([]string) error) error {
		cells := header
		flush := func() error {
			defer clear(cells)
			return emit(cells)
		}
		if err := flush(); err != nil {
			return err
		}
		return eachObject(func(name string, value jsonfile.Value) error {
			column := columns[name]
			if !value.IsList() {
				cells[column] = value.Text()
				return nil
			}
			return list.Elements(value, func(element jsonfile.Value) error {
				cells[column] = joinList(cells[column], element.Text())
				return nil
			})
		}, flush)
	})
}
