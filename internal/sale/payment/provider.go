// Package payment is what Brisk needs of a hosted checkout.
// Each subfolder is one provider, and package checkout decides what to ask of it.
package payment

import (
	"context"
	"errors"
	"time"
)

// Order is what one checkout sells. A trial has no HoldID.
type Order struct {
	SaleID, HoldID, SKU, Name string
	Currency                  string
	// UnitAmount is what Amount returns.
	UnitAmount, Quantity int64
	Countries            []string
	AddsTax              bool
	// TaxBehavior is inclusive or exclusive, or empty for the account's default.
	TaxBehavior string
	// ReturnURL gets the checkout's id added as its query.
	ReturnURL, CancelURL string
	ExpiresAt            time.Time
}

// Stage is how far a checkout has come.
type Stage uint8

// The stages.
const (
	// Payable is a checkout that is open.
	Payable Stage = iota
	// Pending is one that is complete, though its payment is not yet authorised.
	Pending
	Authorised
	Captured
	// Ended has no money, and never will.
	Ended
)

// Session is a checkout as its provider has it.
type Session struct {
	ID, URL, PaymentID   string
	Stage                Stage
	CreatedAt, ExpiresAt time.Time
}

// Event is a webhook about one of Brisk's holds.
// It has either a checkout that has changed, or a payment that is wholly refunded.
type Event struct {
	HoldID          string
	Session         *Session
	RefundedPayment string
}

// Rejection is a trial's finding that the provider refuses the settings.
// Any other error means that there was no verdict.
type Rejection struct{ Reason string }

func (r *Rejection) Error() string { return r.Reason }

// ErrBusy means that a call's turn would come too late for its caller.
var ErrBusy = errors.New("too many calls to the payment provider are waiting")

// ErrUnknown is wrapped by the error for a checkout or a payment that the provider's account does not have.
var ErrUnknown = errors.New("the account does not have it")

// Provider is a way to pay that Brisk sends shoppers to: a Gateway, or the connected shop's checkout.
type Provider interface {
	// Rate returns how many calls of one kind may be made in a second.
	Rate() int
}

// Gateway is a hosted checkout that authorises first, such as Stripe's. Every method may be repeated safely.
type Gateway interface {
	Provider

	// Open makes a checkout that only authorises the payment.
	Open(ctx context.Context, order *Order) (*Session, error)
	// Session asks how a checkout stands.
	Session(ctx context.Context, id string) (*Session, error)
	// Completed returns the ids of the checkouts that were made since a time and are complete. After an error it
	// returns those that it has found so far.
	Completed(ctx context.Context, since time.Time) (map[string]bool, error)
	// Expire ends an open checkout. It fails for one that has just been paid.
	Expire(ctx context.Context, id string) (*Session, error)

	// Capture takes an authorised payment's money. It voids a payment that can never be captured.
	Capture(ctx context.Context, paymentID string) (Stage, error)
	// Void releases an authorised payment.
	Void(ctx context.Context, paymentID string) (Stage, error)
	// Refund gives all of a captured payment back.
	Refund(ctx context.Context, paymentID string) error

	// CheckKey finds out whether the account allows all that a sale needs. What it does not is a *Rejection.
	CheckKey(ctx context.Context) error
	// Try makes a checkout and ends it at once. What the provider refuses is a *Rejection.
	Try(ctx context.Context, order *Order) error
}
