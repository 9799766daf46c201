package checkout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
)

// Shop has winners pay at the connected shop's own checkout.
//
// A shop takes the money before Brisk hears of it, cannot be told to make an order only once, and may mark an order as
// paid after Brisk has withdrawn it. The invariant is that an order which is paid either has its hold's units, or is
// cancelled and its payment refunded or listed for the operator. It holds because whatever is still to be done is an
// open checkout in the ledger, stored before the call that could make it necessary. The kinds of task say which.
//
// Any server stores tasks and tells the ledger of payments. Only the allocator withdraws, cancels and refunds, so two
// servers do not refund one order at once.
type Shop struct {
	hosted    *Hosted
	connector *connector.Connector

	// creating has a slot for each order that is being made, since a shop may have only a few PHP workers.
	creating   chan struct{}
	variants   *otter.Cache[string, platform.Variant]
	deliveries *otter.Cache[string, *platform.Delivery]
	// changedAt is the time of the newest change that asking has found, by the shop's clock.
	changedAt atomic.Int64
}

const (
	maxCreating = 8
	// shopTimeout bounds the calls of one step, which a slow shop needs more time for than Stripe does.
	shopTimeout = 20 * time.Second
	// graceTime is how long after a hold's end an order may still turn up, or a payment that was under way.
	graceTime = 10 * time.Minute
	// keepFor is how long the shop's products and shipping rates are not asked for again.
	keepFor = time.Minute
)

// NewShop returns the checkout of whichever shop is connected.
func NewShop(hosted *Hosted, connector *connector.Connector) *Shop {
	return &Shop{
		hosted: hosted, connector: connector, creating: make(chan struct{}, maxCreating),
		variants: newCache[platform.Variant](), deliveries: newCache[*platform.Delivery](),
	}
}

func newCache[Value any]() *otter.Cache[string, Value] {
	return otter.Must(&otter.Options[string, Value]{
		MaximumSize: 10_000, ExpiryCalculator: otter.ExpiryWriting[string, Value](keepFor),
	})
}

// Rate implements payment.Provider.
func (*Shop) Rate() int { return 16 }

// shopOf returns nil for a sale that is not paid in the shop.
func shopOf(sales *live.Sales, paymentRule string) *Shop {
	shop, _ := sales.Policy().Providers[paymentRule].(*Shop)
	return shop
}

func (s *Shop) now() order.Time { return order.TimeOf(s.hosted.Sales.Now()) }

// taskKind says why a checkout of the shop's is open.
type taskKind string

const (
	// attemptTask is stored before an order is made, and settled once the order is. While it is open, the shop may have
	// an order that Brisk does not know of.
	attemptTask taskKind = "attempt"
	// orderTask is an order that has a payment page, or waits for its money.
	orderTask taskKind = "order"
	// changeTask is a change of an order that a webhook, a sync or asking has found. Its order must be read again.
	changeTask taskKind = "change"
	// watchTask is stored before an order is withdrawn, and keeps Brisk asking for payments that were under way.
	watchTask taskKind = "watch"
)

// task is what the id of such a checkout says. The same task has the same id, so storing it twice changes nothing.
type task struct {
	kind   taskKind
	holdID string
	// ref is the shop's name for the order, and variety tells tasks apart that have all else in common.
	ref, variety string
	// shop is the address of the order's shop, since another shop has other orders under the same numbers.
	shop string
}

const taskVersion = "shop1"

func (t task) id() string {
	return strings.Join([]string{taskVersion, string(t.kind), t.holdID, t.ref, t.variety, t.shop}, "|")
}

func taskOf(checkout *ledger.Checkout) (task, error) {
	parts := strings.SplitN(checkout.ID, "|", 6)
	if len(parts) != 6 || parts[0] != taskVersion {
		return task{}, fmt.Errorf("checkout %.80q is a newer release's; run that release", checkout.ID)
	}
	return task{kind: taskKind(parts[1]), holdID: parts[2], ref: parts[3], variety: parts[4], shop: parts[5]}, nil
}

func isOfKind(checkout *ledger.Checkout, kind taskKind) bool {
	t, _ := taskOf(checkout) // a newer release's is of no kind
	return t.kind == kind
}

// putTask stores a task, unless it has been before. link is its order's payment page, if it has one.
func (s *Shop) putTask(ctx context.Context, saleID string, t task, link string) (ledger.Checkout, error) {
	now := s.now()
	checkout := ledger.Checkout{
		ID: t.id(), HoldID: t.holdID, URL: link, CreatedAt: now, ExpiresAt: now + order.Millis(graceTime),
	}
	return checkout, s.hosted.Sales.Ledger.PutCheckout(context.WithoutCancel(ctx), saleID, checkout)
}

func (s *Shop) settleTask(ctx context.Context, saleID string, checkout ledger.Checkout) error {
	checkout.IsSettled = true
	return s.hosted.Sales.Ledger.PutCheckout(context.WithoutCancel(ctx), saleID, checkout)
}

// errOtherShop is wrapped where a sale's shop is not the connected one.
var errOtherShop = errors.New("the sale's shop is not connected; run brisk connect")

// shopFor returns the connected shop, if that is a sale's. address may be empty.
func (s *Shop) shopFor(ctx context.Context, r *live.Sale, address string) (*connector.Shop, error) {
	shop, err := s.connector.Shop(ctx)
	if err != nil && !errors.Is(err, connector.ErrNotConnected) {
		return nil, err
	}
	if err != nil || shop.Platform != r.Rules().Payment || address != "" && shop.Address != address {
		return nil, fmt.Errorf("%w %s", errOtherShop, strings.TrimSpace(r.Rules().Payment+" "+address))
	}
	return shop, nil
}

// SalesThatNeedShop implements connector.Sales.
func (s *Shop) SalesThatNeedShop() (ids []string, _ error) {
	sales := s.hosted.Sales
	err := sales.Refresh()
	for _, r := range sales.All() {
		if r.Rules().IsPaidInShop() && (!r.State().IsOver() || r.State().OpenCheckouts > 0) {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}
