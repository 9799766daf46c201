package orderfile

import (
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
)

// nameEvidence counts the signs that a column's values belong to products, and the signs that they do not.
type nameEvidence struct {
	pro, contra int
	// counts has, for each product and each of its values, the number of buyers whose lines have it.
	counts map[string]map[string]int
}

// weighNames looks at the sales that were paid for, since clerks write their remarks on credits and write-offs.
func (s *sample) weighNames(column, priceColumn int) nameEvidence {
	first := s.columns.First
	e := nameEvidence{counts: map[string]map[string]int{}}
	hasIDs := first(productField) >= 0
	seen := map[[3]string]bool{}
	for _, rows := range s.orders {
		var previousProduct, previousName string
		for _, row := range rows {
			if strings.HasPrefix(s.cell(row, first(unitsField)), "-") || isZero(s.cell(row, priceColumn)) {
				continue
			}
			product := s.cell(row, first(productField))
			name := s.cell(row, column)
			buyer := s.cell(row, first(buyerField))
			if !hasIDs {
				product = name
			}
			if product == "" {
				continue
			}
			// An order has one buyer, and several products.
			switch {
			case previousName == "" || name == "" || hasIDs && product == previousProduct:
			case name == previousName:
				e.contra++
			default:
				e.pro++
			}
			previousProduct = product
			previousName = name

			// A buyer who orders a product again shows nothing.
			if key := [3]string{product, name, buyer}; buyer == "" || !seen[key] {
				seen[key] = true
				e.count(product, name)
			}
		}
	}
	for product, names := range e.counts {
		for name := range names {
			if hasIDs && spellsOut(name, product) {
				e.pro++
			}
		}
	}
	e.weighRepeats(hasIDs || first(buyerField) >= 0)
	return e
}

// spellsOut reports whether a name holds its product's id, as "Blue Mug" does mug.
func spellsOut(name, id string) bool {
	key := cell.Key(id)
	return len(key) >= 3 && strings.Contains(cell.Key(name), key)
}

func (e *nameEvidence) count(product, name string) {
	if e.counts[product] == nil {
		e.counts[product] = map[string]int{}
	}
	e.counts[product][name]++
}

// weighRepeats counts, for each product, the lines that agree with its commonest name and those that differ.
// Without ids for products or buyers, a repeated name may be either's.
func (e *nameEvidence) weighRepeats(tellsApart bool) {
	for _, names := range e.counts {
		total, most := 0, 1
		for name, count := range names {
			total += count
			if name != "" {
				most = max(most, count)
			}
		}
		if tellsApart {
			e.pro += most - 1
			e.contra += total - most
		}
	}
}

// hasStockPhrase reports whether most products share one value, such as "Guest" or "Standard delivery".
func (e *nameEvidence) hasStockPhrase() bool {
	products := map[string]int{}
	for _, names := range e.counts {
		for name := range names {
			products[name]++
			if name != "" && products[name] > max(len(e.counts)/2, 1) {
				return true
			}
		}
	}
	return false
}

// common returns, for each product that has any, the names that it has on more than one line.
func (e *nameEvidence) common() map[string][]string {
	common := map[string][]string{}
	for product, names := range e.counts {
		for name, count := range names {
			if count > 1 && name != "" {
				common[product] = append(common[product], name)
			}
		}
	}
	return common
}
