package catalog

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/order"
)

// An alias is another name of a product, which several may share: a SKU, a shop's number for it, its title, or a line
// key.

const (
	titleMark  = "\x1e"
	maxAliases = 10_000_000
)

var errManyAliases = errors.New("the products have more than the limit of 10 million SKUs and titles")

// TitleAlias returns the alias by which a line's name finds a product.
func TitleAlias(title string) string { return titleMark + strings.ToLower(CutName(title)) }

func isPlainAlias(alias string) bool {
	return !order.IsLineKey(alias) && !strings.HasPrefix(alias, titleMark)
}

func isStorableAlias(alias string) bool {
	return alias != "" && alias != titleMark && len(alias) <= len(titleMark)+MaxNameBytes
}

func (b *Builder) addAliases(id string, aliases ...string) error {
	b.treeMutex.Lock()
	defer b.treeMutex.Unlock()
	id = strings.Clone(id)
	for _, alias := range aliases {
		if isStorableAlias(alias) {
			b.aliases = append(b.aliases, [2]string{strings.Clone(alias), id})
		}
	}
	if len(b.aliases) > maxAliases {
		return errManyAliases
	}
	return nil
}

func (b *Builder) sortAliases() {
	slices.SortFunc(b.aliases, func(x, y [2]string) int { return slices.Compare(x[:], y[:]) })
	for _, pair := range slices.Compact(b.aliases) {
		b.catalog.aliases.Append(pair[0])
		b.catalog.aliases.Append(pair[1])
	}
}

func (c *Catalog) aliasCount() int { return c.aliases.Len() / 2 }

func (c *Catalog) alias(i int) (alias, id string) {
	return c.aliases.At(uint32(2 * i)), c.aliases.At(uint32(2*i + 1))
}

func (c *Catalog) find(id string) Product { return c.Find(id, intern.HashOf(id)) }

// owners returns the heads of the families that have an alias.
func (c *Catalog) owners(wanted string) (heads []Product) {
	i := sort.Search(c.aliasCount(), func(i int) bool { return c.aliases.At(uint32(2*i)) >= wanted })
	for ; i < c.aliasCount(); i++ {
		alias, id := c.alias(i)
		if alias != wanted {
			break
		}
		heads = append(heads, c.Family(c.find(id)))
	}
	slices.Sort(heads)
	return slices.Compact(heads)
}

// pickUnique returns the one product that is not hidden, and never guesses between several. Of hidden ones any will do.
func (c *Catalog) pickUnique(products []Product) Product {
	switch shown := slices.DeleteFunc(slices.Clone(products), c.IsHidden); {
	case len(shown) == 1:
		return shown[0]
	case len(shown) > 1 || len(products) == 0:
		return Unlisted
	}
	return slices.MinFunc(products, func(a, b Product) int { return strings.Compare(c.ID(a), c.ID(b)) })
}

// Resolve is Find for an id that may be an alias or a line key.
func (c *Catalog) Resolve(id string) Product {
	if !order.IsLineKey(id) {
		if found := c.find(id); found != Unlisted {
			return found
		}
		return c.pickUnique(c.owners(id))
	}
	if learned := c.pickUnique(c.owners(id)); learned != Unlisted {
		return learned
	}
	sku, name := order.SplitLineKey(id)
	sharers := c.owners(sku)
	if len(sharers) == 1 {
		return sharers[0]
	}
	if len(sharers) > 0 || c.find(sku) == Unlisted {
		if titled := c.byTitle(name, sharers); titled != Unlisted {
			return titled
		}
	}
	return c.Resolve(cmp.Or(sku, name))
}

// HasAliases reports whether Resolve can find more than Find, for an id that is no line key.
func (c *Catalog) HasAliases() bool { return c.aliases.Len() > 0 }

// byTitle finds the longest title that begins a line's name, among some products or, with none, all.
func (c *Catalog) byTitle(name string, among []Product) Product {
	for _, title := range titlesIn(TitleAlias(name)) {
		titled := slices.DeleteFunc(c.owners(title), func(p Product) bool {
			return len(among) > 0 &&
				!slices.Contains(among, p)
		})
		if len(titled) > 0 {
			return c.pickUnique(titled)
		}
	}
	return Unlisted
}

// titlesIn takes the TitleAlias of a line's name, and returns those of the titles that it may begin with, longest
// first.
// What follows a title is set off by punctuation, so "Tea - 50 g" is tea, and "Tea Towel" is not.
func titlesIn(name string) (titles []string) {
	for end := len(name); end > len(titleMark); end-- {
		if isTitleEnd(name[end:]) {
			titles = append(titles, name[:end])
		}
	}
	return titles
}

// isTitleEnd reports whether a title can end where the given rest of a name begins.
func isTitleEnd(rest string) bool {
	if rest == "" {
		return true
	}
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, " "))
	return (rest[0] == ' ' || rest[0] == ',') && !unicode.IsLetter(next) && !unicode.IsDigit(next) && next != '&'
}

// Ranked returns the id that a sale of the given one is ranked under, and that product.
func (c *Catalog) Ranked(id string) (string, Product) {
	if head := c.Family(c.Resolve(id)); head != Unlisted {
		return c.ID(head), head
	}
	return order.LabelOf(id), Unlisted
}

// Kin returns the other ids whose sales count for a ranked product: its variants and plain aliases, sorted, and those
// of some line keys.
func (c *Catalog) Kin(id string, lineKeys []string) (variants, keys []string) {
	head := c.find(id)
	if head != Unlisted {
		variants = c.Variants(head)
	}
	for i := 0; i < c.aliasCount() && head != Unlisted; i++ {
		if alias, owner := c.alias(i); isPlainAlias(alias) && alias != id && c.Family(c.find(owner)) == head &&
			c.Family(c.Resolve(alias)) == head {
			variants = append(variants, alias)
		}
	}
	for _, key := range lineKeys {
		if ranked, _ := c.Ranked(key); ranked == id {
			keys = append(keys, key)
		}
	}
	slices.Sort(variants)
	return slices.Compact(variants), keys
}

// EachID visits every id that a sale may name a product by, but for line keys: the products' own, and then the plain
// aliases. It stops at an error.
func (c *Catalog) EachID(visit func(id string) error) (err error) {
	for p := range c.eachProduct {
		if err := visit(c.ID(p)); err != nil {
			return err
		}
	}
	previous := ""
	for i := 0; i < c.aliasCount() && err == nil; i++ {
		if alias, _ := c.alias(i); alias != previous && isPlainAlias(alias) && c.find(alias) == Unlisted {
			previous = alias
			err = visit(alias)
		}
	}
	return err
}
