package sales

import (
	"net/http"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/rule"
)

func (h *Handler) thenStatus(change func(*route.Call) error) func(*route.Call) error {
	return func(c *route.Call) error {
		if err := change(c); err != nil {
			return err
		}
		status, err := h.sales.Live.Status(c.ID)
		if err == nil {
			c.Send(http.StatusOK, types.JSONType, status)
		}
		return err
	}
}

func (h *Handler) putSale(c *route.Call) error {
	replace, err := choice(c, "replace", "true", "false")
	if err != nil {
		return err
	}
	body, err := c.ReadBody(rule.MaxRulesBytes)
	if err != nil {
		return err
	}
	rules, err := rule.Parse(body)
	if err != nil {
		return err
	}
	if replace == "true" {
		return h.sales.Operator.Put(c.Request.Context(), c.ID, rules)
	}
	return h.sales.Operator.Create(c.Request.Context(), c.ID, rules)
}

func (h *Handler) pauseSale(c *route.Call) error {
	return h.sales.Operator.Pause(c.Request.Context(), c.ID)
}

func (h *Handler) closeSale(c *route.Call) error {
	return h.sales.Operator.CloseSale(c.Request.Context(), c.ID)
}

func (h *Handler) resumeSale(c *route.Call) error {
	var request types.Resuming
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	if request.Reconciled {
		if err := h.sales.Operator.MarkReconciled(c.Request.Context(), c.ID); err != nil {
			return err
		}
	}
	return h.sales.Operator.Resume(c.Request.Context(), c.ID, request.Recount)
}

func (h *Handler) recordPurchases(c *route.Call) error {
	var request operator.Recording
	if err := c.ReadJSON(&request, 8*operator.MaxPurchases*order.MaxIDBytes, route.Strictly); err != nil {
		return err
	}
	return c.Answer(h.sales.Operator.Record(c.Request.Context(), c.ID, &request))
}

func (h *Handler) restockSale(c *route.Call) error {
	var request operator.Restocking
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	return h.sales.Operator.Restock(c.Request.Context(), c.ID, &request)
}

func (h *Handler) deleteSale(c *route.Call) error {
	return c.Answer(types.Health{Status: "ok"},
		h.sales.Retention.Delete(c.Request.Context(), c.ID, c.Query.Get("force") == "true"))
}

func (h *Handler) invite(c *route.Call) error {
	var request operator.Inviting
	if err := c.ReadJSON(&request, 2*operator.MaxInvitations*order.MaxIDBytes, route.Strictly); err != nil {
		return err
	}
	return c.Answer(h.sales.Operator.Invite(c.Request.Context(), c.ID, &request))
}
