package catalog

import "sync"

// derived has what takes a scan of a stored catalog, which all its amended forms share.
type derived struct {
	sizesOnce sync.Once
	sizes     []int

	hiddenOnce sync.Once
	hidden     []Product
}

// categorySizes counts the products that are directly in each category, once for each of their labels.
func (d *derived) categorySizes(c *Catalog) []int {
	d.sizesOnce.Do(func() {
		d.sizes = make([]int, c.Tree.Len())
		var direct []Category
		for p := range c.eachProduct {
			direct = c.Categories(direct[:0], c.Membership(p))
			for _, category := range direct {
				d.sizes[category]++
			}
		}
	})
	return d.sizes
}

// hiddenProducts returns those that are hidden, and the variants of those.
func (d *derived) hiddenProducts(c *Catalog) []Product {
	d.hiddenOnce.Do(func() {
		for p := range c.eachProduct {
			if c.IsHidden(p) || c.IsHidden(c.Family(p)) {
				d.hidden = append(d.hidden, p)
			}
		}
	})
	return d.hidden
}
