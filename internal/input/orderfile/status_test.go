package orderfile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// eventsOf returns a file's events. An @ stands for a time.
func eventsOf(t *testing.T, content string, options Options) (events []order.Event) {
	t.Helper()
	file, err := fileOf(strings.ReplaceAll(content, ",@", ",2026-10-13T10:00:00Z"))
	testenv.Must(t, err)
	sink := Sink{
		Event: func(event *order.Event) error {
			kept := *event
			kept.Items = slices.Clone(event.Items)
			for i := range kept.Items {
				kept.Items[i].ProductID = strings.Clone(kept.Items[i].ProductID)
			}
			kept.OrderID, kept.ProductID = strings.Clone(kept.OrderID), strings.Clone(kept.ProductID)
			kept.BuyerID, kept.EventID = strings.Clone(kept.BuyerID), strings.Clone(kept.EventID)
			events = append(events, kept)
			return event.Validate()
		},
		Product: func(*catalog.Row) error { return nil },
	}
	options.Zone = time.UTC
	_, err = Read(file, options, []Sink{sink})
	testenv.Must(t, err)
	return events
}

func TestStatusesGiveAPaymentAndNoCancel(t *testing.T) {
	for want, texts := range map[order.Payment][]string{
		order.Paid: {"paid,", "pending,paid", "Recibido,", "Shipped,"},
		order.Due:  {"pending,", "wc-on-hold,", "shipped,Cash on delivery", "Awaiting Cash On Delivery validation,", "Pendiente,"},
		order.Unpaid: {
			"unpaid,", "wc-pending,", "Pending payment,", "draft,", "cart,", "Suspected Fraud,", "Payment error,", "open,failed",
			"Awaiting bank wire payment,", "En attente de paiement par chèque,", "Zahlung ausstehend,", "Aguardando pagamento,",
		},
	} {
		for _, text := range texts {
			events := eventsOf(t, "order_id,sku,qty,date,status,payment status\n1,A,1,@,"+text, Options{})
			if len(events) != 1 || events[0].Payment != want {
				t.Errorf("%q gives %+v, want one sale that is %v", text, events, want)
			}
		}
	}
}

func TestStatusesThatMeanAReturn(t *testing.T) {
	for _, text := range []string{"Shipped - Returning to Seller", "Shipped - Rejected by Buyer", "RTO", "Devuelto", "Pedido cancelado"} {
		if got := statusOf(text); got != takenBack {
			t.Errorf("statusOf(%q) = %d, want it taken back", text, got)
		}
	}
}

func TestRefundsKeepTheirOwnAmounts(t *testing.T) {
	revenue := Options{NeedsAmounts: true}
	expect(t, "type,order_id,sku,qty,date,amount\nreturn,1,A,1,@,-300\ncancel,1,B,1,@,5\nrefund,1,C,,@,7\nrefund,1,,,@,9\n", revenue, false,
		"return 1 A#0 ×1 300", "cancel 1 B#0 ×1 5", "return 1 C#0 ×0 7", "return 1 9", "1 × refund of an amount")
	expect(t, "order_id,sku,qty,amount,Refund Amount\n1,A,1,100,30\n1,B,,100,4\n", revenue, true, "return 1 A#0 ×1 30", "return 1 B#0 ×0 4")
	expect(t, "order_id,sku,qty,Total\n1,A,1,100\n", revenue, true, "return 1 A#0 ×1 01-01")
	expect(t, "order_id,Refund Amount\n1,30\n", revenue, true, "return 1 30", "1 × refund of an amount")
}

func TestASalesRowTakesBackItsShare(t *testing.T) {
	const content = "order_id,sku,qty,date,price,status,qty_refunded,qty_canceled,amount_refunded\n" +
		"1,A,4,@,10,,1,,\n2,A,4,@,10,,1,1,7\n3,A,4,@,10,cancelled,,,\n"
	revenue := Options{NeedsAmounts: true}
	expect(t, content, revenue, false, "sale 1 A#0 ×4 40", "return 1 A#0 ×1 10", "sale 2 A#0 ×4 40", "return 2 A#0 ×2 17",
		"sale 3", "cancel 3 A#0 ×4 40", "1 × row with a cancelled")
	events := eventsOf(t, content, revenue)
	for _, event := range events {
		if event.IsCumulative != event.IsTakeBack() {
			t.Errorf("%s: IsCumulative is %t", describe(&event), event.IsCumulative)
		}
	}
}

func TestGuestsAreNoBuyer(t *testing.T) {
	for _, word := range []string{"guest", "Guest", "0", "anonymous", "Anonymous", "-", "NULL"} {
		for _, content := range []string{
			"order_id,sku,qty,date,buyer_id\n1,A,1,@," + word + "\n",
			`{"order_id":1,"sku":"A","qty":1,"ts":1791885600,"buyer_id":"` + word + `"}`,
		} {
			if events := eventsOf(t, content, Options{}); events[0].BuyerID != "" {
				t.Errorf("%s gives the buyer %q", content, events[0].BuyerID)
			}
		}
	}
}
