// Package ledger is the only authority on a sale's stock, holds and payments.
// It has the rules, and a Store only keeps the rows.
package ledger

import (
	"maps"
	"time"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
)

// Sale is what the ledger knows of a sale, but for its holds and payments. Stores keep its JSON, and the items as rows.
type Sale struct {
	ID string `json:"-"`
	// Version rises with each change.
	Version int64 `json:"version"`
	// QueueKey is the key of the sale's journal, or 0 once that is deleted.
	QueueKey int64 `json:"line"`
	// QueueVersion changes when batches of the journal are replaced or lost, so that a queue built from them is stale.
	QueueVersion int64 `json:"line_edition,omitzero"`
	// Nonce tells the sale from a deleted one of its id. It is empty in a sale that an earlier release has made.
	Nonce string `json:"nonce,omitempty"`
	Seed  []byte `json:"seed"`
	// ListSHA256 and Drawn, the number of its entries, are set once the list is closed.
	Drawn      int    `json:"drawn"`
	ListSHA256 string `json:"list_sha256"`
	Terms      Terms  `json:"terms"`
	Items      []Item `json:"-"`
	// Beacon is set in a sale that draws by public randomness.
	Beacon Beacon `json:"beacon,omitzero"`
	// Mail is set in a sale that has shoppers' addresses.
	Mail Mail `json:"mail,omitzero"`

	IsPaused bool `json:"paused"`
	IsClosed bool `json:"closed"`
	IsErased bool `json:"erased"`
	// SeenAt is the last moment at which the holds' time is known to have run.
	SeenAt order.Time `json:"seen_ms"`
	// ChangedAt is when the stock last moved, or the sale closed.
	ChangedAt order.Time `json:"changed_ms"`
	// UsedAt is when a shopper last came, entered or left, or the operator changed the rules or ended a pause.
	UsedAt order.Time `json:"used_ms,omitzero"`
	// RestoredFrom is 0, or the last moment that a restored sale knows of, until the sale is reconciled.
	RestoredFrom order.Time `json:"restored_ms,omitzero"`
	// Recorded counts the holds that the operator has added after a restore, which have not come from the queue.
	Recorded int64 `json:"recorded,omitzero"`

	// NextItem has the next turn at the rate.
	NextItem        int   `json:"next_item"`
	Holds           int64 `json:"holds"`
	RefundsRequired int64 `json:"refunds_required"`
	// GivenBack counts the refused payments that Brisk voids or refunds by itself.
	GivenBack     int64 `json:"given_back"`
	OpenCheckouts int   `json:"open_checkouts"`
	Tally         Tally `json:"tally"`
}

// Terms are the rules that the ledger goes by.
type Terms struct {
	HoldMs int64 `json:"hold_ms"`
	// ClaimMs is 0 where a hold need not be fetched.
	ClaimMs int64 `json:"claim_ms"`
	// MailClaimMs takes its place for a shopper who is told by mail. It is 0 in a sale of an earlier release.
	MailClaimMs    int64 `json:"mail_claim_ms,omitzero"`
	IsAllOrNothing bool  `json:"all_or_nothing,omitzero"`
	HasWaitingList bool  `json:"waiting_list,omitzero"`

	Currency      string `json:"currency"`
	FeedsRankings bool   `json:"feeds_rankings"`
	// IsPractice keeps the sale out of the outbox.
	IsPractice bool `json:"practice"`
}

// Tally counts what has happened before the ledger, up to a few seconds ago.
type Tally struct {
	Passes      int                    `json:"passes"`
	Entries     int                    `json:"entries"`
	NewAccounts int64                  `json:"new_accounts"`
	Refusals    map[refusal.Code]int64 `json:"refusals"`
}

// Plus returns the tally with another's new accounts and refusals.
func (t Tally) Plus(more Tally) Tally {
	refusals := map[refusal.Code]int64{}
	maps.Copy(refusals, t.Refusals)
	for code, count := range more.Refusals {
		refusals[code] += count
	}
	t.NewAccounts += more.NewAccounts
	t.Refusals = refusals
	return t
}

// Item is one thing on sale. Stock = Available + Held + Sold.
type Item struct {
	SKU, ProductID, Price        string
	Stock, Available, Held, Sold int
	// Cursor is the last position of the item's queue that has had its turn.
	Cursor int
}

// IsSoldOut reports whether the last unit is paid.
func (i *Item) IsSoldOut() bool { return i.Sold == i.Stock }

// Total returns the sums of the items' counters.
func (s *Sale) Total() (total Item) {
	for i := range s.Items {
		item := &s.Items[i]
		total.Stock += item.Stock
		total.Available += item.Available
		total.Held += item.Held
		total.Sold += item.Sold
	}
	return total
}

// IsOver reports whether nothing more will happen unasked.
func (s *Sale) IsOver() bool {
	total := s.Total()
	return total.Held == 0 && (s.IsClosed || total.IsSoldOut())
}

// State is a hold's.
type State string

// The states of a hold.
const (
	Held     State = "held"
	Sold     State = "sold"
	Released State = "released"
	Expired  State = "expired"
	Refunded State = "refunded"
)

// States lists them.
var States = []State{Held, Sold, Released, Expired, Refunded}

// Hold is an account's claim on a sale's stock. An account has at most one that is not superseded.
type Hold struct {
	ID string
	// Number counts the sale's holds from 1.
	Number         int64
	User           string
	Item, Quantity int
	State          State
	// LapsesAt is the claim time until the hold is fetched, and then ExpiresAt.
	ExpiresAt, LapsesAt order.Time
	// PaymentID is that of the payment that has the units. A held hold with one awaits its capture, and cannot lapse.
	PaymentID   string
	IsRestocked bool
	// GrantedAt is 0 in a hold of an earlier release.
	GrantedAt order.Time
	// IsUnclaimed is set until the shopper or the shop has fetched the hold.
	IsUnclaimed bool
	// IsMailed is set if the shopper is told of the hold by mail.
	IsMailed bool
	// IsSuperseded is set in an expired hold whose account has joined the line again.
	IsSuperseded bool
}

// needsClaim is also true of an earlier release's hold whose time to claim is running.
func (h *Hold) needsClaim() bool { return h.canLapse() && (h.IsUnclaimed || h.LapsesAt != h.ExpiresAt) }

func (h *Hold) canLapse() bool { return h.State == Held && h.PaymentID == "" }

// Outcome is what has become of a payment: one of these, or the code of its refusal.
type Outcome string

// The outcomes of a payment that the ledger has taken.
const (
	// Confirmed has the units, and awaits its capture.
	Confirmed Outcome = "confirmed"
	Captured  Outcome = "captured"
)

// Payment is the first outcome of one payment id.
type Payment struct {
	// Number rises with each payment. The store sets it.
	Number     int64
	ID, HoldID string
	Outcome    Outcome
}

// Reservation is a hold as a shop sees it.
type Reservation struct {
	ID        string    `json:"id"`
	SaleID    string    `json:"sale_id"`
	UserID    string    `json:"user_id" doc:"Empty once the sale's personal data is deleted."`
	SKU       string    `json:"sku"`
	ProductID string    `json:"product_id"`
	Quantity  int       `json:"quantity"`
	Price     string    `json:"price,omitempty" doc:"Of one unit."`
	Amount    string    `json:"amount,omitempty" doc:"Of all the units."`
	Currency  string    `json:"currency"`
	State     State     `json:"state" enum:"held,sold,released,expired,refunded"`
	ExpiresAt time.Time `json:"expires_at"`
	PaymentID *string   `json:"payment_id"`

	Number int64 `json:"-"`
	// These are as in Hold.
	GrantedAt    order.Time `json:"-"`
	IsUnclaimed  bool       `json:"-"`
	IsSuperseded bool       `json:"-"`
}

func (s *Sale) reservation(hold *Hold, now order.Time) *Reservation {
	item := &s.Items[hold.Item]
	r := &Reservation{
		ID:        hold.ID,
		SaleID:    s.ID,
		UserID:    hold.User,
		SKU:       item.SKU,
		ProductID: item.ProductID,
		Quantity:  hold.Quantity,
		Price:     item.Price,
		Amount:    times(item.Price, hold.Quantity),
		Currency:  s.Terms.Currency,
		State:     hold.State,
		ExpiresAt: hold.ExpiresAt.UTC(),
		Number:    hold.Number,

		GrantedAt:    hold.GrantedAt,
		IsUnclaimed:  hold.IsUnclaimed,
		IsSuperseded: hold.IsSuperseded,
	}
	if hold.canLapse() {
		r.ExpiresAt = (hold.ExpiresAt + s.lostTime(now)).UTC()
	}
	if hold.PaymentID != "" {
		r.PaymentID = new(hold.PaymentID)
	}
	return r
}

// times multiplies a price, and keeps its decimal places.
func times(price string, quantity int) string {
	places := 0
	for i := range len(price) {
		if price[i] == '.' {
			places = len(price) - i - 1
		}
	}
	value, err := decimal.Parse(price, places)
	if err != nil {
		return ""
	}
	total := value * int64(quantity)
	scale := decimal.Pow10[places]
	if places == 0 {
		return decimal.Format(total, 0)
	}
	return decimal.Format(total/scale, 0) + "." + decimal.Format(scale+total%scale, 0)[1:]
}
