package orderfile

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
)

// status is what a status field says of a record. Of several fields, the highest wins.
type status uint8

const (
	standing status = iota + 1
	// due is an order that the shop has accepted before its money.
	due
	// paid outranks due, since "pending" beside "paid" is about the parcel.
	paid
	unknownStatus
	partlyRefunded
	unpaid
	// failed is a payment or a refund that did not go through. Either may be tried again.
	failed
	takenBack
	// rejected is an order or a return that the shop has refused.
	rejected
)

func (s status) payment() order.Payment {
	switch s {
	case due:
		return order.Due
	case unpaid, failed:
		return order.Unpaid
	}
	return order.Paid
}

var statuses = wordsOf(map[status]string{
	standing: `placed new open active created received confirmed accepted approved authorized authorised
		awaitingshipment awaitingfulfillment awaitingpickup awaitingcollection toship readytoship processing processed
		inprocess inprogress invoiced packed unshipped shipping shipped partiallyshipped dispatched sent intransit
		delivered fulfilled unfulfilled partiallyfulfilled complete completed closed done finished ok success
		successful succeeded sold notreturned notrefunded none archived
		notfulfilled awaitingprocessing readyforpickup outfordelivery aenviar perludikirim dikirim selesai
		versandt versendet geliefert abgeschlossen offen inbearbeitung fertiggestellt
		expedie expediee livre livree termine terminee encours encoursdepreparation
		enviado entregado completado abierta cerrada archivada recibido procesando empaquetado noestaempaquetado
		aberto fechado arquivado entregue concluido confirmado recebido aprovado processando
		spedito consegnato completato verzonden afgerond`,
	due: `pending onhold hold holded due cod cashondelivery payondelivery partiallypaid partlypaid
		ausstehend wartend inwartestellung nachnahme teilweisebezahlt enattente paiementalalivraison
		pendiente enespera contrareembolso contraentrega pendente emespera insospeso contrassegno indewacht`,
	paid: `paid fullypaid captured settled paymentaccepted paymentreceived bezahlt paye payee paiementaccepte
		pagado pagada pagoaceptado pago paga pagamentoaprovado pagato betaald`,
	partlyRefunded: `partiallyrefunded partlyrefunded partialrefund partiallyreturned partiallycancelled partiallycanceled
		teilweiseerstattet partiellementrembourse parcialmentereembolsado`,
	unpaid: `unpaid notpaid pendingpayment paymentpending awaitingpayment waitingforpayment waitingpayment topay
		paymentreview pendingpaypal draft autodraft checkoutdraft cart incart basket checkout incomplete quote quotation
		abandoned abandonedcart abandonedcheckout fraud fraudulent suspectedfraud fraudsuspected
		unbezahlt nichtbezahlt zahlungausstehend ausstehendezahlung wartenaufzahlung entwurf warenkorb betrug
		impaye impayee nonpaye nonpayee enattentedepaiement attentepaiement paiementenattente brouillon panier fraude
		impago impagado nopagado sinpagar pendientedepago pagopendiente esperandopago borrador carrito abandonado
		naopago pagamentopendente aguardandopagamento rascunho carrinho
		nonpagato inattesadipagamento bozza carrello frode onbetaald nietbetaald wachtendopbetaling belumdibayar`,
	failed: `failed paymentfailed failedpayment paymenterror errorpayment paymentdeclined paymentrejected declined expired
		fehlgeschlagen zahlungfehlgeschlagen zahlungsfehler abgelaufen echoue echouee erreurdepaiement paiementrefuse
		fallido errorenelpago errordepago pagorechazado vencido falhou malsucedido erronopagamento pagamentorecusado
		fallito erroredipagamento mislukt`,
	takenBack: `cancelled canceled cancel cancellation ordercancelled ordercanceled refunded fullyrefunded refund
		returned return returning returntosender returnedtosender returntoorigin rto returnreceived returncompleted
		refundcompleted voided void chargeback chargedback reversed trash deleted willnotdeliver dibatalkan
		storniert storno erstattet ruckerstattet zuruckerstattet retourniert retoure zuruckgesendet abgebrochen
		annule annulee rembourse remboursee retourne retournee
		cancelado cancelada reembolsado reembolsada anulado anulada devuelto devuelta devolvido devolvida estornado
		annullato rimborsato reso restituito geannuleerd terugbetaald geretourneerd`,
	rejected: `rejected denied abgelehnt refuse refusee rechazado rechazada recusado rejeitado rifiutato afgewezen`,
})

func statusOf(text string) status {
	// WooCommerce's database prefixes its statuses, and its "pending" is a checkout that was never paid.
	text, isWooCommerce := strings.CutPrefix(text, "wc-")
	if isWooCommerce && text == "pending" {
		return unpaid
	}
	if known := statuses[cell.Key(text)]; known != 0 {
		return known
	}
	if cell.IsNull(text) {
		return standing
	}
	return phraseStatus(wordsIn(text))
}

// wordsIn returns the words of a phrase, each as cell.Key gives it.
func wordsIn(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
	for i, word := range words {
		words[i] = cell.Key(word)
	}
	return words
}

var (
	// awaitedPayment matches the likes of "Awaiting bank wire payment".
	awaitedPayment = regexp.MustCompile(`^(awaiting|waiting|pending|en attente|en espera|esperando|aguardando|warten) ` +
		`.*(payment|paiement|virement|pago|pagamento|zahlung)`)
	cashOnDelivery = regexp.MustCompile(`on delivery|\bcod\b|a la livraison|contra ?reembolso|nachnahme`)
	// takenBackWord matches the forms that say that it has happened, unlike the noun in "Refund requested".
	takenBackWord = regexp.MustCompile(`(ed|iert|ttet|[ai]d[oa]|^returning|^rto|^annulee?|^remboursee?)$`)
)

// phraseStatus reads the likes of "Cancelled by customer" and "Shipped - Returned to Seller".
// Anything that may not have happened, such as "Refund requested" or "Delivery failed", is unknown.
func phraseStatus(words []string) status {
	phrase := strings.Join(words, " ")
	if strings.HasSuffix(phrase, "rejected by buyer") {
		return takenBack // The parcel was refused at the door.
	}
	var result status
	isPartial := false
	for i, word := range words {
		switch meaning := statuses[word]; {
		case word == "not" || word == "no" || word == "be" || word == "nicht" || word == "non" || word == "nao":
			return unknownStatus
		case meaning == failed && strings.Contains(phrase, "payment"):
			result = max(result, failed)
		case meaning == failed || meaning == rejected || meaning == takenBack && !takenBackWord.MatchString(word):
			return unknownStatus
		case meaning == takenBack || i == 0 && meaning != 0 || word == "unpaid":
			result = max(result, meaning)
		case strings.HasPrefix(word, "part") || strings.HasPrefix(word, "parcial") || word == "teilweise":
			isPartial = true
		}
	}
	switch {
	case result == takenBack && isPartial:
		return partlyRefunded
	case result >= failed:
		return result
	case cashOnDelivery.MatchString(phrase):
		return due
	case awaitedPayment.MatchString(phrase):
		return unpaid
	case result == 0:
		return unknownStatus
	}
	return result
}

// graver returns whichever of two texts of a status or a cancelled field says more against the record.
func (d *decoder) graver(field int, a, b string) string {
	if field == statusField && d.statuses.get(b, statusOf) > d.statuses.get(a, statusOf) ||
		field == cancelledField && (a == "" || b != "" && saysNo(a)) {
		return b
	}
	return a
}

func saysNo(text string) bool {
	if cell.IsNull(text) || strings.HasPrefix(text, "0000-00-00") {
		return true
	}
	yes, notBool := cell.Bool(text)
	return !yes && notBool == nil || notBool != nil && cell.Key(text) == "nao" || strings.Trim(text, "0.,$€£ ") == ""
}

// isMarked reports whether a field such as "Cancelled at" or "Returned" holds a yes or a date.
func (d *decoder) isMarked(r *record) (bool, *input.Error) {
	text := r[cancelledField]
	if saysNo(text) {
		return false, nil
	}
	if yes, _ := cell.Bool(text); yes || d.statuses.get(text, statusOf) == takenBack || cell.Key(text) == "sim" {
		return true, nil
	}
	if d.isDate(text) {
		return true, nil
	}
	advice := input.Errorf("is neither yes, no nor a date. If it counts units, pass %v; if it is money, "+
		"pass %v; and if it undoes no sale, pass %v",
		input.NameColumn("returned_units"), input.NameColumn("refunded_amount"), input.LeaveOut("cancelled"))
	return false, d.fault(r, cancelledField, input.Fatal(advice))
}

// isDate reports whether text is a date, whichever of its day and its month comes first.
func (d *decoder) isDate(text string) bool {
	_, err := d.values.Time(text, "")
	return len(text) > len("99999") && (err == nil || input.IsFatal(err))
}

// judgeOrder returns what the status and the cancelled field of an order, or of one of its items, say.
func (d *decoder) judgeOrder(r *record) (payment order.Payment, isCancelled bool, fault *input.Error) {
	isMarked, fault := d.isMarked(r)
	state := d.statuses.get(r[statusField], statusOf)
	return state.payment(), isMarked || state >= takenBack, fault
}

// judgeSale fills in whether a sale is paid, and how much of it its own record takes back.
func (d *decoder) judgeSale(r *record, row *parsedRow) *input.Error {
	event := &row.event
	payment, isCancelled, fault := d.judgeOrder(r)
	if fault != nil {
		return fault
	}
	event.Payment = payment
	if isCancelled {
		// Some exports zero a cancelled row's units and keep its amount.
		if event.Units == 0 {
			event.Amount = min(event.Amount, 0)
		}
		// A credit line with such a status is the taking back itself.
		row.takenBack = event.Units > 0
		if event.Units >= 0 {
			d.note(Cancelled, "")
		}
		return nil
	}
	if payment == order.Unpaid {
		d.note(NotPaid, "")
		return nil
	}
	if fault := d.fillReturned(r, row); fault != nil {
		return fault
	}
	switch state := d.statuses.get(r[statusField], statusOf); {
	case state == unknownStatus:
		d.note(UnknownStatus, r[statusField])
	case state == partlyRefunded && row.returned == 0 && row.refunded == 0:
		d.note(PartlyRefund, "")
	}
	return nil
}

// fillReturned reads the units and the money that a sale's own record says have gone back.
func (d *decoder) fillReturned(r *record, row *parsedRow) *input.Error {
	for _, field := range [...]int{returnedField, cancelledUnitsField} {
		if cell.IsNull(r[field]) {
			continue
		}
		units, fault := d.units(r, field)
		if fault != nil {
			return fault
		}
		units = max(units, -units)
		if units > order.MaxUnits {
			return d.fault(r, field, errors.New("is past the limit of ±1,000,000 a line"))
		}
		row.returned = min(row.returned+units, order.MaxUnits)
		if field == cancelledUnitsField {
			row.cancelled = units
		}
	}
	if !d.options.NeedsAmounts || isBlank(r[refundedField]) || d.refundsOrders && row.returned != 0 {
		return nil
	}
	refunded, _, fault := d.money(r, refundedField, order.MoneyPlaces)
	row.refunded = order.Money(min(max(refunded, -refunded), int64(order.MaxAmount)))
	return fault
}
