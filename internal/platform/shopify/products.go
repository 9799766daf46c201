package shopify

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type productJSON struct {
	ID        platform.ID     `json:"id"`
	Handle    string          `json:"handle"`
	Title     string          `json:"title"`
	Status    string          `json:"status"`
	Type      *string         `json:"product_type"`
	Vendor    *string         `json:"vendor"`
	Tags      *tagList        `json:"tags"`
	UpdatedAt platform.Moment `json:"updated_at"`
	// PublishedAt is null for a product that is not in the online store, and may be absent.
	PublishedAt jsontext.Value `json:"published_at"`
	// Category is null for a product without one, and absent before version 2024-10 of the API.
	Category categoryJSON `json:"category"`
	Image    struct {
		URL string `json:"src"`
	} `json:"image"`
	Variants []variantJSON `json:"variants"`
}

type variantJSON struct {
	ID      platform.ID    `json:"id"`
	SKU     string         `json:"sku"`
	Stock   float64        `json:"inventory_quantity"`
	Policy  string         `json:"inventory_policy"`
	Tracker jsontext.Value `json:"inventory_management"`
}

type categoryJSON struct {
	path   string
	isSaid bool
}

func (c *categoryJSON) UnmarshalJSON(value []byte) error {
	var category struct {
		Path string `json:"full_name"`
	}
	err := platform.Decode(value, &category)
	c.path = category.Path
	c.isSaid = true
	return err
}

func listingKey(product platform.ID) string { return KeyPrefix + string(product) }

// Page returns the address of a product's page, within its shop.
func Page(handle string) string { return "/products/" + url.PathEscape(handle) }

// Hides reports whether a product's status keeps it out of the lists.
func Hides(status string) bool { return status != "" && !strings.EqualFold(status, "active") }

func readListing(text []byte) (*platform.News, error) {
	var p productJSON
	if err := platform.Decode(text, &p); err != nil {
		return nil, err
	}
	if p.ID == "" {
		return nil, platform.Missing("id")
	}
	return &platform.News{Listings: []*catalog.Listing{p.listing(order.Time(p.UpdatedAt))}}, nil
}

// listing returns what the shop says of the product at a time.
func (p *productJSON) listing(at order.Time) *catalog.Listing {
	title := cell.Trim(cell.Text(p.Title))
	l := &catalog.Listing{Key: listingKey(p.ID), Aliases: []string{string(p.ID), catalog.TitleAlias(title)}}
	if handle := cell.Trim(cell.Text(p.Handle)); handle != "" {
		l.Say(catalog.IDFact, handle, at)
		l.Say(catalog.URLFact, Page(handle), at)
	}
	l.Say(catalog.NameFact, title, at)
	productType := catalog.RootID
	if p.Type != nil {
		productType = cmp.Or(platform.Category(*p.Type), productType)
		l.Say(catalog.SpareCategoryFact, productType, at)
	}
	if p.Category.isSaid {
		l.Say(catalog.CategoryFact, cmp.Or(platform.Category(p.Category.path), productType), at)
	}
	if p.Vendor != nil {
		l.SayFacet(catalog.Brand, []string{cell.Text(*p.Vendor)}, at)
	}
	if p.Tags != nil {
		l.SayFacet(catalog.Tag, strings.Split(cell.Text(string(*p.Tags)), ","), at)
	}
	l.Say(catalog.ImageFact, p.Image.URL, at)
	if isUnpublished := p.PublishedAt.Kind() == 'n'; p.Status != "" || isUnpublished {
		l.Say(catalog.HiddenFact, strconv.FormatBool(Hides(p.Status) || isUnpublished), at)
	}
	var published platform.Moment
	if published.UnmarshalJSON(p.PublishedAt) == nil && published > 0 {
		l.Say(catalog.ReleasedFact, strconv.FormatInt(int64(published), 10), at)
	}
	// Newer payloads do not say whether stock is tracked, so a 0 alone means nothing.
	isInStock := false
	isTracked := len(p.Variants) > 0
	for _, v := range p.Variants {
		l.Aliases = append(l.Aliases, string(v.ID), platform.SKU(v.SKU))
		isInStock, isTracked = isInStock || v.Stock > 0 || v.Policy == "continue" ||
			v.Tracker.Kind() == 'n', isTracked && v.Tracker.Kind() == '"'
	}
	if title != "" && len(p.Variants) > 0 {
		l.Current = l.Aliases
		l.CurrentAt = at
	}
	if isInStock || isTracked {
		l.Say(catalog.InStockFact, strconv.FormatBool(isInStock), at)
	} else if len(p.Variants) > 0 {
		// This changes no product, but stock that comes after it is news again.
		l.Say(catalog.InStockFact, "unknown", at)
	}
	return l
}
