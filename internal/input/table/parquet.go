package table

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go"
)

func (t *Table) openParquet() (err error) {
	defer refuseDamage("Parquet file", &err)
	done, err := AdmitParquet(t.file)
	if err != nil {
		return err
	}
	t.release = sync.OnceFunc(done)
	content := t.file.Stored()
	opened, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged("Parquet file", err)
	}
	t.isOversized, err = measureColumns(t.file, opened, measuringWorkers(t.file))
	if err != nil {
		return err
	}
	leaves := leavesOf(nil, opened.Root())
	var names []string
	for _, column := range leaves {
		names = append(names, columnName(column.Path()))
	}
	if len(t.isOversized) > 0 && !slices.Contains(t.isOversized, false) {
		return fmt.Errorf("column %q %w", names[0], errOversizedColumn)
	}

	t.Form = "Parquet"
	t.openTyped = func() rowSource {
		return &parquetRows{names: names, leaves: leaves, isOversized: t.isOversized, groups: opened.RowGroups()}
	}
	return nil
}

func columnName(path []string) string {
	// A list of plain values keeps the list's own name.
	name := strings.TrimSuffix(strings.TrimSuffix(strings.Join(path, "."), ".list.element"), ".list.item")
	if strings.Contains(name, ".list.") {
		name += " (nested, not read)"
	}
	return name
}
