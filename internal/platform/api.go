package platform

import (
	"errors"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// This file has what passes between a platform's client and package connector.

// Access is what a shop's keys turn out to allow.
type Access struct {
	// Address is the shop's, as its webhooks give it.
	Address string
	// ReadOnly says how to allow writing. It is empty where the keys may write.
	ReadOnly string
	// Warnings name what will be missing.
	Warnings []string
}

// Webhooks say where a shop is to send its news.
type Webhooks struct {
	URL    string
	Secret string
	// IsSecretNew is set where the shop's webhooks may still be signed with another.
	IsSecretNew bool
}

// Take is given each order or product that a client reads.
type Take func(*News) error

// OrderMark is enough of an order to tell whether it has changed.
type OrderMark struct {
	ID      int64
	Created order.Time
	Digest  uint32
}

// NewOrderMark takes texts that differ whenever the order has changed.
func NewOrderMark(id ID, created Moment, texts ...string) OrderMark {
	number, _ := strconv.ParseInt(string(id), 10, 64) // both platforms' ids fit
	return OrderMark{ID: number, Created: order.Time(created), Digest: crc32.ChecksumIEEE([]byte(strings.Join(texts, " ")))}
}

// Collection is some products in the order in which a shop shows them.
type Collection struct {
	ShopID string `json:"shop_id"`
	Title  string `json:"-"`
	// CategoryID names the list that has their ranks.
	CategoryID string `json:"-"`
	// SortOrder is Shopify's name for how it sorts the collection.
	SortOrder string   `json:"sort_order,omitempty"`
	Products  []Placed `json:"products"`
}

// Placed is one product of a Collection.
type Placed struct {
	// ShopID is what the shop's API calls the product, and ProductID what the lists do.
	ShopID    string `json:"id"`
	ProductID string `json:"-"`
	Name      string `json:"-"`
	// MenuOrder is the number that WooCommerce sorts by.
	MenuOrder int `json:"menu_order,omitempty"`
	// IsOnBackorder is set for a product that is out of stock and can still be bought.
	IsOnBackorder bool `json:"-"`
	// IsUnranked is set, in an order that is wanted, on the products that only keep their order among themselves.
	IsUnranked bool `json:"-"`
}

// MaxCollection is the most products that are sorted as one collection.
const MaxCollection = 1_000_000

// Why a collection cannot be read.
var (
	ErrNoCollection    = errors.New("the shop has no such collection")
	ErrLargeCollection = errors.New("the collection is past the limit of 1,000,000 products")
)

// Badge is what a theme is told of a product. The zero value takes it away.
type Badge struct {
	Rank     int    `json:"rank,omitzero"`
	Category string `json:"category,omitzero"`
	Text     string `json:"badge,omitzero"`
	Bought   int    `json:"bought,omitzero"`
}

// ProductBadge is a badge with the shop's number for its product.
type ProductBadge struct {
	ShopID string
	Badge
}
