package shard

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

// Limits of what sales may say of products. A shop past them needs a catalog.
const (
	maxDescribedProducts   = 10_000_000
	maxDescribedCategories = 64
)

// descriptions holds the names and categories that sales have given their products.
// They serve as the catalog where there is none.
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

// purge drops all names, unless they have come after a purge at that time.
func (d *descriptions) purge(at order.Time) {
	if at <= d.purgedAt {
		return
	}
	d.purgedAt = at
	for id, p := range d.products {
		p.name, p.namedAt = "", 0
		if len(p.categories) == 0 {
			delete(d.products, id)
		}
	}
	d.version++
	d.edition++
}

// addStored takes a description from a batch that was stored at the given time.
func (d *descriptions) addStored(said order.Description, stored order.Time) {
	if d.purgedAt > 0 && stored <= d.purgedAt {
		said.Name = ""
	}
	if said.Name != "" || said.Category != "" {
		d.add(&said)
	}
}

// add keeps none of its argument's strings.
func (d *descriptions) add(said *order.Description) {
	product := d.products[said.ProductID]
	if product == nil {
		if len(d.products) == maxDescribedProducts {
			d.overLimit++
			return
		}
		if d.products == nil {
			d.products = map[string]*described{}
		}
		product = &described{}
		d.products[strings.Clone(said.ProductID)] = product
	}
	d.version++
	if said.Name != "" {
		d.addName(product, said)
	}
	if said.Category != "" {
		d.addCategory(product, said)
	}
}

// addName keeps the newest name. Of two that are as new it keeps the smaller, so that their order does not matter.
func (d *descriptions) addName(product *described, said *order.Description) {
	isNewer := said.Time > product.namedAt || said.Time == product.namedAt && said.Name < product.name
	if product.name != "" && !isNewer {
		return
	}
	product.namedAt = said.Time
	if said.Name != product.name {
		product.name = strings.Clone(said.Name)
		d.edition++
	}
}

func (d *descriptions) addCategory(product *described, said *order.Description) {
	at := slices.IndexFunc(product.categories, func(c describedCategory) bool {
		return c.text == said.Category && c.onePath == said.OnePath
	})
	switch {
	case at >= 0:
		product.categories[at].at = max(product.categories[at].at, said.Time)
	case len(product.categories) == maxDescribedCategories:
		d.overLimit++
	default:
		category := describedCategory{text: strings.Clone(said.Category), onePath: said.OnePath, at: said.Time}
		product.categories = append(product.categories, category)
		d.edition++
	}
}

// trim drops what only sales before since have said, and reports whether there was any.
func (d *descriptions) trim(since order.Time) (isTrimmed bool) {
	if since == d.trimmedAt {
		return false
	}
	d.trimmedAt = since
	for id, product := range d.products {
		before := len(product.categories)
		product.categories = slices.DeleteFunc(product.categories, func(c describedCategory) bool { return c.at < since })
		if len(product.categories) < before {
			isTrimmed = true
		}
		if product.name != "" && product.namedAt < since {
			product.name = ""
			isTrimmed = true
		}
		if product.name == "" && len(product.categories) == 0 {
			delete(d.products, id)
		}
	}
	if isTrimmed {
		d.version++
		d.edition++
	}
	return isTrimmed
}

func readDescriptions(file *stored.File) (d descriptions, err error) {
	err = order.ReadDescriptions(file.Bytes, d.add)
	d.savedVersion = d.version
	return d, err
}
