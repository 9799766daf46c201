package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/catalogfile"
	"github.com/brisk/brisk/internal/orderfile"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/report"
	"github.com/brisk/brisk/internal/source"
	"github.com/brisk/brisk/internal/table"
)

// readFile opens a file, shows progress while read runs, and tells how it went.
func (j *rankJob) readFile(path string, read func(*source.File) (*table.Report, error)) error {
	file, err := source.Open(path, j.stdin, j.encoding)
	if err != nil {
		return err
	}
	defer file.Close()
	return j.watch(file, read)
}

func (j *rankJob) watch(file *source.File, read func(*source.File) (*table.Report, error)) error {
	j.log.reading(file)
	outcome, err := read(file)
	if err != nil {
		return j.skipAdvice(err)
	}
	j.tellOfFile(outcome)
	return nil
}

func (j *rankJob) skipAdvice(err error) error {
	if bad := (*table.RowError)(nil); errors.As(err, &bad) && !bad.Fatal {
		return fmt.Errorf("%w. Correct the row, or pass --skip-bad-rows to leave such rows out", err)
	}
	return err
}

func (j *rankJob) readCategories() (tree *catalog.Tree, err error) {
	if j.categories == "" {
		return catalog.NewTree(), nil
	}
	err = j.readFile(j.categories, func(file *source.File) (outcome *table.Report, err error) {
		tree, outcome, err = catalogfile.ReadCategories(file, j.reading)
		return outcome, err
	})
	return tree, err
}

// openedCatalog is the catalog file, if there is one, with its columns found.
type openedCatalog struct {
	file     *source.File
	products *catalogfile.Products
}

func (j *rankJob) openCatalog() (c openedCatalog, err error) {
	if j.catalog == "" {
		return c, nil
	}
	if c.file, err = source.Open(j.catalog, j.stdin, j.encoding); err != nil {
		return c, err
	}
	options := catalogfile.Options{Options: j.catalogTable, NeedsStock: j.rules.InStockOnly, NeedsReleases: j.kind == report.New}
	if c.products, err = catalogfile.OpenProducts(c.file, options); err != nil {
		c.file.Close()
	}
	return c, err
}

func (c openedCatalog) close() {
	if c.products != nil {
		c.products.Close()
		c.file.Close()
	}
}

func (j *rankJob) readCatalog(c openedCatalog, tree *catalog.Tree) (products *catalog.Catalog, err error) {
	err = j.watch(c.file, func(*source.File) (outcome *table.Report, err error) {
		products, outcome, err = c.products.Read(tree)
		return outcome, err
	})
	return products, err
}

// readOrders reads the order files and the returns. named holds the names that
// they give products and, where there is no catalog, the categories.
func (j *rankJob) readOrders(tree *catalog.Tree) (shard *count.Shard, named *catalog.Catalog, err error) {
	paths, skipped, err := source.Expand(j.paths, []string{j.catalog, j.categories, j.returns})
	if err != nil {
		return nil, nil, err
	}
	if len(skipped) > 0 {
		j.log.info("Passed over %s of other kinds: %s", report.Count(len(skipped), "file"), report.Examples(skipped))
	}

	shard = count.NewShard(0, 1)
	builder := catalog.NewBuilder(tree)
	var sinks []orderfile.Sink
	var flushes []func() error
	for range parallel.Workers() {
		events, products := shard.NewWriter(), builder.NewWriter()
		sinks, flushes = append(sinks, orderfile.Sink{Event: events.Add, Product: products.Add}), append(flushes, events.Flush, products.Flush)
	}
	if err := j.readEvents(paths, sinks); err != nil {
		return nil, nil, err
	}
	for _, flush := range flushes {
		if err := flush(); err != nil {
			return nil, nil, err
		}
	}
	named, err = builder.Build()
	return shard, named, err
}

func (j *rankJob) readEvents(paths []string, sinks []orderfile.Sink) error {
	options := orderfile.Options{
		Options: j.orderTable, NeedsAmounts: j.rules.Metric == board.Revenue, NeedsRegions: j.region != "",
		NeedsCategories: j.catalog == "", NeedsBuyers: j.rules.BuyerCap > 0 || j.rules.MinBuyers > 1,
	}
	for _, path := range paths {
		err := j.readOrderFile(path, options, sinks)
		switch inFolder := !slices.Contains(j.paths, path); {
		// A folder of daily exports may have a day without orders.
		case inFolder && errors.Is(err, source.ErrEmpty):
			j.log.warn("%v", err)
		case inFolder && err != nil && catalogName.MatchString(filepath.Base(path)):
			return fmt.Errorf("%w\nIf this file lists products or categories, name it with --catalog or --categories", err)
		case err != nil:
			return err
		}
	}
	if j.returns == "" {
		return nil
	}
	return j.readFile(j.returns, func(file *source.File) (*table.Report, error) {
		return orderfile.ReadReturns(file, j.returnsTable, sinks)
	})
}

var catalogName = regexp.MustCompile(`(?i)catalog|product|categor|taxonomy`)

func (j *rankJob) readOrderFile(path string, options orderfile.Options, sinks []orderfile.Sink) error {
	file, err := source.Open(path, j.stdin, j.encoding)
	if err != nil {
		return err
	}
	defer file.Close()
	sheets := j.sheets
	if file.Format != source.XLSX && len(sheets) > 0 {
		j.log.warn("%s is no workbook, so --sheet does not apply to it", file.Name)
	}
	if file.Format != source.XLSX || len(sheets) == 0 {
		sheets = []string{""}
	}
	for _, options.Sheet = range sheets {
		if err := j.watch(file, func(*source.File) (*table.Report, error) { return orderfile.Read(file, options, sinks) }); err != nil {
			return err
		}
	}
	return nil
}
