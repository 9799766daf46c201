package cli

import (
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/report"
)

func (j *rankJob) readCategories() (tree *catalog.Tree, err error) {
	if j.categories == "" {
		return catalog.NewTree(), nil
	}
	err = j.readFile(j.categories, j.catalogEncoding, categoriesSpelling,
		func(file *source.File) (outcome *input.Report, err error) {
			tree, outcome, err = catalogfile.ReadCategories(file, j.categoriesTable)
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
	c.file, err = source.Open(j.catalog, j.stdin, j.catalogEncoding)
	if err != nil {
		return c, catalogSpelling.Err(err)
	}
	options := catalogfile.Options{
		Options:       j.catalogTable,
		NeedsStock:    j.rules.InStockOnly,
		NeedsReleases: j.kind == report.New,
		NeedsFacets:   j.facets,
	}
	c.products, err = catalogfile.OpenProducts(c.file, options)
	if err != nil {
		c.file.Close()
	}
	return c, catalogSpelling.Err(err)
}

func (c openedCatalog) close() {
	if c.products != nil {
		c.products.Close()
		c.file.Close()
	}
}

func (j *rankJob) readCatalog(c openedCatalog, tree *catalog.Tree) (products *catalog.Catalog, err error) {
	tree.ListFacets(j.facets)
	err = j.watch(c.file, catalogSpelling, func(*source.File) (outcome *input.Report, err error) {
		products, outcome, err = c.products.Read(tree)
		return outcome, err
	})
	return products, err
}

// readOrders reads the order files and the returns. named holds the names that
// they give products and, where there is no catalog, the categories.
func (j *rankJob) readOrders(tree *catalog.Tree) (shard *count.Shard, named *catalog.Catalog, err error) {
	shard = count.NewShard(0, count.Placement{}, count.NewLabels(nil, nil))
	builder := catalog.NewBuilder(tree)
	var sinks []orderfile.Sink
	var flushes []func() error
	for range parallel.Workers() {
		events := shard.NewWriter()
		products := builder.NewWriter()
		sinks = append(sinks, orderfile.Sink{Event: events.Add, Product: products.Add})
		flushes = append(flushes, events.Flush, products.Flush)
	}
	options := orderfile.Options{
		NeedsAmounts: j.rules.NeedsAmounts(), NeedsTraits: j.rules.NeedsTraits(), NeedsRegions: j.region != "",
		NeedsCategories: j.catalog == "", NeedsBuyers: j.rules.BuyerCap > 0 || j.rules.MinBuyers > 1,
		NeedsChannels: len(j.rules.LeaveOut.Channels) > 0, NeedsTags: len(j.rules.LeaveOut.Tags) > 0,
		SkipsLineCheck: true, Where: j.conditions,
	}
	if j.orders != "" {
		if err := j.readOrdersTable(); err != nil {
			return nil, nil, err
		}
	}
	if err := j.readEvents(options, sinks); err != nil {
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

// readOrdersTable reads the file of --orders, so that its columns are added to the rows of the items.
func (j *rankJob) readOrdersTable() error {
	options := j.reading
	if j.ordersKey != "" {
		options.Map = map[string]string{"order_id": j.ordersKey}
	}
	// A folder of items may hold this file too.
	j.joined = j.orders
	return j.readFile(j.orders, j.encoding, usualSpelling, func(file *source.File) (outcome *input.Report, err error) {
		j.orderTable.Join, outcome, err = orderfile.ReadOrdersTable(file, options)
		return outcome, err
	})
}
