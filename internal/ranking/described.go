package ranking

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// Limits of what sales may say of products. A shop past them needs a catalog.
const (
	maxDescribedProducts   = 10_000_000
	maxDescribedCategories = 64
)

// descriptions holds the names and categories that sales have given their products. They serve as the catalog where there is none.
type descriptions struct {
	products map[string]*described
	// version counts all changes, and edition those that change a catalog made of them.
	version, savedVersion, edition int64
	// overLimit counts the descriptions that there was no room for.
	overLimit int64
	trimmedAt order.Time
	// purgedAt is the time of the last purge that the names have been through.
	purgedAt order.Time
}

// described holds each thing said with the time of the newest sale that said it.
type described struct {
	name       string
	namedAt    order.Time
	categories []describedCategory
}

type describedCategory struct {
	text    string
	onePath bool
	at      order.Time
}

func (d *descriptions) add(said *order.Description) {
	p := d.products[said.ProductID]
	if p == nil {
		if len(d.products) == maxDescribedProducts {
			d.overLimit++
			return
		}
		if p = (&described{}); d.products == nil {
			d.products = map[string]*described{}
		}
		d.products[strings.Clone(said.ProductID)] = p
	}
	d.version++
	if said.Name != "" && (p.name == "" || said.Time > p.namedAt || said.Time == p.namedAt && said.Name < p.name) {
		if p.namedAt = said.Time; said.Name != p.name {
			p.name = strings.Clone(said.Name)
			d.edition++
		}
	}
	switch at := slices.IndexFunc(p.categories, func(c describedCategory) bool { return c.text == said.Category && c.onePath == said.OnePath }); {
	case said.Category == "":
	case at >= 0:
		p.categories[at].at = max(p.categories[at].at, said.Time)
	case len(p.categories) == maxDescribedCategories:
		d.overLimit++
	default:
		p.categories = append(p.categories, describedCategory{strings.Clone(said.Category), said.OnePath, said.Time})
		d.edition++
	}
}

// trim drops what only sales before since have said, and reports whether there was any.
func (d *descriptions) trim(since order.Time) (trimmed bool) {
	if since == d.trimmedAt {
		return false
	}
	d.trimmedAt = since
	for id, p := range d.products {
		before := len(p.categories)
		p.categories = slices.DeleteFunc(p.categories, func(c describedCategory) bool { return c.at < since })
		if trimmed = trimmed || len(p.categories) < before; p.name != "" && p.namedAt < since {
			p.name, trimmed = "", true
		}
		if p.name == "" && len(p.categories) == 0 {
			delete(d.products, id)
		}
	}
	if trimmed {
		d.version++
		d.edition++
	}
	return trimmed
}

// encode returns the descriptions as a batch, which is also their file.
func (d *descriptions) encode() []byte {
	var batch order.Batch
	for id, p := range d.products {
		if p.name != "" {
			batch.Describe(&order.Description{ProductID: id, Name: p.name, Time: p.namedAt})
		}
		for _, c := range p.categories {
			batch.Describe(&order.Description{ProductID: id, Category: c.text, OnePath: c.onePath, Time: c.at})
		}
	}
	return batch.Bytes()
}

var errOnlyDescriptions = errors.New("holds an event among its descriptions")

func eachDescription(data []byte, visit func(*order.Description)) error {
	return order.ReadBatch(data, func(*order.Event) error { return errOnlyDescriptions }, func(said *order.Description) error {
		visit(said)
		return nil
	})
}

func readDescriptions(file *stored.File) (d descriptions, err error) {
	defer runtime.KeepAlive(file)
	err = eachDescription(file.Bytes, d.add)
	d.savedVersion = d.version
	return d, err
}

// describedCatalog makes a catalog of encoded descriptions. It leaves out the
// categories that the tree cannot take, and returns why for the first of them.
func describedCatalog(files []*stored.File, tree *catalog.Tree) (built *catalog.Catalog, leftOut, err error) {
	builder := catalog.NewBuilder(tree)
	writer := builder.NewWriter()
	defer runtime.KeepAlive(files)
	for _, file := range files {
		err = cmp.Or(err, eachDescription(file.Bytes, func(said *order.Description) {
			row := catalog.Row{ID: said.ProductID, Name: said.Name, Category: said.Category, OnePath: said.OnePath}
			leftOut = cmp.Or(leftOut, writer.Add(&row))
		}))
	}
	if err = cmp.Or(err, writer.Flush()); err != nil {
		return nil, nil, err
	}
	built, err = builder.Build()
	return built, leftOut, err
}
