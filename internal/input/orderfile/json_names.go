package orderfile

import (
	"regexp"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/table"
)

// UnusedName is the remark on a JSON field that may name a product, or else a person.
var UnusedName = &input.Remark{
	Text: "event whose name, title or description may be about the buyer, and is not shown; " +
		"if it is the product's name, call it product_name, or pass %v",
	Args:    []any{input.Map.Field("name", "FIELD")},
	Warning: true,
}

var errUnusedName = input.Errorf("%v, and the name, title or description may be about the buyer; "+
	"if it is the product's name, call it product_name, or pass %v", input.ErrEmpty, input.Map.Field("name", "FIELD"))

// nameClue is what the name of a JSON field tells about whose name an object has.
type nameClue uint8

const (
	// bareName is "name" or "title", which may be a product's, an order's or a buyer's.
	bareName nameClue = 1 << iota
	// freeText is "description", which may as well be a note for the courier.
	freeText
	// contactDetail, such as "email", shows that the object describes a person.
	contactDetail
	// ownProductID and ownUnits are Brisk's own names. Who writes both follows its manual, where "name" is the product's.
	ownProductID
	ownUnits
)

var (
	nameWord    = regexp.MustCompile(`^(name|nom|tit)`)
	productWord = regexp.MustCompile(`produ|item|arti[ck]|variant`)
	contactWord = regexp.MustCompile(
		`mail|phone|mobile$|^tel(efon|efono)?$|addr|adress|street|city|zip|postal|postcode|surname|lastname|firstname|birth`)
)

// clueOf takes a field's key, and what it would match if names were not in doubt.
func clueOf(key string, match table.Match) nameClue {
	isDoubtful := match.Field == nameField && match.Rank >= anyonesNameRank && !productWord.MatchString(key)
	switch {
	case isDoubtful && nameWord.MatchString(key):
		return bareName
	case isDoubtful:
		return freeText
	case key == "productid":
		return ownProductID
	case key == "units":
		return ownUnits
	case contactWord.MatchString(key):
		return contactDetail
	}
	return 0
}

// namesProduct reports whether a bare name is the product's, in an object that has these clues.
func (c nameClue) namesProduct(isItem bool) bool {
	const ownNames = ownProductID | ownUnits
	return c&contactDetail == 0 && (isItem || c&ownNames == ownNames)
}
