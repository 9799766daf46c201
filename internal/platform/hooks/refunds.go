package hooks

import (
	"context"
	"errors"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/woocommerce"
)

// WooCommerce sends no webhook when a refund is deleted. So an order with refunds has one pending message in
// outbox.RefundChecks, whose type is the order's id, and whose body is a refundCheck. Each answer of the shop
// withdraws the returns that are gone, and replaces that message with the next.

// firstChecks are the waits before the first checks, when a mistake is most likely to be put right. Daily ones follow.
var firstChecks = []time.Duration{
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

const dailyChecks = 30

type refundCheck struct {
	// Number counts the checks since the order's last webhook.
	Number int          `json:"number"`
	Seen   []seenReturn `json:"seen"`
}

// seenReturn identifies a return that has been stored.
type seenReturn struct {
	RefundID  string     `json:"refund_id"`
	ProductID string     `json:"product_id"`
	LineID    string     `json:"line_id"`
	Time      order.Time `json:"time"`
}

// withdrawal returns the copy that makes the return count nothing: it has no units and no amount, and wins by being
// earlier.
func (s seenReturn) withdrawal(orderID string) order.Event {
	return order.Event{
		Type: order.Return, OrderID: orderID, EventID: s.RefundID, Time: max(s.Time-1, 0),
		Item: order.Item{ProductID: s.ProductID, LineID: s.LineID, HasUnits: s.ProductID != ""},
	}
}

func (r *Receiver) pendingChecks(ctx context.Context, orderID string) ([]*outbox.Message, error) {
	// There is one, or two where a webhook has met a check.
	const most = 16
	return r.store.Messages(ctx, outbox.Filter{
		Queue: outbox.RefundChecks,
		State: outbox.Pending,
		Type:  orderID,
		Limit: most,
	})
}

// needsRefunds reports whether the shop must be asked about an order: it lists refunds, or it had some.
func (r *Receiver) needsRefunds(ctx context.Context, news *platform.News) (bool, error) {
	if news.HasRefunds || news.WooOrderID == "" {
		return news.HasRefunds, nil
	}
	checks, err := r.pendingChecks(ctx, news.WooOrderID)
	return len(checks) > 0, err
}

func (r *Receiver) checkRefunds(ctx context.Context, message *outbox.Message) error {
	var check refundCheck
	if err := json.Unmarshal(message.Body, &check); err != nil {
		return err
	}
	return r.fetchRefunds(ctx, platform.Caller{}, message.Type, check.Number+1)
}

// fetchRefunds brings an order's returns up to date, and schedules the check with the given number.
func (r *Receiver) fetchRefunds(ctx context.Context, caller platform.Caller, orderID string, nextCheck int) error {
	// These are read before the shop is asked, so that a refund that is newer than its answer is not taken for a deleted
	// one.
	checks, err := r.pendingChecks(ctx, orderID)
	if err != nil {
		return err
	}
	return r.updateRefunds(ctx, caller, orderID, checks, nextCheck)
}

// updateRefunds is fetchRefunds for a caller who has the order's pending checks.
func (r *Receiver) updateRefunds(
	ctx context.Context, caller platform.Caller, orderID string, checks []*outbox.Message, nextCheck int,
) error {
	shop := woocommerce.Client{Keys: r.Settings().WooAPI, Caller: caller}
	news, err := shop.Refunds(ctx, orderID)
	if errors.Is(err, woocommerce.ErrNoOrder) {
		return nil // A deleted order has a webhook of its own.
	}
	if err != nil {
		return err
	}
	next := refundCheck{Number: nextCheck}
	for _, event := range news.Events {
		next.Seen = append(next.Seen, seenReturn{event.EventID, event.ProductID, event.LineID, event.Time})
	}
	for _, message := range checks {
		var check refundCheck
		if err := json.Unmarshal(message.Body, &check); err != nil {
			return err
		}
		for _, seen := range check.Seen {
			if !slices.ContainsFunc(next.Seen, func(s seenReturn) bool { return s.RefundID == seen.RefundID }) {
				news.Events = append(news.Events, seen.withdrawal(orderID))
			}
		}
		message.State = outbox.Delivered
	}
	if err := r.accept(ctx, news); err != nil {
		return err
	}
	if len(next.Seen) > 0 && nextCheck < len(firstChecks)+dailyChecks {
		checks = append(checks, next.message(orderID, r.Now()))
	}
	return r.store.PutMessages(ctx, checks...)
}

func (c refundCheck) message(orderID string, now time.Time) *outbox.Message {
	wait := 24 * time.Hour
	if c.Number < len(firstChecks) {
		wait = firstChecks[c.Number]
	}
	body, _ := json.Marshal(c) // it has only text and numbers
	message := outbox.New(outbox.RefundChecks, orderID, "", order.TimeOf(now), body)
	message.NextAt = order.TimeOf(now.Add(wait))
	return message
}
