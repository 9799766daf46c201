package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// Fact names something that a shop can say of a product.
type Fact string

// The facts. Their values are text, true or false, or milliseconds.
const (
	IDFact       Fact = "id"
	NameFact     Fact = "name"
	CategoryFact Fact = "category"
	// SpareCategoryFact serves a product that has no other.
	SpareCategoryFact Fact = "spare_category"
	// CategoryNamesFact has the last levels of paths, with a | between.
	CategoryNamesFact Fact = "category_names"
	// ShopCategoriesFact has the same categories as a JSON list of ShopCategory.
	ShopCategoriesFact Fact = "shop_categories"
	// PathFact is the one fact of a category's listing.
	PathFact     Fact = "path"
	HiddenFact   Fact = "hidden"
	InStockFact  Fact = "in_stock"
	ReleasedFact Fact = "released"
	URLFact      Fact = "url"
	ImageFact    Fact = "image"
)

// facetFacts have each facet's values, as Facet.Join writes them.
var facetFacts = [facetCount]Fact{Collection: "collections", Brand: "brands", Tag: "tags"}

// Said is a fact's value, as of a time by the shop's clock.
type Said struct {
	Value string     `json:"value"`
	At    order.Time `json:"at"`
	// Change is the number, among all that listings have been told, of the news that gave it this value.
	Change int64 `json:"change"`
	// IsFirst is set until the shop has been seen to give it another value.
	IsFirst bool `json:"first,omitempty"`
}

// Listing is all that a shop's webhooks have said of one product.
// Merging them in any order, or twice, gives the same values.
type Listing struct {
	// Key is the shop's own name for the product, which never changes.
	Key   string        `json:"key"`
	Facts map[Fact]Said `json:"facts"`
	// IDs has each that the product has had. Both lists are sorted.
	IDs     []string `json:"ids"`
	Aliases []string `json:"aliases"`
	// Current are the aliases that it has had as of CurrentAt, if the shop lists them all.
	// Its others yield to another product's.
	Current   []string   `json:"current"`
	CurrentAt order.Time `json:"current_at"`
}

const (
	// maxListed bounds a listing's ids, and its aliases.
	maxListed = 10_000
	// maxFactBytes has room for a product's hundreds of tags or collections.
	maxFactBytes = 256 << 10
)

// Say notes a fact, unless the value is empty or past any limit.
func (l *Listing) Say(fact Fact, value string, at order.Time) {
	limit := maxFactBytes
	switch fact {
	case IDFact:
		limit = order.MaxIDBytes
	case URLFact, ImageFact:
		limit = MaxLinkBytes
	}
	if value == "" || len(value) > limit {
		return
	}
	if l.Facts == nil {
		l.Facts = map[Fact]Said{}
	}
	l.Facts[fact] = Said{Value: value, At: at}
	if fact == IDFact {
		l.IDs = append(l.IDs, value)
	}
}

// SayFacet notes all of a product's values of a facet, which may be none.
func (l *Listing) SayFacet(f Facet, values []string, at order.Time) {
	l.Say(facetFacts[f], f.Join(values...), at)
}

// Merged returns the listing with more news of the same product.
// Each fact keeps its latest value, and gets the given number if that is new.
func (l Listing) Merged(update *Listing, change int64) Listing {
	facts := map[Fact]Said{}
	maps.Copy(facts, l.Facts)
	for fact, value := range update.Facts {
		kept, isKnown := facts[fact]
		switch {
		case !isKnown:
			kept = Said{Value: value.Value, At: value.At, Change: change, IsFirst: true}
		case value.Value == kept.Value:
			kept.At = max(kept.At, value.At)
		case cmp.Or(cmp.Compare(value.At, kept.At), strings.Compare(value.Value, kept.Value)) > 0:
			kept = Said{Value: value.Value, At: value.At, Change: change}
		default:
			kept.IsFirst = false
		}
		facts[fact] = kept
	}
	if current := union(update.Current, nil); len(current) > 0 &&
		cmp.Or(cmp.Compare(update.CurrentAt, l.CurrentAt), slices.Compare(current, l.Current)) > 0 {
		l.Current = current
		l.CurrentAt = update.CurrentAt
	}
	l.Key = update.Key
	l.Facts = facts
	l.IDs = union(l.IDs, update.IDs)
	l.Aliases = union(l.Aliases, update.Aliases)
	return l
}

// LastChange returns the highest number of its facts.
func (l *Listing) LastChange() (last int64) {
	for _, value := range l.Facts {
		last = max(last, value.Change)
	}
	return last
}

// hasDropped reports whether the shop has listed the product's aliases without this one.
func (l *Listing) hasDropped(alias string) bool {
	_, isCurrent := slices.BinarySearch(l.Current, alias)
	return len(l.Current) > 0 && !isCurrent && !order.IsLineKey(alias)
}

func union(a, b []string) []string {
	all := slices.DeleteFunc(slices.Concat(a, b), func(text string) bool {
		return text == "" ||
			len(text) > MaxNameBytes
	})
	slices.Sort(all)
	all = slices.Compact(all)
	return all[:min(len(all), maxListed)]
}

func (l *Listing) value(fact Fact) string { return l.Facts[fact].Value }
