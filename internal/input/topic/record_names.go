package topic

import (
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input/orderfile"
)

// These match the names of records.
var (
	// takesSaleBack matches a name that speaks of a sale that is undone, or that never came about.
	takesSaleBack = regexp.MustCompile(
		`(?i)cancel|refund|return|void|fail|reject|declin|delet|remov|abandon|expir|chargeback|disput`)
	// isAboutOtherGoods matches one whose products and quantities are not those of an order.
	isAboutOtherGoods = regexp.MustCompile(
		`(^|_)(?i:` + otherGoods + `)s?([^a-z]|$)|[a-z0-9](` + otherGoods + `)s?([^a-z]|$)`)
	// isInPastTense matches one with a past participle after its first word, as events have: OrderShipped.
	isInPastTense = regexp.MustCompile(`[a-z0-9]([A-Z]|_[A-Za-z])[a-z]*[a-df-z]ed([^a-z]|$)`)
	// tellsOfSale matches one that has nothing in the past tense but the sale itself.
	tellsOfSale = regexp.MustCompile(
		`(?i)(order|sale|purchase|line|item)_?(placed|created|purchased|ordered)_?(event)?_?(v\d+)?$`)
)

const otherGoods = `Cart|Basket|Wishlist|Quote|Shipment|Fulfil?lment|Inventory|Stock|View|Click`

// namesType reports whether a record's name is taken for its type. That gives a dead letter for a name that neither
// Brisk nor kafka.types knows, so it is also the answer for a record that must not pass for a sale.
func namesType(name string, ownTypes map[string]string) bool {
	for own := range ownTypes {
		if strings.EqualFold(own, name) {
			return true
		}
	}
	switch {
	case strings.EqualFold(name, "order"):
		// That is the usual name of any record about one, and seldom means Brisk's event with a version.
		return false
	case orderfile.CheckType(name) == nil, takesSaleBack.MatchString(name), isAboutOtherGoods.MatchString(name):
		return true
	}
	return isInPastTense.MatchString(name) && !tellsOfSale.MatchString(name)
}
