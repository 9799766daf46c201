package sales

import (
	"net/http"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/outbox"
)

func webhookOf(m *outbox.Message) types.Webhook {
	shown := types.Webhook{
		ID:        m.ID,
		Type:      m.Type,
		State:     m.State,
		Attempts:  m.Attempts,
		CreatedAt: m.CreatedAt.UTC(),
		LastError: m.LastError,
		Payload:   m.Body,
	}
	if m.State == outbox.Pending {
		shown.NextAttemptAt = new(m.NextAt.UTC())
	}
	return shown
}

func (h *Handler) listWebhooks(c *route.Call) (err error) {
	filter := outbox.Filter{Queue: outbox.Webhooks, Limit: pageSize + 1}
	filter.State, err = choice(c, "state", outbox.Pending, outbox.Delivered, outbox.Failed, outbox.Skipped)
	if err != nil {
		return err
	}
	filter.Type, err = choice(c, "type", outbox.Types...)
	if err != nil {
		return err
	}
	filter.After, err = afterParameter(c)
	if err != nil {
		return err
	}
	messages, err := h.webhooks.Store.Messages(c.Request.Context(), filter)
	messages, next := cutPage(messages, func(m *outbox.Message) int64 { return m.Number })
	page := types.Webhooks{Webhooks: []types.Webhook{}, Next: next}
	for _, message := range messages {
		page.Webhooks = append(page.Webhooks, webhookOf(message))
	}
	return c.Answer(page, err)
}

func (h *Handler) retryWebhook(c *route.Call) error {
	message, err := h.webhooks.Retry(c.Request.Context(), c.ID)
	if err != nil {
		return err
	}
	if message == nil {
		return route.NewProblem(http.StatusNotFound, "unknown_webhook",
			"the webhook is unknown, or no longer kept; GET /v1/webhooks lists those that are")
	}
	c.Note(action.Details{"type": message.Type})
	return c.Reply(webhookOf(message))
}
