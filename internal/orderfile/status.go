package orderfile

import (
	"errors"
	"strings"
	"unicode"

	"github.com/brisk/brisk/internal/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/table"
)

// status is what a status field says of a record. Of several fields, the highest wins.
type status uint8

const (
	standing status = iota + 1
	unknownStatus
	partlyRefunded
	takenBack
	// declined is a payment that failed, or a return that was refused.
	declined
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

func statusOf(text string) status {
	// WooCommerce's database prefixes its statuses.
	if known := statuses[cell.Key(strings.TrimPrefix(text, "wc-"))]; known != 0 {
		return known
	}
	if cell.IsNull(text) {
		return standing
	}
	return phraseStatus(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }))
}

// phraseStatus reads the likes of "Cancelled by customer" and "Shipped - Returned to Seller".
// Anything that may not have happened, such as "Refund requested" or "Delivery failed", is unknown.
func phraseStatus(words []string) status {
	var result status
	isPartial := false
	for i, word := range words {
		switch meaning := statuses[word]; {
		case word == "not" || word == "no" || word == "be" || meaning == declined || meaning == takenBack && !strings.HasSuffix(word, "ed"):
			return unknownStatus
		case meaning == takenBack || meaning == standing && i == 0:
			result = meaning
		case strings.HasPrefix(word, "part"):
			isPartial = true
		}
	}
	switch {
	case result == takenBack && isPartial:
		return partlyRefunded
	case result == 0:
		return unknownStatus
	}
	return result
}

// graver returns whichever of two texts of a status or a cancelled field says more against the record.
func (d *decoder) graver(field int, a, b string) string {
	if field == statusField && d.statuses.get(b, statusOf) > d.statuses.get(a, statusOf) || field == cancelledField && (a == "" || b != "" && saysNo(a)) {
		return b
	}
	return a
}

func saysNo(text string) bool {
	if cell.IsNull(text) || strings.HasPrefix(text, "0000-00-00") {
		return true
	}
	yes, notBool := cell.Bool(text)
	return !yes && notBool == nil || strings.Trim(text, "0.,$€£ ") == ""
}

// isMarked reports whether a field such as "Cancelled at" or "Returned" holds a yes or a date.
func (d *decoder) isMarked(r *record) (bool, *table.RowError) {
	text := r[cancelledField]
	if saysNo(text) {
		return false, nil
	}
	if yes, _ := cell.Bool(text); yes {
		return true, nil
	}
	var unsettled *table.UnsettledError
	if _, err := d.values.Time(text, ""); len(text) > len("99999") && (err == nil || errors.As(err, &unsettled)) {
		return true, nil
	}
	return false, d.fault(r, cancelledField, &table.UnsettledError{Advice: "is neither yes, no nor a date. If it counts units, pass " +
		d.options.MapFlag + " returned_units=COLUMN; to leave it out, pass " + d.options.MapFlag + " cancelled="})
}

// judgeSale fills in how much of a sale its own record takes back.
func (d *decoder) judgeSale(r *record, row *parsedRow) *table.RowError {
	marked, fault := d.isMarked(r)
	switch state := d.statuses.get(r[statusField], statusOf); {
	case fault != nil:
		return fault
	case marked || state >= takenBack:
		// A credit line with such a status is the taking back itself.
		if row.takenBack = row.event.Units > 0; row.takenBack {
			d.note(Cancelled, "")
		}
	case !cell.IsNull(r[returnedField]):
		if row.returned, fault = d.units(r, returnedField); fault == nil && max(row.returned, -row.returned) > order.MaxUnits {
			fault = d.fault(r, returnedField, errors.New("is past the limit of ±1,000,000 a line"))
		}
	case state == unknownStatus:
		d.note(UnknownStatus, r[statusField])
	case state == partlyRefunded:
		d.note(PartlyRefund, "")
	}
	return fault
}
