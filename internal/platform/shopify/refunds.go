package shopify

import (
	"cmp"
	"slices"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
)

type refundJSON struct {
	ID          platform.ID      `json:"id"`
	OrderID     platform.ID      `json:"order_id"`
	CreatedAt   platform.Moment  `json:"created_at"`
	ProcessedAt platform.Moment  `json:"processed_at"`
	Lines       []refundLineJSON `json:"refund_line_items"`
	Adjustments []adjustmentJSON `json:"order_adjustments"`
}

type adjustmentJSON struct {
	Kind   string         `json:"kind"`
	Amount platform.Money `json:"amount"`
}

// discrepancy is the kind of adjustment by which a refund differs from what its parts come to.
const discrepancy = "refund_discrepancy"

type refundLineJSON struct {
	LineID   platform.ID    `json:"line_item_id"`
	Quantity platform.Units `json:"quantity"`
	Subtotal platform.Money `json:"subtotal"`
	Tax      platform.Money `json:"total_tax"`
	Line     *lineJSON      `json:"line_item"`
}

func (l *refundLineJSON) lineID() platform.ID {
	if l.LineID == "" && l.Line != nil {
		return l.Line.ID
	}
	return l.LineID
}

// byLine returns the refund's lines, of which one that goes back to two locations is listed twice, added up.
func (r *refundJSON) byLine() (lines []refundLineJSON) {
	places := map[platform.ID]int{}
	for _, back := range r.Lines {
		at, isListed := places[back.lineID()]
		if !isListed {
			places[back.lineID()] = len(lines)
			lines = append(lines, back)
			continue
		}
		lines[at].Quantity += back.Quantity
		lines[at].Subtotal = platform.Money(platform.Plus(order.Money(lines[at].Subtotal), back.Subtotal))
		lines[at].Tax = platform.Money(platform.Plus(order.Money(lines[at].Tax), back.Tax))
	}
	return lines
}

// beyondLines returns how much more money went back than the refund's lines, shipping and tax come to.
// It is negative for less.
func (r *refundJSON) beyondLines() (sum order.Money) {
	for _, adjustment := range r.Adjustments {
		if adjustment.Kind == discrepancy {
			sum = platform.Plus(sum, -adjustment.Amount)
		}
	}
	return sum
}

func (r *refundJSON) event(at platform.Moment, item order.Item) order.Event {
	item.HasUnits = item.ProductID != ""
	return order.Event{
		Type:    order.Return,
		OrderID: string(r.OrderID),
		EventID: string(r.ID),
		Time:    order.Time(at),
		Item:    item,
	}
}

// ReadRefund reads a refund that comes without its order.
func ReadRefund(text []byte) (*platform.News, error) {
	var refund refundJSON
	if err := platform.Decode(text, &refund); err != nil {
		return nil, err
	}
	if refund.ID == "" || refund.OrderID == "" {
		return nil, platform.Missing("id or order_id")
	}
	n := &platform.News{}
	at := refund.time(0)
	for _, back := range refund.byLine() {
		if back.Line == nil || back.Line.key() == "" || back.Line.leftOut() != nil {
			continue
		}
		item := order.Item{ProductID: back.Line.key(), LineID: string(back.lineID()), Units: order.Units(back.Quantity)}
		// Only the order says whether a subtotal includes its tax. Until it comes, the units take back their share.
		if back.Tax == 0 {
			item.Amount = order.Money(back.Subtotal)
		}
		n.Events = append(n.Events, refund.event(at, item))
	}
	if beyond := refund.beyondLines(); beyond > 0 {
		n.Events = append(n.Events, refund.event(at, order.Item{Amount: beyond}))
	}
	return n.Checked(nil)
}

// time is the earlier of the refund's two, since an importer sets processed_at in the past.
func (r *refundJSON) time(otherwise platform.Moment) platform.Moment {
	created := cmp.Or(r.CreatedAt, r.ProcessedAt, otherwise)
	return min(created, cmp.Or(r.ProcessedAt, created))
}

// addRefunds adds the refunds that an order lists. The order knows of tax, bundles and earlier refunds,
// so its copy of a refund is dated a millisecond earlier, which makes it win over one that has come by itself.
func addRefunds(n *platform.News, o *orderJSON, sold []*sale) {
	saleOf := map[platform.ID]*sale{}
	returned := map[platform.ID]order.Units{}
	for _, sale := range sold {
		for _, l := range sale.lines {
			saleOf[l.ID] = sale
		}
	}
	returnedOf := func(l *lineJSON) order.Units { return returned[l.ID] }
	slices.SortStableFunc(o.Refunds, func(a, b refundJSON) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	// owed is the worth of lines that have come back without their money. To pay it later takes back nothing more.
	var owed order.Money
	for _, refund := range o.Refunds {
		refund.OrderID = o.ID
		at := max(refund.time(o.CreatedAt)-1, 0)
		places := map[*sale]int{}
		for _, back := range refund.byLine() {
			sale := saleOf[back.lineID()]
			if sale == nil {
				continue
			}
			if _, isListed := places[sale]; !isListed {
				places[sale] = len(n.Events)
				n.Events = append(n.Events, refund.event(at, order.Item{ProductID: sale.key, LineID: sale.lineID}))
			}
			before := sale.unitsIn(returnedOf)
			returned[back.lineID()] += order.Units(back.Quantity)
			event := &n.Events[places[sale]]
			event.Units += sale.unitsIn(returnedOf) - before
			event.Amount = platform.Plus(event.Amount, back.revenue(o.TaxesIncluded))
			if sale.bundles > 0 && back.Line != nil && back.Line.key() != "" {
				// This withdraws the component's return, which must not come off the same product bought by itself.
				n.Events = append(n.Events, refund.event(at, order.Item{
					ProductID: back.Line.key(),
					LineID:    string(back.lineID()),
				}))
			}
		}
		beyond := refund.beyondLines()
		if beyond > 0 {
			n.Events = append(n.Events, refund.event(at, order.Item{Amount: max(beyond-owed, 0)}))
		}
		owed = max(platform.Plus(owed, platform.Money(-beyond)), 0)
	}
}

func (l *refundLineJSON) revenue(includesTax bool) platform.Money {
	if includesTax {
		return max(l.Subtotal-l.Tax, 0)
	}
	return l.Subtotal
}
