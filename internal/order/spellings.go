package order

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brisk/brisk/internal/base/decimal"
)

const (
	// PseudonymPrefix begins the id that stands for an erased buyer.
	PseudonymPrefix = "erased-"
	// PseudonymBytes follow the prefix, in hex.
	PseudonymBytes = 12
)

// IsPseudonym reports whether an id is that of an erased buyer.
func IsPseudonym(id string) bool {
	return len(id) == len(PseudonymPrefix)+2*PseudonymBytes && strings.HasPrefix(id, PseudonymPrefix)
}

// marketplaces are those whose user names the readers store with an @ and the marketplace's name after them.
var marketplaces = []string{"ebay", "etsy", "mercadolibre", "shopee", "tiktok"}

// BuyerSpellings returns the ways in which a buyer's id, address or name is likely to have been sent.
// A stored hash matches only one spelling, so whoever looks for a buyer must try each.
func BuyerSpellings(id string) []string {
	at := strings.LastIndexByte(id, '@')
	var spellings []string
	if at < 0 {
		// Some programs write a whole number with a point.
		if number := strings.TrimSuffix(id, ".0"); decimal.IsDigits(number) {
			spellings = append(spellings, number, number+".0")
		}
		for _, name := range letterCases(id) {
			spellings = append(spellings, name)
			for _, marketplace := range marketplaces {
				spellings = append(spellings, name+"@"+marketplace)
			}
		}
		return spellings
	}
	for _, name := range letterCases(id[:at]) {
		for _, domain := range letterCases(id[at+1:]) {
			spellings = append(spellings, name+"@"+domain)
		}
	}
	return spellings
}

// letterCases returns a text as it is, in small letters, in capitals, and with its first word or every word
// capitalised.
func letterCases(text string) []string {
	lower := strings.ToLower(text)
	first := []rune(lower)
	each := []rune(lower)
	for i, letter := range each {
		if i == 0 {
			first[i] = unicode.ToUpper(letter)
		}
		if i == 0 || !unicode.IsLetter(each[i-1]) {
			each[i] = unicode.ToUpper(letter)
		}
	}
	cases := []string{text, lower, strings.ToUpper(text), string(first), string(each)}
	slices.Sort(cases)
	return slices.Compact(cases)
}
