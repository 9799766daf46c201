package platform

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
)

// Delivery is where a WooCommerce shop sends orders, and for how much. Its API works out no shipping for an order.
type Delivery struct {
	Countries []Country
	// Zones are in the order in which they are tried. There are none in a shop that charges no shipping.
	Zones []Zone
}

// Zone is some places with the same shipping rates.
type Zone struct {
	Name string
	// Regions are codes such as US and US:NY. With none, the zone has every region.
	Regions []string
	// Postcodes are such as 10115, 101* and 10115...10999. With none, the zone has every postcode of its regions.
	Postcodes []string
	Rates     []Rate
	// HasOtherMethods is set where the zone also ships in a way whose price only the shop can work out.
	HasOtherMethods bool
}

// Cost is a price for an order, and one for each of its units.
type Cost struct{ PerOrder, PerUnit order.Money }

// Rate is one way to ship.
type Rate struct {
	MethodID, InstanceID, Title string
	Cost
	// ByClass is what a product's shipping class adds, by the class's id. A product without one has "".
	ByClass map[string]Cost
	// MinSubtotal is the least that an order must come to.
	MinSubtotal order.Money
}

// Shipping is the rate that an order gets, with its whole price.
type Shipping struct {
	*Rate
	Total order.Money
}

// Cheapest returns the shipping of some units of a variant, or nil if the shop has no rate for the address.
func (d *Delivery) Cheapest(to *Recipient, variant *Variant, units int, subtotal order.Money) (cheapest *Shipping) {
	at := slices.IndexFunc(d.Zones, func(z Zone) bool { return z.has(to) })
	if at < 0 {
		return nil
	}
	for _, rate := range d.Zones[at].Rates {
		class := rate.ByClass[variant.ShippingClass]
		total := rate.PerOrder + class.PerOrder + (rate.PerUnit+class.PerUnit)*order.Money(units)
		if subtotal >= rate.MinSubtotal && (cheapest == nil || total < cheapest.Total) {
			cheapest = &Shipping{Rate: &rate, Total: total}
		}
	}
	return cheapest
}

func (z *Zone) has(to *Recipient) bool {
	isInRegion := len(z.Regions) == 0 || slices.Contains(z.Regions, to.Country) ||
		slices.Contains(z.Regions, to.Country+":"+to.State)
	matches := func(pattern string) bool { return matchesPostcode(plainPostcode(pattern), plainPostcode(to.Postcode)) }
	return isInRegion && (len(z.Postcodes) == 0 || slices.ContainsFunc(z.Postcodes, matches))
}

var postcodeSeparators = strings.NewReplacer(" ", "", "-", "")

func plainPostcode(text string) string { return postcodeSeparators.Replace(strings.ToUpper(text)) }

func matchesPostcode(pattern, postcode string) bool {
	if least, most, isRange := strings.Cut(pattern, "..."); isRange {
		// With zeros in front, numbers compare as their texts do.
		padded := func(code string) string { return strings.Repeat("0", max(12-len(code), 0)) + code }
		return padded(least) <= padded(postcode) && padded(postcode) <= padded(most)
	}
	if beginning, isWildcard := strings.CutSuffix(pattern, "*"); isWildcard {
		return strings.HasPrefix(postcode, beginning)
	}
	return pattern == postcode
}
