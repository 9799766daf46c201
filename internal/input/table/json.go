package table

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
)

// openJSON reads objects as rows. A first pass finds their fields, which become the header.
func (t *Table) openJSON(file *source.File) error {
	var header []string
	columns := map[string]int{}
	var object, list jsonfile.Walker
	var size, headerBytes int64
	eachObject := func(field func(name string, value jsonfile.Value) error, end func() error) error {
		return jsonfile.Each(file, 1, func(_ int, text string, line int) error {
			size += int64(len(text))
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
			headerBytes += int64(len(name))
		}
		if len(header) > MaxColumns {
			return errManyColumns
		} else if headerBytes > source.MaxRowBytes {
			return errors.New("the names of the fields are past the limit of 1 MiB for a row")
		}
		return nil
	}, func() error { return nil })
	if err != nil {
		return err
	}

	t.Form = "JSON, with its first object counted as line 2"
	return t.convertOnce(size, func(emit func([]string) error) error {
		cells := header
		flush := func() error {
			defer clear(cells)
			return emit(cells)
		}
		if err := flush(); err != nil {
			return err
		}
		return eachObject(func(name string, value jsonfile.Value) error {
			if column := columns[name]; value.IsList() {
				elements, err := list.Texts(value)
				cells[column] = joinList(elements)
				return err
			} else if cells[column] = value.Text(); value.IsNumber() {
				cells[column] = cell.Unambiguous(cells[column])
			}
			return nil
		}, flush)
	})
}
