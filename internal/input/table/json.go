package table

import (
	"errors"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/jsonfile"
	"github.com/brisk/brisk/internal/input/source"
)

// openJSON reads objects as rows. A first pass finds their fields, which become the header.
func (t *Table) openJSON() error {
	fields := jsonFields{columns: map[string]int{}}
	var walker, listWalker jsonfile.Walker
	var size int64
	err := jsonfile.Each(t.file, 1, func(_ int, text string, line int) error {
		size += int64(len(text))
		return onLine(line, walker.Fields(text, fields.add))
	})
	if err != nil {
		return err
	}

	t.Form = "JSON, with its first object counted as line 2"
	cells := make([]string, len(fields.names))
	setCell := func(name string, value jsonfile.Value) error {
		text, err := jsonCell(value, &listWalker)
		cells[fields.columns[name]] = text
		return err
	}
	return t.cacheRows(size, func(emit func([]string) error) error {
		if err := emit(fields.names); err != nil {
			return err
		}
		return jsonfile.Each(t.file, 1, func(_ int, text string, line int) error {
			clear(cells)
			if err := walker.Fields(text, setCell); err != nil {
				return onLine(line, err)
			}
			return emit(cells)
		})
	})
}

func onLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return input.Errorf("line %d: %v", line, err)
}

// jsonFields collects the names that the objects of a file have.
type jsonFields struct {
	names     []string
	columns   map[string]int
	nameBytes int
}

func (f *jsonFields) add(name string, _ jsonfile.Value) error {
	if _, isKnown := f.columns[name]; isKnown {
		return nil
	}
	name = strings.Clone(name)
	f.columns[name] = len(f.names)
	f.names = append(f.names, name)
	f.nameBytes += len(name)
	switch {
	case len(f.names) > MaxColumns:
		return errManyColumns
	case f.nameBytes > source.MaxRowBytes:
		return errors.New("the names of the fields are past the limit of 1 MiB for a row")
	}
	return nil
}

func jsonCell(value jsonfile.Value, walker *jsonfile.Walker) (string, error) {
	switch {
	case value.IsList():
		elements, err := walker.Texts(value)
		return strings.Join(elements, "|"), err
	case value.IsNumber():
		return cell.Unambiguous(value.Text()), nil
	}
	return value.Text(), nil
}
