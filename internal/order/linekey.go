package order

import (
	"cmp"
	"strings"
)

// lineKeyMark is below every printable character, so line keys sort before other ids.
const lineKeyMark = "\x1f"

// LineKey is the product id of a line that has only a SKU, which may be empty or shared, and a name. The catalog
// settles its product when ranking, so orders and products may come in any order. It is empty if both are.
func LineKey(sku, name string) string {
	sku = strings.ReplaceAll(sku, lineKeyMark, " ")
	name = strings.ReplaceAll(name, lineKeyMark, " ")
	if sku+name == "" {
		return ""
	}
	room := max(MaxIDBytes-2*len(lineKeyMark)-len(sku), 0)
	return lineKeyMark + sku + lineKeyMark + strings.ToValidUTF8(name[:min(len(name), room)], "")
}

// IsLineKey tells one from any other id.
func IsLineKey(id string) bool {
	return len(id) > 2 && id[0] == lineKeyMark[0] && strings.Count(id, lineKeyMark) == 2
}

// SplitLineKey returns what LineKey was given.
func SplitLineKey(key string) (sku, name string) {
	sku, name, _ = strings.Cut(key[len(lineKeyMark):], lineKeyMark)
	return sku, name
}

// LabelOf returns what a product is called that no catalog knows: its id or, for a line key, the SKU or else the name.
func LabelOf(id string) string {
	if !IsLineKey(id) {
		return id
	}
	return cmp.Or(SplitLineKey(id))
}
