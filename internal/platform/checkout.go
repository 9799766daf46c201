package platform

import (
	"errors"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// This file has what a flash sale needs of a shop's own checkout.

// Variant is one thing that a shop sells, such as a size.
type Variant struct {
	// ShopID is what the shop's API calls it, and ProductID what the lists call its product.
	ShopID, ProductID string
	SKU, Name         string
	// Price is as the shop writes it.
	Price string
	// Stock is nil where the shop does not count it, or sells beyond it.
	Stock *int
	// SharesStock is set where that is the stock of all its product's variants together.
	SharesStock bool
	// IsVirtual is set where it needs no shipping. ShippingClass is the id of WooCommerce's, or empty.
	IsVirtual     bool
	ShippingClass string
	// Unsellable says why no order can be made for it, and what to do. It is empty if one can.
	Unsellable string
}

// Product is a shop's product with its variants.
type Product struct {
	Name string
	// IsInStorefront is set while any visitor of the shop can buy it.
	IsInStorefront bool
	Variants       []Variant
}

// Match is a product that a search has found.
type Match struct{ Handle, Name string }

// Limits of the search for a product.
const (
	MaxMatches  = 6
	MaxVariants = 200
)

// ErrManyVariants is the fault of a product that no sale could take whole.
var ErrManyVariants = errors.New("the product is past the limit of 200 variants; name the sale's items by their SKUs")

// CheckoutAccess is what a shop's keys and settings mean for its checkout.
type CheckoutAccess struct {
	Currency string
	// Denied says how to let Brisk make and cancel orders. It is empty where the keys may.
	Denied string
}

// Country is one that a shop delivers to.
type Country struct {
	Code, Name string
	// States has the names of its states by their codes.
	States map[string]string
}

// Recipient is who an order goes to. Brisk passes it on to the shop, and keeps none of it.
type Recipient struct {
	FirstName, LastName, Email, Phone               string
	Street, Street2, City, State, Postcode, Country string
}

// ErrRecipient means that the shop does not take an address.
var ErrRecipient = errors.New("the shop does not take the address")

// NewOrder is an unpaid order that is to be made for a hold.
type NewOrder struct {
	HoldID, SaleID  string
	Variant         Variant
	Quantity        int
	Price, Currency string
	// ReserveUntil is how long the shop keeps the units from its other customers, if it can.
	ReserveUntil time.Time
	// Recipient is needed by WooCommerce, whose payment page asks for no address.
	Recipient *Recipient
	// Shipping is nil where none is charged, or the shop works it out.
	Shipping *Shipping
}

// OrderStage is how far a hold's order has come.
type OrderStage uint8

// The stages.
const (
	// Payable is an order whose payment page is open.
	Payable OrderStage = iota
	// AwaitsMoney is one that the shop has accepted before its money has come, as with cash on delivery or a bank transfer.
	AwaitsMoney
	Paid
	// Ended is one that is cancelled, wholly refunded or deleted.
	Ended
)

// HoldOrder is a hold's order as the shop has it now.
type HoldOrder struct {
	// Ref names it in later calls. PaymentID is the number of the shop's order, which a draft does not have.
	Ref, PaymentID string
	// URL is its payment page.
	URL       string
	Stage     OrderStage
	CreatedAt order.Time
	// Units has the quantity of each SKU.
	Units map[string]int
	// IsRestocked is set for an ended order whose units are all back in the shop's stock.
	IsRestocked bool
	// WasCancelledByBrisk stays set if a gateway later marks the order as paid. IsCancelled is then false.
	WasCancelledByBrisk, IsCancelled bool
}

// OrderChange says that a hold's order has changed. It only tells Brisk to ask the shop.
type OrderChange struct {
	HoldID, Ref, PaymentID string
	// Stage is what the order seems to have come to.
	Stage OrderStage
	At    order.Time
}
