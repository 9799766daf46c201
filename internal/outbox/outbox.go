// Package outbox delivers messages that were stored with the change that they tell of, at least once each.
package outbox

import (
	"context"
	"crypto/rand"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/order"
)

// Queue says where a message goes.
type Queue string

// The queues.
const (
	// Webhooks has JSON for the shop.
	Webhooks Queue = "webhooks"
	// Rankings has an order.Batch for the best-seller lists.
	Rankings Queue = "rankings"
	// Refunds has questions to WooCommerce: the id of an order whose refunds are wanted, or those of some categories.
	Refunds Queue = "refunds"
	// RefundChecks has the refunds that WooCommerce is to be asked about again, later.
	RefundChecks Queue = "refund_checks"
	// HoldMail has the ids of the holds whose shoppers are to get a mail. Its types are those of the holds' webhooks.
	HoldMail Queue = "hold_mail"
	// SignInMail has the ids of the sign-in links to send.
	SignInMail Queue = "sign_in_mail"
	// BulkMail has the ids of the contacts who are to get an invitation or news of their entry.
	BulkMail Queue = "bulk_mail"
)

// MailQueues are worked off apart, so that none waits behind another. Their messages have ids, and no addresses.
var MailQueues = []Queue{HoldMail, SignInMail, BulkMail}

// State says what has become of a message.
type State string

// The states.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	// Failed is a message whose attempts are used up.
	Failed State = "failed"
	// Skipped is a message that nobody had asked for.
	Skipped State = "skipped"
)

// The types of webhook.
const (
	HoldCreated    = "hold.created"
	HoldExpired    = "hold.expired"
	OrderConfirmed = "order.confirmed"
	RefundRequired = "payment.refund_required"
	SaleSoldOut    = "sale.sold_out"
	RunPublished   = "run.published"
	RunHeld        = "run.held"
	RunStale       = "run.stale"
)

// Types lists the types of webhook.
var Types = []string{
	HoldCreated, HoldExpired, OrderConfirmed, RefundRequired, SaleSoldOut, RunPublished, RunHeld, RunStale,
}

// Message is one thing to tell.
type Message struct {
	// Number rises with each message. The store sets it.
	Number int64
	ID     string
	Queue  Queue
	Type   string
	// Sale is empty for a message that is about none.
	Sale              string
	Body              []byte
	State             State
	Attempts          int
	CreatedAt, NextAt order.Time
	LastError         string
}

// New returns a message that is due at once.
func New(queue Queue, kind, sale string, at order.Time, body []byte) *Message {
	return &Message{
		ID:        "msg_" + rand.Text(),
		Queue:     queue,
		Type:      kind,
		Sale:      sale,
		Body:      body,
		State:     Pending,
		CreatedAt: at,
		NextAt:    at,
	}
}

// Webhook returns a message with the body that Standard Webhooks recommends. data must be fit for JSON.
func Webhook(kind, sale string, at order.Time, data any) *Message {
	body, err := json.Marshal(struct {
		Type      string `json:"type"`
		Timestamp string `json:"timestamp"`
		Data      any    `json:"data"`
	}{kind, at.String(), data})
	if err != nil {
		panic(err)
	}
	return New(Webhooks, kind, sale, at, body)
}

// Filter picks messages. A field with its zero value picks any.
type Filter struct {
	Queue    Queue
	State    State
	ID, Type string
	// DueAt picks those that are to be tried by then, the longest due first. Others come by their numbers.
	DueAt order.Time
	// DueAfter picks those that are not to be tried by then.
	DueAfter order.Time
	After    int64
	Limit    int
	// IsNewestFirst turns the order by numbers round.
	IsNewestFirst bool
}

// Store keeps messages.
type Store interface {
	// PutMessages adds messages, or notes the state, attempts, next time and error of those that have a number, all or
	// none.
	PutMessages(ctx context.Context, messages ...*Message) error
	Messages(ctx context.Context, filter Filter) ([]*Message, error)
	CountMessages(ctx context.Context, queue Queue, state State) (int, error)
	// TrimMessages deletes those of a state that were made before a time.
	TrimMessages(ctx context.Context, state State, before order.Time) error
}
