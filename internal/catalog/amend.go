package catalog

import (
	"slices"
	"sort"

	"github.com/brisk/brisk/internal/base/intern"
)

// maxAmended bounds a catalog's amended products, since each change writes them all. The next one makes a new base.
const maxAmended = 20_000

// Amend is Apply in time that follows the changes, and not the catalog. Its result has the same base and tree.
//
// It reports false, and leaves the changes to Apply, if they are many or faulty, if they change a parent or an alias, or
// if they add a category to the tree or may take one away.
func (c *Catalog) Amend(changes *Changes) (_ *Catalog, isAmended bool) {
	amended := changes.Len()
	if c.amendments != nil {
		amended += len(c.amendments.numbers)
	}
	if c.file == nil || amended > maxAmended || len(c.groups) >= int(amendedBit) || c.changesFamilies(changes) {
		return nil, false
	}
	b := NewBuilder(c.Tree.frozen())
	b.declared = c.hasDeclaredTree
	b.isFlat = true
	w := b.NewWriter()
	for index := range intern.Parts {
		if c.applyToPart(w, index, &changes.parts[index], slices.Values(c.touchedIn(index, changes))) != nil {
			return nil, false
		}
	}
	products, err := b.Build()
	if err != nil {
		return nil, false
	}
	next, err := c.base().WithAmendments(products)
	if err != nil || next.mayEmptyCategory() {
		return nil, false
	}
	return next, true
}

// touchedIn returns the products of one part that are amended, or are about to be.
func (c *Catalog) touchedIn(index int, changes *Changes) []Product {
	products := slices.Collect(c.amendedIn(index))
	for row := range changes.rowsIn(index) {
		if p := c.find(row.ID); p != Unlisted {
			products = append(products, p)
		}
	}
	slices.Sort(products)
	return slices.Compact(products)
}

func (c *Catalog) changesFamilies(changes *Changes) bool {
	for pair := range changes.removedAlias {
		if c.hasAlias(pair[0], pair[1]) {
			return true
		}
	}
	for index := range intern.Parts {
		for row := range changes.rowsIn(index) {
			parentID := row.ID
			if p := c.find(row.ID); p != Unlisted {
				parentID = c.row(p).ParentID
			}
			isNew := func(alias string) bool { return isStorableAlias(alias) && !c.hasAlias(alias, row.ID) }
			if row.ParentID != "" && row.ParentID != parentID || slices.ContainsFunc(row.Aliases, isNew) {
				return true
			}
		}
	}
	return false
}

func (c *Catalog) hasAlias(wanted, owner string) bool {
	_, found := sort.Find(c.aliasCount(), func(i int) int {
		alias, id := c.alias(i)
		return slices.Compare([]string{wanted, owner}, []string{alias, id})
	})
	return found
}

// mayEmptyCategory reports whether the amendments have taken a category's last product away. Apply would drop that
// category, unless it is declared.
func (c *Catalog) mayEmptyCategory() bool {
	base := c.base()
	departures := map[Category]int{}
	for p := range c.amendments.numbers {
		if !c.isStored(p) {
			continue
		}
		now := c.Categories(nil, c.Membership(p))
		for _, category := range base.Categories(nil, base.Membership(p)) {
			if category >= base.firstUndeclared && !slices.Contains(now, category) {
				departures[category]++
			}
		}
	}
	for category, products := range departures {
		if base.derived.categorySizes(base)[category] <= products {
			return true
		}
	}
	return false
}
