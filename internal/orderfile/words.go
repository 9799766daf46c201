package orderfile

import (
	"strings"

	"github.com/brisk/brisk/internal/cell"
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
	saleKind:           "sale sales sold purchase payment",
	returnKind:         "return returned refund refunded",
	cancelKind:         "cancel cancelled canceled cancellation",
	flagKind:           "flag",
	unflagKind:         "unflag",
	stateKind:          "order",
	placedKind:         "orderplaced",
	orderCancelledKind: "ordercancelled ordercanceled",
	orderRefundedKind:  "orderrefunded",
})

// status is what a status column says of a row. Of several columns, the highest wins.
type status uint8

const (
	standing status = iota + 1
	unknownStatus
	partlyRefunded
	// declined is a failed payment in a list of orders, and a refused return in a list of returns.
	declined
	takenBack
)

var statuses = wordsOf(map[status]string{
	standing: "placed new open active created received confirmed accepted approved authorized authorised paid partiallypaid captured settled " +
		"pending pendingpayment awaitingpayment awaitingshipment awaitingfulfillment onhold processing processed inprocess inprogress invoiced " +
		"unshipped shipping shipped partiallyshipped dispatched sent intransit delivered fulfilled unfulfilled partiallyfulfilled " +
		"complete completed closed done finished ok success successful succeeded sold notreturned notrefunded none " +
		"bezahlt versandt versendet geliefert abgeschlossen offen paye payee expediee livree terminee pagado enviado entregado completado",
	partlyRefunded: "partiallyrefunded partlyrefunded partialrefund partiallyreturned partiallycancelled partiallycanceled",
	declined:       "failed paymentfailed declined rejected denied expired fehlgeschlagen abgelehnt echoue echouee fallido",
	takenBack: "cancelled canceled cancel cancellation ordercancelled ordercanceled refunded fullyrefunded refund returned return voided void chargeback " +
		"storniert storno erstattet ruckerstattet annule annulee rembourse remboursee cancelado cancelada reembolsado anulado annullato rimborsato geannuleerd terugbetaald",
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

func statusOf(text string) status {
	// WooCommerce's database prefixes its statuses.
	if known := statuses[cell.Key(strings.TrimPrefix(text, "wc-"))]; known != 0 {
		return known
	}
	// "Cancelled by customer" and "Shipped - Delivered" begin with their meaning; "Refund requested" does not.
	if first, _, _ := strings.Cut(text, " "); strings.HasSuffix(strings.ToLower(first), "ed") && statuses[cell.Key(first)] != 0 {
		return statuses[cell.Key(first)]
	}
	if cell.IsNull(text) {
		return standing
	}
	return unknownStatus
}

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
	if m.previous = m.known[text]; m.previous == nil {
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
