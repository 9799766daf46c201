package orderfile

import (
	"strings"

	"github.com/brisk/brisk/internal/input/cell"
)

// kind is a value of the type field.
type kind uint8

const (
	unknownKind kind = iota
	saleKind
	returnKind
	cancelKind
	flagKind
	unflagKind
	stateKind
	placedKind
	orderCancelledKind
	orderRefundedKind
)

var kinds = wordsOf(map[kind]string{
	saleKind: "sale sales sold purchase payment verkauf bestellung vente commande venta pedido venda",
	returnKind: "return returned refund refunded retoure erstattung ruckerstattung retour remboursement " +
		"devolucion devolucao reembolso",
	cancelKind: "cancel cancelled canceled cancellation void storno stornierung annulation " +
		"cancelacion cancelamento",
	flagKind:           "flag",
	unflagKind:         "unflag",
	stateKind:          "order",
	placedKind:         "orderplaced",
	orderCancelledKind: "ordercancelled ordercanceled",
	orderRefundedKind:  "orderrefunded",
})

func wordsOf[T comparable](lists map[T]string) map[string]T {
	words := map[string]T{}
	for meaning, list := range lists {
		for word := range strings.FieldsSeq(list) {
			words[word] = meaning
		}
	}
	return words
}

func kindOf(text string) kind { return kinds[cell.Key(text)] }

// memo remembers a function of the few values that a column has. The zero value is ready.
type memo[T any] struct {
	known    map[string]*remembered[T]
	previous *remembered[T]
}

type remembered[T any] struct {
	text  string
	value T
}

func (m *memo[T]) get(text string, compute func(string) T) T {
	if m.previous != nil && m.previous.text == text {
		return m.previous.value
	}
	m.previous = m.known[text]
	if m.previous == nil {
		const most = 1000
		if m.known == nil || len(m.known) == most {
			m.known = map[string]*remembered[T]{}
		}
		text = strings.Clone(text)
		m.previous = &remembered[T]{text, compute(text)}
		m.known[text] = m.previous
	}
	return m.previous.value
}
