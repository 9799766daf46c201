package topic

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input/orderfile"
)

// wordPattern finds the words of OrderPlaced, order_placed and ORDER_PLACED.
var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

var (
	// undoingStems are parts of the words for a sale that is taken back, or that never came about.
	undoingStems = strings.Fields(
		"cancel refund return void fail reject declin delet remov abandon expir chargeback disput")
	// otherSubjects have products and quantities too, but are not the placing of an order.
	otherSubjects = strings.Fields("cart basket wishlist quote inventory stock view click " +
		"shipment shipping delivery fulfilment fulfillment dispatch update change sent paid")
	// harmlessParticiples tell of the placing itself, or of what a pipeline has done with its record.
	harmlessParticiples = strings.Fields("placed created submitted purchased ordered " +
		"enriched normalized normalised denormalized unified flattened joined validated")
)

// takesNameAsType reports whether a record's name is its type. A type that neither Brisk nor kafka.types knows gets a
// dead letter, which is how a record that may be no sale is kept from counting as one.
func takesNameAsType(name string, ownTypes map[string]string) bool {
	for own := range ownTypes {
		if strings.EqualFold(own, name) {
			return true
		}
	}
	// Order is the usual name of any record about one, and seldom means Brisk's event with a version.
	if strings.EqualFold(name, "order") {
		return false
	}
	return orderfile.CheckType(name) == nil || mayBeNoSale(name)
}

func mayBeNoSale(name string) bool {
	lowerName := strings.ToLower(name)
	for _, stem := range undoingStems {
		if strings.Contains(lowerName, stem) {
			return true
		}
	}
	for _, word := range wordPattern.FindAllString(name, -1) {
		word = strings.TrimSuffix(strings.ToLower(word), "s")
		// Events are named in the past tense, as OrderShipped is.
		isParticiple := strings.HasSuffix(word, "ed") && !strings.HasSuffix(word, "eed")
		if slices.Contains(otherSubjects, word) || isParticiple && !slices.Contains(harmlessParticiples, word) {
			return true
		}
	}
	return false
}
