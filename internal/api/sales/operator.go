package sales

import (
	"net/http"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale"
)

func (h *Handler) thenStatus(change func(*route.Call) error) func(*route.Call) error {
	return func(c *route.Call) error {
		if err := change(c); err != nil {
			return err
		}
		status, err := h.sales.Status(c.ID)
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
	body, err := c.ReadBody(sale.MaxRulesBytes)
	if err != nil {
		return err
	}
	rules, err := sale.ParseRules(body)
	if err != nil {
		return err
	}
	if replace == "true" {
		return h.sales.Put(c.Request.Context(), c.ID, rules)
	}
	return h.sales.Create(c.Request.Context(), c.ID, rules)
}

func (h *Handler) pauseSale(c *route.Call) error { return h.sales.Pause(c.Request.Context(), c.ID) }

func (h *Handler) closeSale(c *route.Call) error { return h.sales.CloseSale(c.Request.Context(), c.ID) }

func (h *Handler) resumeSale(c *route.Call) error {
	var request types.Resuming
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	if request.Reconciled {
		if err := h.sales.MarkReconciled(c.Request.Context(), c.ID); err != nil {
			return err
		}
	}
	return h.sales.Resume(c.Request.Context(), c.ID, request.Recount)
}

func (h *Handler) recordPurchases(c *route.Call) error {
	var request sale.Recording
	if err := c.ReadJSON(&request, 8*sale.MaxPurchases*order.MaxIDBytes, route.Strictly); err != nil {
		return err
	}
	return c.Answer(h.sales.Record(c.Request.Context(), c.ID, &request))
}

func (h *Handler) restockSale(c *route.Call) error {
	var request sale.Restocking
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	return h.sales.Restock(c.Request.Context(), c.ID, &request)
}

func (h *Handler) deleteSale(c *route.Call) error {
	return c.Answer(types.Health{Status: "ok"}, h.sales.Delete(c.Request.Context(), c.ID, c.Query.Get("force") == "true"))
}

func (h *Handler) invite(c *route.Call) error {
	var request sale.Inviting
	if err := c.ReadJSON(&request, 2*sale.MaxInvitations*order.MaxIDBytes, route.Strictly); err != nil {
		return err
	}
	return c.Answer(h.sales.Invite(c.ID, &request))
}
