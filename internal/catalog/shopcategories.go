package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/order"
)

// ShopCategory is a category as WooCommerce's webhooks name it: without its parents, though two can share a name.
type ShopCategory struct {
	// Key is that of the listing which has the category's PathFact, once the shop has been asked for it.
	Key  string `json:"key"`
	Slug string `json:"slug"`
	Name string `json:"name"`
}

// SayCategories notes a product's categories.
func (l *Listing) SayCategories(categories []ShopCategory, at order.Time) {
	if len(categories) == 0 {
		categories = []ShopCategory{{Name: RootID}}
	}
	slices.SortFunc(categories, func(a, b ShopCategory) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Name, b.Name))
	})
	var names []string
	for _, category := range categories {
		names = append(names, category.Name)
	}
	text, _ := json.Marshal(categories) // it has only text
	l.Say(ShopCategoriesFact, string(text), at)
	l.Say(CategoryNamesFact, strings.Join(names, "|"), at)
}

// shopCategories returns what SayCategories was given, or only the names where the rest is not known.
func (l *Listing) shopCategories() (categories []ShopCategory) {
	if json.Unmarshal([]byte(l.value(ShopCategoriesFact)), &categories) == nil || l.value(CategoryNamesFact) == "" {
		return categories
	}
	for name := range strings.SplitSeq(l.value(CategoryNamesFact), "|") {
		categories = append(categories, ShopCategory{Name: name})
	}
	return categories
}

// categoryFinder finds shops' categories in a catalog's tree.
type categoryFinder struct {
	tree   *Tree
	byName map[string][]Category
	// bySlug has each category under the slugs that WordPress may have given it: its name, followed by some of its
	// ancestors'.
	bySlug map[string][]Category
	// paths has the path of each key that the shop or a slug has settled, and isResolved those paths.
	paths      map[string]string
	isResolved map[string]bool
	// votes counts, for each key, the products of it that the catalog has in each category of its name.
	votes map[string]map[Category]int
}

func newCategoryFinder(base *Catalog, listings []*Listing) *categoryFinder {
	f := &categoryFinder{
		tree: base.Tree, byName: map[string][]Category{}, bySlug: map[string][]Category{},
		paths: map[string]string{}, isResolved: map[string]bool{}, votes: map[string]map[Category]int{},
	}
	for category := Root + 1; int(category) < f.tree.Len(); category++ {
		f.byName[f.tree.Name(category)] = append(f.byName[f.tree.Name(category)], category)
		for above, slug := category, ""; above != Root; above = f.tree.Parent(above) {
			slug += slugLetters(f.tree.Name(above))
			f.bySlug[slug] = append(f.bySlug[slug], category)
		}
	}
	for _, l := range listings {
		f.resolve(l.Key, l.value(PathFact))
	}
	for _, l := range listings {
		own := base.Categories(nil, base.Membership(base.find(l.value(IDFact))))
		for _, category := range l.shopCategories() {
			if category.Key != "" && f.paths[category.Key] == "" {
				f.resolve(category.Key, f.pathBySlug(category))
				f.vote(category, own)
			}
		}
	}
	return f
}

func (f *categoryFinder) resolve(key, path string) {
	if path != "" {
		f.paths[key] = path
		f.isResolved[path] = true
	}
}

func (f *categoryFinder) vote(category ShopCategory, own []Category) {
	if f.votes[category.Key] == nil {
		f.votes[category.Key] = map[Category]int{}
	}
	for _, in := range own {
		if f.tree.Name(in) == category.Name {
			f.votes[category.Key][in]++
		}
	}
}

// WordPress writes each of these letters in a slug as the plain one at the same place.
var (
	accentedLetters = []rune("àáâãäåąçćčďèéêëęěìíîïłñńňòóôõöøőřśšťùúûüůűýÿźżž")
	plainLetters    = []rune("aaaaaaacccdeeeeeeiiiilnnnooooooorsstuuuuuuyyzzz")
)

// slugLetters returns the letters and digits of a name or a slug, in lower case and without accents.
func slugLetters(text string) string {
	return strings.Map(func(r rune) rune {
		if at := slices.Index(accentedLetters, r); at >= 0 {
			return plainLetters[at]
		}
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// pathBySlug reads a slug such as shirts-women, which WordPress gives the second category of a name.
// It returns "" for any other.
func (f *categoryFinder) pathBySlug(category ShopCategory) string {
	slug := slugLetters(category.Slug)
	name := slugLetters(category.Name)
	rest, endsInParent := strings.CutPrefix(slug, name)
	if !endsInParent {
		rest = strings.TrimSuffix(slug, name)
	}
	if rest == "" || rest == slug {
		return ""
	}
	parents := f.bySlug[rest]
	below := slices.DeleteFunc(slices.Clone(f.byName[category.Name]), func(c Category) bool {
		return !slices.ContainsFunc(parents, func(parent Category) bool { return f.commonAncestor(c, parent) == parent })
	})
	switch {
	case len(below) == 1:
		return f.tree.Path(below[0])
	case len(below) == 0 && len(parents) == 1 && endsInParent:
		return f.tree.pathUnder(parents[0], category.Name)
	}
	return ""
}

func (f *categoryFinder) commonAncestor(a, b Category) Category {
	for a != b {
		a, b = min(a, b), f.tree.Parent(max(a, b)) // a parent's number is below its child's
	}
	return a
}

// pathsOf returns where a product in a shop's category stands.
// own are the categories that the catalog gives the product.
// Where several of that name are as likely, it stands only in what they have above them in common.
func (f *categoryFinder) pathsOf(category ShopCategory, own []Category) (paths []string) {
	named := f.byName[category.Name]
	if path := f.paths[category.Key]; path != "" {
		return []string{path}
	}
	if len(named) == 0 {
		return []string{category.Name}
	}
	likely := slices.DeleteFunc(slices.Clone(named), func(c Category) bool {
		return category.Key != "" &&
			f.isResolved[f.tree.Path(c)]
	})
	if votes := f.votes[category.Key]; len(votes) > 0 {
		most := slices.Max(slices.Collect(maps.Values(votes)))
		isBest := func(c Category) bool { return votes[c] == most }
		if slices.ContainsFunc(likely, isBest) {
			likely = slices.DeleteFunc(likely, func(c Category) bool { return !isBest(c) })
		}
	}
	if len(likely) == 0 {
		return []string{RootID}
	}
	common := likely[0]
	for _, c := range likely {
		common = f.commonAncestor(common, c)
		if slices.Contains(own, c) {
			paths = append(paths, f.tree.Path(c))
		}
	}
	switch {
	case len(paths) > 0:
		return paths
	case common == Root:
		return []string{RootID}
	}
	return []string{f.tree.Path(common)}
}
