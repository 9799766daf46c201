package events

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/shard"
)

// A preview does without the number of known rows past these limits.
const (
	maxCheckedOrders = 200_000
	checkTimeout     = 15 * time.Second
)

// maxShownCurrencies bounds the totals of a file whose column of currencies holds something else.
const maxShownCurrencies = 20

// orderTotals adds up a file's events.
type orderTotals struct {
	rows, takeBacks int
	// rowsByOrder goes by the hash of the order's id.
	rowsByOrder    map[uint64]int
	oldest, newest order.Time
	units          order.Units
	amounts        map[string]decimal.Wide
}

func (t *orderTotals) add(event *order.Event) {
	if !event.Continues {
		t.rows++
		t.rowsByOrder[uint64(intern.HashOf(event.OrderID))]++
	}
	switch {
	case event.IsTakeBack() || event.Cancelled:
		t.takeBacks++
	case event.Type == order.Sale || event.Type == order.State:
		t.oldest = min(t.oldest, event.Time)
		t.newest = max(t.newest, event.Time)
		for _, item := range itemsOf(event) {
			t.units += item.Units
			if sum, isKnown := t.amounts[item.Currency]; item.Amount != 0 && (isKnown || len(t.amounts) < maxShownCurrencies) {
				t.amounts[strings.Clone(item.Currency)] = sum.Add(decimal.Widen(int64(item.Amount)))
			}
		}
	}
}

func itemsOf(event *order.Event) []order.Item {
	if event.Type == order.State {
		return event.Items
	}
	return []order.Item{event.Item}
}

func (t *orderTotals) reply(zone *time.Location) *types.OrderTotals {
	reply := &types.OrderTotals{
		Orders: len(t.rowsByOrder), Units: report.UnitsNumber(t.units), Amounts: map[string]json.Number{}, TakeBacks: t.takeBacks,
	}
	if t.oldest <= t.newest {
		reply.From = board.DayOf(t.oldest, zone).Format(time.DateOnly)
		reply.To = board.DayOf(t.newest, zone).Format(time.DateOnly)
	}
	for currency, sum := range t.amounts {
		reply.Amounts[currency] = json.Number(sum.Append(nil, order.MoneyPlaces))
	}
	return reply
}

// readOrders reads a file as the route for events would.
func (p *previewing) readOrders(file *source.File) error {
	intake, err := p.service.Ingest.NewIntake()
	if err != nil {
		problem, _ := route.AsProblem(err)
		return problem
	}
	options := p.orderOptions(intake, &platform.OneShop{})
	options.Options = p.options
	totals := &orderTotals{rowsByOrder: map[uint64]int{}, oldest: order.MaxTime, amounts: map[string]decimal.Wide{}}
	names := map[string]string{}
	sinks := []orderfile.Sink{{
		Event: func(event *order.Event) error {
			totals.add(event)
			p.addEvent(event)
			return nil
		},
		Product: func(row *catalog.Row) error {
			// A name may come just before or after its sale.
			if totals.rows <= 2*previewedRows && row.Name != "" {
				names[strings.Clone(order.LabelOf(row.ID))] = strings.Clone(row.Name)
			}
			return nil
		},
	}}
	if err := p.readOrderTables(file, options, sinks); err != nil {
		return err
	}
	for i := range p.reply.FirstRows {
		p.reply.FirstRows[i].Name = names[p.reply.FirstRows[i].ID]
	}
	p.reply.Rows = totals.rows
	p.reply.Orders = totals.reply(cmp.Or(p.options.Zone, time.UTC))
	p.reply.KnownRows = p.knownRows(totals)
	return nil
}

func (p *previewing) readOrderTables(file *source.File, options orderfile.Options, sinks []orderfile.Sink) (err error) {
	if file.Format == source.ZIP {
		p.reply.Form = "ZIP of " + report.Count(file.Tables(), "file")
		p.reply.Warnings, err = readZIP(file, options, sinks, &p.memory, &p.bad)
		return err
	}
	outcome, err := orderfile.Read(file, options, sinks)
	if err == nil {
		p.noteOutcome(outcome)
	}
	return err
}

func (p *previewing) addEvent(event *order.Event) {
	if len(p.reply.FirstRows) == previewedRows || event.Type == order.Remark {
		return
	}
	for _, item := range itemsOf(event) {
		row := types.PreviewRow{
			ID: order.LabelOf(item.ProductID), Type: event.Type.String(), OrderID: event.OrderID, Time: event.Time.String(),
			Units: report.UnitsNumber(item.Units),
		}
		if item.Amount != 0 {
			row.Amount = json.Number(item.Amount.String())
		}
		p.addRow(row)
	}
}

// knownRows returns nil where that would take too long to find out, or a shard does not answer.
func (p *previewing) knownRows(totals *orderTotals) *int {
	if len(totals.rowsByOrder) > maxCheckedOrders {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.call.Request.Context(), checkTimeout)
	defer cancel()
	// An earlier import may have read the same times in another zone.
	since := max(totals.oldest-order.Millis(board.Day), 0)
	request := &shard.OrdersRequest{Since: since, Hashes: slices.Collect(maps.Keys(totals.rowsByOrder))}
	known, err := p.service.KnownOrders(ctx, request)
	if err != nil {
		return nil
	}
	slices.Sort(known)
	rows := 0
	for _, hash := range slices.Compact(known) {
		rows += totals.rowsByOrder[hash]
	}
	return &rows
}
