package api

import (
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// refundRequired describes the data that the ledger sends with outbox.RefundRequired.
type refundRequired struct {
	PaymentID string `json:"payment_id"`
	Reason    string `json:"reason" doc:"The code that the payment was refused with."`
	Remedy    string `json:"remedy" enum:"refund,void,automatic" doc:"With automatic, Brisk gives it back itself."`
	HoldID    string `json:"hold_id"`
	SaleID    string `json:"sale_id"`
	UserID    string `json:"user_id"`
	SKU       string `json:"sku"`
	Quantity  int    `json:"quantity"`
}

// soldOut describes the data that the ledger sends with outbox.SaleSoldOut.
type soldOut struct {
	SaleID string `json:"sale_id"`
	Sold   int    `json:"sold" doc:"The units of all items."`
}

// outgoing has each of outbox.Types, with the name of its body's schema and a value of the type of its data.
var outgoing = []struct {
	kind, schema, summary string
	data                  any
}{
	{outbox.HoldCreated, "HoldCreatedWebhook", "A shopper's turn has come", ledger.Reservation{}},
	{outbox.HoldExpired, "HoldExpiredWebhook", "A hold was not claimed or paid in time", ledger.Reservation{}},
	{outbox.OrderConfirmed, "OrderConfirmedWebhook", "A hold is paid", ledger.Reservation{}},
	{outbox.RefundRequired, "RefundRequiredWebhook", "A payment got no unit", refundRequired{}},
	{outbox.SaleSoldOut, "SaleSoldOutWebhook", "A sale has sold its last unit", soldOut{}},
	{outbox.RunPublished, "RunPublishedWebhook", "A run has gone live", serving.Notice{}},
	{outbox.RunHeld, "RunHeldWebhook", "A run, or one of its boards, has failed a check", serving.Notice{}},
	{outbox.RunStale, "RunStaleWebhook", "The live run is older than ranking.stale_after", serving.Notice{}},
}

// webhooks describes what Brisk posts to webhooks.url. Each body is a named schema, so that even a generator that
// passes over webhooks makes a type of it.
func webhooks(schemas huma.Registry) map[string]*huma.PathItem {
	byType := map[string]*huma.PathItem{}
	for _, hook := range outgoing {
		schemas.Map()[hook.schema] = &huma.Schema{
			Type:     huma.TypeObject,
			Required: []string{"type", "timestamp", "data"},
			Properties: map[string]*huma.Schema{
				"type":      {Type: huma.TypeString, Enum: []any{hook.kind}},
				"timestamp": {Type: huma.TypeString, Format: "date-time", Description: "When it happened."},
				"data":      schemaOf(hook.data, schemas),
			},
		}
		body := content{types.JSONType: {Schema: &huma.Schema{Ref: schemaPrefix + hook.schema}}}
		byType[hook.kind] = &huma.PathItem{Post: &huma.Operation{
			OperationID: "on" + strings.TrimSuffix(hook.schema, "Webhook"),
			Method:      http.MethodPost,
			Summary:     hook.summary,
			Tags:        []string{"webhooks"},
			Parameters:  signatureHeaders(),
			RequestBody: &huma.RequestBody{Required: true, Content: body},
			Responses:   map[string]*huma.Response{"2XX": {Description: "Delivered. After any other, Brisk tries again."}},
		}}
	}
	return byType
}

func signatureHeaders() []*huma.Param {
	header := func(name, about string) *huma.Param {
		parameter := text(about)
		parameter.Name = name
		parameter.In = "header"
		parameter.Required = true
		return parameter
	}
	return []*huma.Param{
		header(standard.HeaderWebhookID, "The same in every attempt, so that a receiver can tell a repeat."),
		header(standard.HeaderWebhookTimestamp, "The time of this attempt, in seconds since 1970."),
		header(standard.HeaderWebhookSignature, "As in Standard Webhooks: v1, a comma, and the HMAC-SHA256 of "+
			"ID.TIMESTAMP.BODY in base64. There is one for each of webhooks.secret, with spaces between."),
	}
}
