package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brisk/brisk/internal/order"
)

// overlay turns listings into changes of a catalog.
type overlay struct {
	base *Catalog
	// scratch is a tree to try paths on.
	scratch *Tree
	// holders has the listing that took each id last.
	holders map[string]*Listing
	// isTaken has the SKUs and titles that the shop's products have now.
	isTaken map[string]bool
	// after is the last change that came before the catalog.
	after      int64
	categories func() *categoryFinder
	changes    []Row
}

// ChangesFrom returns the rows that bring the catalog up to date with some listings. Those whose last change is not
// after the given one add only aliases to a product that it has.
// scratch is a copy of the declared categories, which it spoils.
func (c *Catalog) ChangesFrom(listings []*Listing, after int64, scratch *Tree) []Row {
	o := &overlay{base: c, scratch: scratch, holders: map[string]*Listing{}, isTaken: map[string]bool{}, after: after}
	o.categories = sync.OnceValue(func() *categoryFinder { return newCategoryFinder(c, listings) })
	slices.SortFunc(listings, func(a, b *Listing) int {
		return cmp.Or(cmp.Compare(a.Facts[IDFact].At, b.Facts[IDFact].At), strings.Compare(a.Key, b.Key))
	})
	for _, l := range listings {
		o.holders[l.value(IDFact)] = l
		for _, alias := range l.Current {
			o.isTaken[alias] = true
		}
	}
	for _, l := range listings {
		switch id, isNew := l.value(IDFact), l.LastChange() > after; {
		case id == "":
			o.addWithoutID(l, isNew)
		case o.holders[id] != l || !isNew && c.find(id) != Unlisted:
			o.changes = append(o.changes, Row{ID: id, Aliases: l.Aliases})
		case !isNew && slices.ContainsFunc(l.Aliases, func(alias string) bool {
			return o.sameProduct(l, alias) != Unlisted
		}):
			o.addWithoutID(l, false)
		default:
			o.add(l, id)
		}
	}
	o.addCollections(listings)
	o.removeAliases(listings)
	return o.changes
}

// addCollections does so even for a catalog that has come since, because no file has a product's collections.
func (o *overlay) addCollections(listings []*Listing) {
	for _, l := range listings {
		id := l.value(IDFact)
		collections := l.value(facetFacts[Collection])
		isListed := l.LastChange() > o.after || o.base.find(id) != Unlisted
		if collections != "" && o.holders[id] == l && isListed {
			o.changes = append(o.changes, Row{ID: id, Facets: FacetValues{Collection: collections}})
		}
	}
}

// removeAliases takes from each product the SKUs and titles that it has given up and that another one has.
func (o *overlay) removeAliases(listings []*Listing) {
	drop := func(id, alias string) {
		if holder := o.holders[id]; holder != nil && id != "" && holder.hasDropped(alias) {
			o.changes = append(o.changes, Row{ID: id, removedAlias: alias})
		}
	}
	for _, l := range listings {
		for _, alias := range l.Current {
			for _, owner := range o.base.owners(alias) {
				drop(o.base.ID(owner), alias)
			}
		}
	}
	for _, l := range listings {
		isOther := func(p Product) bool { return !slices.Contains(l.IDs, o.base.ID(p)) }
		for _, alias := range l.Aliases {
			if l.hasDropped(alias) && (o.isTaken[alias] || slices.ContainsFunc(o.base.owners(alias), isOther)) {
				drop(l.value(IDFact), alias)
			}
		}
	}
}

// addWithoutID takes a listing that only orders or a deletion have told of.
func (o *overlay) addWithoutID(l *Listing, isNew bool) {
	product := Unlisted
	row := Row{Hidden: isNew && l.value(HiddenFact) == "true"}
	for _, id := range l.IDs {
		product = min(product, o.base.find(id))
	}
	for _, alias := range l.Aliases {
		if found := o.base.Resolve(alias); found == Unlisted {
			row.Aliases = append(row.Aliases, alias)
		} else if product == Unlisted && (order.IsLineKey(alias) || l.value(IDFact) != "") {
			product = found
			// A SKU alone may be another product's too.
			row.Hidden = row.Hidden && o.isNamedBy(found, alias)
		}
	}
	if product == Unlisted {
		if l.IsHidden() {
			o.hideUnlisted(l)
		}
		return
	}
	// A product that has webhooks of its own is another one with the same SKU.
	row.ID = o.base.ID(product)
	if o.holders[row.ID] == nil || o.holders[row.ID] == l {
		o.changes = append(o.changes, row)
	}
}

// hideUnlisted hides a deleted product that the catalog lacks, under each id that its sales are ranked by.
// A catalog that was exported after the deletion lacks it too, so this holds however old the deletion is.
func (o *overlay) hideUnlisted(l *Listing) {
	ids := slices.Clone(l.IDs)
	for _, alias := range l.Aliases {
		if order.IsLineKey(alias) {
			ids = append(ids, order.LabelOf(alias))
		}
	}
	for _, id := range ids {
		// The shop may have given the id or the SKU to another product since.
		isFree := o.holders[id] == nil && !o.isTaken[id] && o.base.Resolve(id) == Unlisted
		if isFree {
			o.changes = append(o.changes, Row{ID: id, Hidden: true})
		}
	}
}

func (o *overlay) isNamedBy(p Product, lineKey string) bool {
	_, name := order.SplitLineKey(lineKey)
	return strings.EqualFold(name, o.base.Name(p)) || o.base.byTitle(name, []Product{p}) == p
}

// sameProduct returns the catalog's product that has a listing's SKU and name, and so is the same under another id.
func (o *overlay) sameProduct(l *Listing, alias string) Product {
	found := o.base.pickUnique(o.base.owners(alias))
	if found == Unlisted || !isPlainAlias(alias) || l.value(HiddenFact) == "true" ||
		o.holders[o.base.ID(found)] != nil || !strings.EqualFold(o.base.Name(found), l.value(NameFact)) {
		return Unlisted
	}
	return found
}

func (o *overlay) add(l *Listing, id string) {
	base, known := o.base, o.base.find(id)
	row := Row{Aliases: slices.Clone(l.Aliases)}
	formerIDs := slices.Clone(l.IDs)
	for _, alias := range l.Aliases {
		if same := o.sameProduct(l, alias); known == Unlisted && same != Unlisted {
			formerIDs = append(formerIDs, base.ID(same))
		}
	}
	for _, former := range formerIDs {
		switch old := base.find(former); {
		case o.holders[former] != nil:
		case old == Unlisted:
			row.Aliases = append(row.Aliases, former)
		default:
			o.changes = append(o.changes, Row{ID: former, ParentID: id})
			if known == Unlisted {
				aliases := row.Aliases
				known, row = old, base.row(old)
				row.Aliases = aliases
			}
		}
	}
	if known != Unlisted {
		l = base.changesTo(known, *l, o.after)
	}
	if l.value(NameFact)+l.value(URLFact)+l.value(ImageFact) != "" {
		row.FromShop |= ShopText
	}
	row.ID = id
	row.ParentID = id
	row.Name = cmp.Or(l.value(NameFact), row.Name)
	row.URL = cmp.Or(l.value(URLFact), row.URL)
	row.Image = cmp.Or(l.value(ImageFact), row.Image)
	row.Facets[Brand] = l.value(facetFacts[Brand])
	row.Facets[Tag] = l.value(facetFacts[Tag])
	if isHidden, err := strconv.ParseBool(l.value(HiddenFact)); err == nil {
		row.Hidden = isHidden
		row.Shown = !isHidden
		row.FromShop |= ShopHidden
	}
	if isInStock, err := strconv.ParseBool(l.value(InStockFact)); err == nil {
		row.InStock = isInStock
		row.OutOfStock = !isInStock
	}
	if ms, err := strconv.ParseInt(l.value(ReleasedFact), 10, 64); err == nil {
		row.Released = order.Time(ms)
		row.HasRelease = true
	}
	o.changes = append(o.changes, row)
	paths, fromShop := o.pathsOf(l, known)
	for _, path := range paths {
		if _, _, err := o.scratch.resolve(path, false); err == nil {
			o.changes = append(o.changes, Row{ID: id, Category: path, OnePath: true, FromShop: fromShop})
		}
	}
}

// pathsOf returns a listing's categories, or none to leave them as they are.
// known is the product as the catalog has it.
func (o *overlay) pathsOf(l *Listing, known Product) (paths []string, _ ShopFields) {
	own := slices.DeleteFunc(o.base.Categories(nil, o.base.Membership(known)), func(c Category) bool { return c == Root })
	category := l.value(CategoryFact)
	productType := l.value(SpareCategoryFact)
	fromShop := o.base.shopFields(known)
	switch named := l.shopCategories(); {
	case category != "" && category != productType:
		return []string{category}, ShopCategories
	case category != "" || productType != "" && (len(own) == 0 || fromShop&ShopType != 0):
		return []string{productType}, ShopCategories | ShopType
	case len(named) > 0:
		for _, shopCategory := range named {
			paths = append(paths, o.categories().pathsOf(shopCategory, own)...)
		}
		return paths, ShopCategories
	case known == o.base.find(l.value(IDFact)):
		return nil, 0
	}
	for _, category := range own {
		paths = append(paths, o.base.Tree.Path(category))
	}
	return paths, fromShop & (ShopCategories | ShopType)
}
