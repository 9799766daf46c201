package catalog

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/intern"
)

// HiddenIDs returns, sorted, each id that a list made with an earlier catalog may show a hidden product under: its own,
// those of its variants, and its plain aliases, which include the ids that it has had before. The strings are copies.
func (c *Catalog) HiddenIDs() []string {
	var ids []string
	for i := range c.parts {
		for number := range uint32(c.parts[i].ids.Len()) {
			p := intern.RefOf(uint8(i), number)
			if c.IsHidden(p) || c.IsHidden(c.Family(p)) {
				ids = append(ids, strings.Clone(c.ID(p)))
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	for i := range c.aliasCount() {
		alias, owner := c.alias(i)
		if !isPlainAlias(alias) || !c.IsHidden(c.Family(c.find(owner))) {
			continue
		}
		// Another product, which is shown, may have the alias too.
		if c.IsHidden(c.Family(c.Resolve(alias))) {
			ids = append(ids, strings.Clone(alias))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// IsHidden reports whether the listing says that its product is hidden.
func (l *Listing) IsHidden() bool { return l.value(HiddenFact) == "true" }

// MayChangeHidden reports whether HiddenIDs can differ once the listing has replaced an older state of itself.
// Most news, such as a shown product's stock, cannot change them.
func (l *Listing) MayChangeHidden(old *Listing) bool {
	hasChanged := func(fact Fact) bool {
		now, before := l.Facts[fact], old.Facts[fact]
		return now.Change != before.Change || now.IsFirst != before.IsFirst
	}
	return l.IsHidden() || hasChanged(HiddenFact) || hasChanged(IDFact)
}
