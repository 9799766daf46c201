package checkout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

const (
	// webhookTimeout leaves room within the 5 seconds that Shopify waits for an answer.
	webhookTimeout = 3 * time.Second
	// askingOverlap allows for changes that the shop's lists show late.
	askingOverlap = time.Minute
	// awaitedRest is the time between reads of an order that waits for its money. Its changes are found sooner.
	awaitedRest = 15 * time.Minute
)

// NoteOrderChange implements connector.Sales. Neither the order of the changes nor a repeat matters.
func (s *Shop) NoteOrderChange(ctx context.Context, change *platform.OrderChange, isWebhook bool) error {
	if !rule.IDSyntax.MatchString(change.HoldID) {
		return nil
	}
	sales := s.hosted.Sales
	r, err := s.hosted.hostedSale(ctx, change.HoldID)
	switch {
	case errors.Is(err, ledger.ErrUnknownHold):
		return nil // its sale has been deleted, or is another server's
	case refusal.CodeOf(err) != "" && !isWebhook:
		// A sale that cannot be read must not stop the sync of the lists.
		sales.Logger.Error("the change of a sale's order is passed over", "order", change.PaymentID, "error", err)
		return nil
	case err != nil || !r.Rules().IsPaidInShop():
		return err
	}
	outcomes, err := sales.Ledger.PaymentsOf(ctx, ledger.Key{Sale: r.ID, Hold: change.HoldID})
	if err != nil || !matters(change.Stage, outcomes[change.PaymentID]) {
		return err
	}
	t := task{
		kind: changeTask, holdID: change.HoldID, ref: change.Ref, shop: s.connector.LastStatus().Address,
		variety: fmt.Sprintf("%d-%d", change.At, change.Stage),
	}
	if known, err := sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{ID: t.id()}); err != nil || len(known) > 0 {
		return err
	}
	if _, err := s.putTask(ctx, r.ID, t, ""); err != nil || !isWebhook {
		return err
	}
	// The task is stored, so the allocator does whatever is not done here.
	ctx, cancel := context.WithTimeout(ctx, webhookTimeout)
	defer cancel()
	s.hosted.noteFailure(r, s.tellLedgerOf(ctx, r, t))
	return nil
}

// matters reports whether an order's stage is news to the ledger.
func matters(stage platform.OrderStage, outcome ledger.Outcome) bool {
	switch stage {
	case platform.Payable:
		return outcome == ledger.Confirmed
	case platform.AwaitsMoney:
		return outcome != ledger.Confirmed && outcome != ledger.Captured
	case platform.Paid:
		return outcome != ledger.Captured
	}
	return true
}

// askForChanges stores those since the oldest open checkout, or since it last asked.
func (s *Shop) askForChanges(ctx context.Context, r *live.Sale, oldest order.Time) error {
	ctx, cancel := context.WithTimeout(ctx, shopTimeout)
	defer cancel()
	shop, err := s.shopFor(ctx, r, "")
	if err != nil {
		return err
	}
	newest := order.Time(s.changedAt.Load())
	from := max(oldest-order.Millis(graceTime), newest-order.Millis(askingOverlap))
	err = shop.ChangedOrders(ctx, from, func(change *platform.OrderChange) error {
		newest = max(newest, change.At)
		return s.NoteOrderChange(ctx, change, false)
	})
	if err == nil {
		s.changedAt.Store(int64(newest))
	}
	return err
}

// dueCheckouts is Hosted.dueCheckouts for a sale that is paid in the shop.
func (s *Shop) dueCheckouts(ctx context.Context, r *live.Sale) ([]ledger.Checkout, error) {
	sales := s.hosted.Sales
	open, err := sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{IsOpen: true})
	if err != nil || len(open) == 0 {
		return nil, err
	}
	askErr := s.askForChanges(ctx, r, open[0].CreatedAt)
	open, err = sales.Ledger.Checkouts(ctx, r.ID, ledger.CheckoutFilter{IsOpen: true})
	if err != nil {
		return nil, err
	}
	isPayable, err := s.hosted.heldHolds(ctx, r)
	if err != nil {
		return nil, err
	}
	// An order that the owner has cancelled must not be offered to its shopper again.
	hasChange := map[string]bool{}
	for _, c := range open {
		hasChange[c.HoldID] = hasChange[c.HoldID] || isOfKind(&c, changeTask)
	}
	var changed, ended []ledger.Checkout
	for _, c := range open {
		payable, isHeld := isPayable[c.HoldID]
		switch {
		case s.hosted.pacer.isResting(c.ID, sales.Now()):
		case isHeld && s.hosted.pacer.isResting(awaitedKey(&c), sales.Now()):
		case isOfKind(&c, changeTask):
			changed = append(changed, c)
		case isOfKind(&c, watchTask):
			// A watch ends only once the shop has been asked after its time.
			if c.ExpiresAt <= s.now() && (askErr == nil || errors.Is(askErr, errOtherShop)) {
				changed = append(changed, c)
			}
		case !payable || hasChange[c.HoldID] && isOfKind(&c, orderTask):
			ended = append(ended, c)
		}
	}
	return append(changed, withinRate(ended, s)...), askErr
}

// awaitedKey names the long rest of an order that waits for its money, which counts only while its hold is open.
func awaitedKey(checkout *ledger.Checkout) string { return "awaited " + checkout.ID }
