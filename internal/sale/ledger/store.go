package ledger

import (
	"context"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

// Store keeps the ledger's rows. storetest.Ledger says what it must do.
type Store interface {
	// Update runs work as one durable transaction on a sale, or not at all if work fails. Those on one sale take turns.
	Update(ctx context.Context, sale string, work func(Tx) error) error
	// View lets work read a sale as it is at one moment.
	View(ctx context.Context, sale string, work func(Tx) error) error
	// Sales returns all ids, sorted.
	Sales(ctx context.Context) ([]string, error)
	// SaleOf returns "" for an unknown hold.
	SaleOf(ctx context.Context, hold string) (string, error)
	// EditWebhooks offers edit each webhook in the outbox, stores what it returns unless that is nil, and counts those.
	EditWebhooks(ctx context.Context, edit func(sale string, body []byte) []byte) (int, error)
	// TrimSignIns deletes those that were asked for before a time, in all sales.
	TrimSignIns(ctx context.Context, before order.Time) error
	// Scrub clears what has been replaced or deleted from the store's files, as far as it can.
	Scrub(ctx context.Context) error
}

// Tx is a transaction on one sale.
type Tx interface {
	// Now is the store's clock.
	Now() order.Time
	// Sale returns nil if there is none.
	Sale() (*Sale, error)
	// PutSale fails for an item whose counters are negative or do not add up.
	PutSale(*Sale) error
	// Rules returns the operator's document, which the ledger does not read.
	Rules() ([]byte, error)
	PutRules([]byte) error

	Holds(HoldFilter) ([]Hold, error)
	// PutHold fails for a second hold of one user, unless the first is superseded.
	PutHold(*Hold) error
	// Postpone adds to the deadlines of the holds that can lapse.
	Postpone(ms int64) error
	// Units sums the holds' quantities.
	Units() (map[UnitsKey]int, error)

	Payments(PaymentFilter) ([]Payment, error)
	PutPayment(*Payment) error

	Checkouts(CheckoutFilter) ([]Checkout, error)
	PutCheckout(*Checkout) error

	Contacts(ContactFilter) ([]Contact, error)
	PutContact(*Contact) error
	// SignIns looks in all sales, and gives the oldest first.
	SignIns(SignInFilter) ([]SignIn, error)
	PutSignIn(*SignIn) error

	AddMessage(*outbox.Message) error
	// EraseUsers leaves no trace of the holds' users, and of the sale's addresses, mail and webhooks.
	// Without dropsPending, it does nothing and returns false while a webhook is pending.
	EraseUsers(dropsPending bool) (bool, error)
	// EraseUser takes a user from their holds, and deletes their address.
	EraseUser(user string) error
	// ReplaceBatch overwrites a batch of a journal, which the same database keeps.
	ReplaceBatch(key, position int64, batch []byte) error
	// Delete removes the sale, its holds, its payments and its checkouts.
	Delete() error
}

// HoldFilter picks holds, by their numbers. A field with its zero value picks any.
type HoldFilter struct {
	ID string
	// User picks the user's hold that is not superseded.
	User  string
	State State
	Item  *int
	// LapsedAt picks those that can lapse and are due by then, the longest due first.
	LapsedAt order.Time
	After    int64
	Limit    int
}

// PaymentFilter picks payments, by their numbers. A field with its zero value picks any.
type PaymentFilter struct {
	ID, HoldID string
	// IsToRefund picks the outcomes hold_expired and already_paid.
	IsToRefund bool
	After      int64
	Limit      int
}

// ContactFilter picks one contact by its id, or else those of some accounts.
type ContactFilter struct {
	ID       string
	Accounts []string
}

// SignInFilter picks one sign-in by its id, or else those of an account.
type SignInFilter struct{ ID, Account string }

// UnitsKey is a group of holds.
type UnitsKey struct {
	Item        int
	State       State
	IsRestocked bool
}
