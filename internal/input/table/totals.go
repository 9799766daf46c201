package table

import (
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
)

var totalWords = strings.Fields(`total totals subtotal subtotals grandtotal sum sums summe gesamt gesamtsumme
	zwischensumme gesamtergebnis totale totaal totalgeneral somme suma 合計 合计`)

// IsTotalsLabel reports whether text says "total" or the like, and nothing else.
func IsTotalsLabel(text string) bool {
	// The length and the first byte rule out most names, before the cost of a key.
	if text == "" || len(text) > len("Gesamtergebnis:") || strings.IndexByte("TSGZtsgz\xe5", text[0]) < 0 {
		return false
	}
	return slices.Contains(totalWords, cell.Key(text))
}

// Label returns the row's first filled cell, and whether that marks it as a sum, as "Total" and "Sum for May" do.
func (r *Rows) Label() (label string, isTotals bool) {
	label = r.firstFilled()
	words := strings.Fields(label)
	if len(words) == 0 {
		return label, false
	}
	return label, IsTotalsLabel(label) || IsTotalsLabel(words[0]) || IsTotalsLabel(words[len(words)-1])
}

func (r *Rows) firstFilled() string {
	for i := range r.split.width() {
		if text := cell.Trim(r.split.cell(i)); text != "" {
			return text
		}
	}
	return ""
}
