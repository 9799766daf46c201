package woocommerce

import (
	"cmp"
	"html"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

// Text undoes the entities with which WordPress keeps a name.
func Text(text string) string { return cell.Trim(cell.Text(html.UnescapeString(text))) }

// Alias returns a SKU, unless it could be another product's id, which orders go by.
func Alias(sku string) string {
	if len(sku) < 8 && strings.Trim(sku, "0123456789") == "" {
		return ""
	}
	return sku
}

type wooProduct struct {
	ID         platform.ID     `json:"id"`
	ParentID   platform.ID     `json:"parent_id"`
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Slug       string          `json:"slug"`
	SKU        string          `json:"sku"`
	Permalink  string          `json:"permalink"`
	Status     string          `json:"status"`
	Visibility string          `json:"catalog_visibility"`
	Stock      string          `json:"stock_status"`
	CreatedAt  platform.Moment `json:"date_created_gmt"`
	ModifiedAt platform.Moment `json:"date_modified_gmt"`
	Categories []wooCategory   `json:"categories"`
	Brands     jsontext.Value  `json:"brands"`
	Tags       jsontext.Value  `json:"tags"`
	Variations jsontext.Value  `json:"variations"`
	Images     []struct {
		URL string `json:"src"`
	} `json:"images"`
}

func wooListingOf(product platform.ID) *catalog.Listing {
	return &catalog.Listing{Key: KeyPrefix + string(product), IDs: []string{string(product)}}
}

// Hides reports whether a product's visibility keeps it out of the shop's own lists.
func Hides(visibility string) bool { return visibility == "hidden" || visibility == "search" }

// IsGiftCardType reports whether a product's type is one that a gift card plug-in adds, such as pw-gift-card.
func IsGiftCardType(productType string) bool {
	return strings.Contains(strings.NewReplacer("-", "", "_", "").Replace(productType), "giftcard")
}

func wooListing(text []byte, earliest order.Time) (*platform.News, error) {
	var p wooProduct
	if err := platform.Decode(text, &p); err != nil {
		return nil, err
	}
	if p.ID == "" {
		return nil, platform.Missing("id")
	}
	if p.ParentID != "" && cmp.Or(p.Type, "variation") == "variation" {
		parent := wooListingOf(p.ParentID)
		parent.Aliases = []string{string(p.ID), Alias(platform.SKU(p.SKU))}
		return &platform.News{Listings: []*catalog.Listing{parent}}, nil
	}
	l := wooListingOf(p.ID)
	at := max(order.Time(max(p.ModifiedAt, p.CreatedAt)), earliest)
	l.Aliases = []string{Alias(platform.SKU(p.SKU)), Alias(cell.Text(p.Slug))}
	l.Say(catalog.IDFact, string(p.ID), at)
	l.Say(catalog.NameFact, Text(p.Name), at)
	l.Say(catalog.URLFact, p.Permalink, at)
	if len(p.Images) > 0 {
		l.Say(catalog.ImageFact, p.Images[0].URL, at)
	}
	if p.Status != "" {
		l.Say(catalog.HiddenFact, strconv.FormatBool(p.Status != "publish" || Hides(p.Visibility) ||
			IsGiftCardType(p.Type)), at)
	}
	if p.Stock != "" {
		l.Say(catalog.InStockFact, strconv.FormatBool(p.Stock == "instock"), at)
	}
	if p.CreatedAt > 0 {
		l.Say(catalog.ReleasedFact, strconv.FormatInt(int64(p.CreatedAt), 10), at)
	}
	sayTerms(l, catalog.Brand, p.Brands, at)
	sayTerms(l, catalog.Tag, p.Tags, at)
	var variations []platform.ID
	_ = platform.Decode(p.Variations, &variations) // some plug-ins put whole objects there
	for _, id := range variations {
		l.Aliases = append(l.Aliases, string(id))
	}
	n := &platform.News{Listings: []*catalog.Listing{l}}
	if p.Categories != nil {
		n.WooCategoryIDs = sayWooCategories(l, p.Categories, at)
	}
	return n, nil
}

// sayTerms notes a product's brands or tags. It passes over the shapes that plug-ins for brands give them.
func sayTerms(l *catalog.Listing, facet catalog.Facet, list jsontext.Value, at order.Time) {
	var terms []struct {
		Name string `json:"name"`
	}
	if platform.Decode(list, &terms) != nil {
		return
	}
	var names []string
	for _, term := range terms {
		names = append(names, Text(term.Name))
	}
	l.SayFacet(facet, names, at)
}
