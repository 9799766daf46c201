package admin

import (
	"context"

	"github.com/brisk/brisk/internal/api/route"
)

func (h *Handler) purgeNames(c *route.Call) error {
	record, err := h.service.Rewriter.PurgeNames(context.WithoutCancel(c.Request.Context()))
	return h.replyWithRun(c, record, err)
}
