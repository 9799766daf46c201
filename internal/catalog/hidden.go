package catalog

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// HiddenIDs returns, sorted, each id that a list made with an earlier catalog may show a hidden product under: its own,
// those of its variants, its SKUs and earlier ids, and the names of its lines without a SKU. The strings are copies.
func (c *Catalog) HiddenIDs() []string {
	var ids []string
	for _, p := range slices.Concat(c.derived.hiddenProducts(c.base()), c.newlyHidden()) {
		if c.IsHidden(p) || c.IsHidden(c.Family(p)) {
			ids = append(ids, strings.Clone(c.ID(p)))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	for i := range c.aliasCount() {
		alias, owner := c.alias(i)
		head := c.Family(c.find(owner))
		if !c.IsHidden(head) {
			continue
		}
		id := order.LabelOf(alias)
		if strings.HasPrefix(alias, titleMark) {
			id = c.Name(head)
		}
		// Another product, which is shown, may have the same SKU or name.
		if c.Hides(id) {
			ids = append(ids, strings.Clone(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// newlyHidden returns the products that only the amendments hide, and the variants of those.
func (c *Catalog) newlyHidden() (products []Product) {
	if c.amendments == nil {
		return nil
	}
	for p := range c.amendments.numbers {
		if c.IsHidden(p) && !c.base().IsHidden(p) {
			products = append(products, p)
		}
	}
	if len(products) == 0 {
		return nil
	}
	for i := range c.parts {
		for number, head := range c.parts[i].families {
			if holder, _ := c.holder(head); holder != c && c.IsHidden(head) {
				products = append(products, intern.RefOf(uint8(i), uint32(number)))
			}
		}
	}
	return products
}

// HiddenTitles finds a hidden product by the name of a line without a SKU, such as "Sock - Red", with no catalog at
// hand. Its keys are title aliases. Those of hidden products are true. A shown product's is false, and is there only if
// it begins with a hidden one, since the longest title decides.
type HiddenTitles map[string]bool

// HiddenTitles returns those of the catalog. The strings are copies.
func (c *Catalog) HiddenTitles() HiddenTitles {
	titles := HiddenTitles{}
	// The aliases are sorted, so a title comes after those that it begins with.
	for i := range c.aliasCount() {
		alias, owner := c.alias(i)
		if !strings.HasPrefix(alias, titleMark) {
			continue
		}
		if c.IsHidden(c.Family(c.find(owner))) || titles.hideAlias(alias) {
			titles[strings.Clone(alias)] = c.IsHidden(c.pickUnique(c.owners(alias)))
		}
	}
	return titles
}

// Hide reports whether a line's name is that of a hidden product.
func (t HiddenTitles) Hide(name string) bool { return t.hideAlias(TitleAlias(name)) }

func (t HiddenTitles) hideAlias(name string) bool {
	for _, title := range titlesIn(name) {
		if isHidden, isKnown := t[title]; isKnown {
			return isHidden
		}
	}
	return false
}

// Hides reports whether an id, a SKU or else a line's name stands for a hidden product.
func (c *Catalog) Hides(id string) bool {
	p := c.Resolve(id)
	if p == Unlisted {
		p = c.Resolve(order.LineKey("", id))
	}
	return c.IsHidden(c.Family(p))
}

// IsHidden reports whether the listing says that its product is hidden.
func (l *Listing) IsHidden() bool { return l.value(HiddenFact) == "true" }

// MayChangeHidden reports whether HiddenIDs can differ once the listing has replaced an older state of itself.
// Most news, such as a shown product's stock, cannot change them.
func (l *Listing) MayChangeHidden(old *Listing) bool {
	hasChanged := func(fact Fact) bool {
		now := l.Facts[fact]
		before := old.Facts[fact]
		return now.Change != before.Change || now.IsFirst != before.IsFirst
	}
	return l.IsHidden() || hasChanged(HiddenFact) || hasChanged(IDFact)
}
