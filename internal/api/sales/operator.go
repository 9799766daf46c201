package sales

import (
	"net/http"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/checkout"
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
	old, _ := h.sales.Operator.Rules(c.ID) // a new sale has none, and any other error comes again below
	asked := ruleChanges(old, rules)
	c.Intend(detailsOfChanges(asked, old == nil))
	set := h.sales.Operator.Create
	if replace == "true" {
		set = h.sales.Operator.Put
	}
	if err := set(c.Request.Context(), c.ID, rules); err != nil {
		return err
	}
	if stored, err := h.sales.Operator.Rules(c.ID); err == nil {
		c.Note(detailsOfChanges(stillChanged(asked, ruleChanges(old, stored)), old == nil))
	}
	return nil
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
	c.Intend(action.Details{"recount": request.Recount, "reconciled": request.Reconciled})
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
	c.Intend(action.Details{"purchases": len(request.Purchases)})
	recorded, err := h.sales.Operator.Record(c.Request.Context(), c.ID, &request)
	if err != nil {
		return err
	}
	c.Note(action.Details{"added": recorded.Added})
	return c.Reply(recorded)
}

func (h *Handler) restockSale(c *route.Call) error {
	var request operator.Restocking
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	c.Intend(h.restockDetails(c.ID, &request))
	return h.sales.Operator.Restock(c.Request.Context(), c.ID, &request)
}

func (h *Handler) restockDetails(id string, request *operator.Restocking) action.Details {
	details := action.Details{"sku": request.SKU}
	if request.Quantity != nil {
		details["quantity"] = *request.Quantity
	}
	if request.Total != nil {
		details["total"] = *request.Total
	}
	sale, err := h.sales.Live.FindFresh(id)
	if err != nil {
		return details
	}
	items := sale.State().Items
	if index, err := sale.Rules().Item(request.SKU); err == nil && index < len(items) {
		details["sku"] = items[index].SKU
		details["stock_before"] = items[index].Stock
	}
	return details
}

func (h *Handler) deleteSale(c *route.Call) error {
	force := c.Query.Get("force") == "true"
	c.Intend(action.Details{"force": force})
	return c.Answer(types.Health{Status: "ok"}, h.sales.Retention.Delete(c.Request.Context(), c.ID, force))
}

func (h *Handler) invite(c *route.Call) error {
	var request operator.Inviting
	if err := c.ReadJSON(&request, 2*operator.MaxInvitations*order.MaxIDBytes, route.Strictly); err != nil {
		return err
	}
	c.Intend(action.Details{"invitations": len(request.UserIDs), "send": request.Send, "again": request.Again})
	invitations, err := h.sales.Operator.Invite(c.Request.Context(), c.ID, &request)
	if err != nil {
		return err
	}
	c.Note(action.Details{"queued": invitations.Queued})
	return c.Reply(invitations)
}

// refundHold and giveUpHold are a checkout's calls, which are actions where an admin makes them.

func (h *Handler) refundHold(c *route.Call) error {
	var request checkout.Refunding
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	c.Intend(action.Details{"restock": request.Restock})
	return c.Answer(h.sales.Holds.Refund(c.Request.Context(), c.ID, &request))
}

func (h *Handler) giveUpHold(c *route.Call) error {
	c.Intend(nil)
	return h.releaseHold(c)
}
