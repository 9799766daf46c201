package types

import (
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// Resuming is the body of a resume.
type Resuming struct {
	Recount    bool `json:"recount,omitempty" doc:"Set the counters from the holds first, after the audit has found a difference."`
	Reconciled bool `json:"reconciled,omitempty" doc:"Needed after a restore: all that was paid since the backup is recorded, or taken from the stock."`
}

// Sales is the reply to a list of sales.
type Sales struct {
	Sales []*audit.Audit `json:"sales"`
}

// Holds is one page of a sale's holds.
type Holds struct {
	Holds []*ledger.Reservation `json:"holds"`
	Next  *string               `json:"next" doc:"The value of after for the next page, or null on the last."`
}

// RefusedPayments is one page of the payments that got no unit.
type RefusedPayments struct {
	Payments []RefusedPayment `json:"payments"`
	Next     *string          `json:"next"`
}

// RefusedPayment is to be refunded or voided.
type RefusedPayment struct {
	PaymentID string `json:"payment_id"`
	HoldID    string `json:"hold_id"`
	Reason    string `json:"reason" enum:"hold_expired,already_paid"`
}

// Webhooks is one page of the outgoing webhooks.
type Webhooks struct {
	Webhooks []Webhook `json:"webhooks"`
	Next     *string   `json:"next"`
}

// Webhook is one message, and what has become of it.
type Webhook struct {
	ID            string          `json:"id" doc:"Its webhook-id, the same in every attempt."`
	Type          string          `json:"type"`
	State         outbox.State    `json:"state" enum:"pending,delivered,failed,skipped"`
	Attempts      int             `json:"attempts"`
	CreatedAt     time.Time       `json:"created_at"`
	NextAttemptAt *time.Time      `json:"next_attempt_at"`
	LastError     string          `json:"last_error,omitempty"`
	Payload       json.RawMessage `json:"payload"`
}
