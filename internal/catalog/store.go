package catalog

import (
	"io"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

var (
	productsFormat   = stored.Format{Kind: "prod", Version: 4}
	categoriesFormat = stored.Format{Kind: "tree", Version: 1}
)

// WriteProducts stores the products, with their categories as the rows named them. The catalog must be whole.
func (c *Catalog) WriteProducts(out io.Writer) error {
	w := stored.NewWriter(out, productsFormat)
	c.labels.Store(w)
	w.Section(stored.Bytes(c.labelKinds))
	w.Section(stored.Bytes(c.groups))
	for i := range c.parts {
		p := &c.parts[i]
		p.ids.Store(w)
		for _, column := range [][]byte{
			stored.Bytes(p.memberships), stored.Bytes(p.marks), stored.Bytes(p.families), stored.Bytes(p.parents),
			stored.Bytes(p.releases),
		} {
			w.Section(column)
		}
		for _, column := range &p.texts {
			w.Section(stored.Bytes(column.spans))
			w.Section(column.text)
		}
	}
	c.aliases.Store(w)
	return w.Close()
}

// OpenProducts checks what WriteProducts wrote, and returns a view of it. It has no tree until On gives it one.
func OpenProducts(file *stored.File) (*Catalog, error) {
	s, err := stored.Open(file.Bytes, productsFormat)
	if err != nil {
		return nil, err
	}
	c := &Catalog{file: file}
	c.labels.Load(&s)
	c.labelKinds = stored.Array[labelKind](s.Next())
	c.groups = stored.Array[label](s.Next())
	for i := range c.parts {
		p := &c.parts[i]
		p.ids.Load(&s)
		p.memberships = stored.Array[Membership](s.Next())
		p.marks = stored.Array[mark](s.Next())
		p.families = stored.Array[Product](s.Next())
		p.parents = stored.Array[Product](s.Next())
		p.releases = stored.Array[order.Time](s.Next())
		for field := range p.texts {
			p.texts[field].spans = stored.Array[span](s.Next())
			p.texts[field].text = s.Next()
		}
	}
	c.aliases.Load(&s) // version 1 ends before them
	// Before version 3 no ShopFields were stored. Only a shop's export or its webhooks give aliases.
	if stored.VersionOf(file.Bytes) < 3 && c.HasAliases() {
		c.assumedShopFields = ShopText | ShopCategories
	}
	return c, nil
}

// WriteCategories stores a tree of declared categories.
func (t *Tree) WriteCategories(out io.Writer) error {
	var cells intern.Strings
	for _, row := range t.Declared() {
		cells.Append(row.ID)
		cells.Append(row.ParentID)
		cells.Append(row.Name)
	}
	w := stored.NewWriter(out, categoriesFormat)
	cells.Store(w)
	return w.Close()
}

// ReadCategories returns a copy of the tree that WriteCategories wrote.
func ReadCategories(data []byte) (*Tree, error) {
	s, err := stored.Open(data, categoriesFormat)
	if err != nil {
		return nil, err
	}
	var cells intern.Strings
	cells.Load(&s)
	t := NewTree()
	for i := uint32(0); int(i) < cells.Len() && err == nil; i += 3 {
		parent, _ := t.Find(cells.At(i + 1))
		_, err = t.add(cells.At(i), cells.At(i+2), parent)
	}
	return t, err
}
