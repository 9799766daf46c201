package api

import (
	"net/http"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale"
)

// Resuming is the body of a resume.
type Resuming struct {
	Recount    bool `json:"recount,omitempty" doc:"Set the counters from the holds first, after the audit has found a difference."`
	Reconciled bool `json:"reconciled,omitempty" doc:"Needed after a restore: all that was paid since the backup is recorded, or taken from the stock."`
}

func (a *API) thenStatus(change func(*call) error) func(*call) error {
	return func(c *call) error {
		if err := change(c); err != nil {
			return err
		}
		status, err := a.sales.Status(c.subject)
		if err == nil {
			c.send(http.StatusOK, jsonType[0], status)
		}
		return err
	}
}

func (a *API) putSale(c *call) error {
	replace, err := choice(c, "replace", "true", "false")
	if err != nil {
		return err
	}
	body, err := c.readBody(c, sale.MaxRulesBytes)
	if err != nil {
		return err
	}
	rules, err := sale.ParseRules(body)
	if err != nil {
		return err
	}
	if replace == "true" {
		return a.sales.Put(c.request.Context(), c.subject, rules)
	}
	return a.sales.Create(c.request.Context(), c.subject, rules)
}

func (a *API) pauseSale(c *call) error { return a.sales.Pause(c.request.Context(), c.subject) }
func (a *API) closeSale(c *call) error { return a.sales.CloseSale(c.request.Context(), c.subject) }

func (a *API) resumeSale(c *call) error {
	var request Resuming
	if err := c.readJSON(&request, smallBody, strictly); err != nil {
		return err
	}
	if request.Reconciled {
		if err := a.sales.MarkReconciled(c.request.Context(), c.subject); err != nil {
			return err
		}
	}
	return a.sales.Resume(c.request.Context(), c.subject, request.Recount)
}

func (a *API) recordPurchases(c *call) error {
	var request sale.Recording
	if err := c.readJSON(&request, 8*sale.MaxPurchases*order.MaxIDBytes, strictly); err != nil {
		return err
	}
	return c.answer(a.sales.Record(c.request.Context(), c.subject, &request))
}

func (a *API) restockSale(c *call) error {
	var request sale.Restocking
	if err := c.readJSON(&request, smallBody, strictly); err != nil {
		return err
	}
	return a.sales.Restock(c.request.Context(), c.subject, &request)
}

func (a *API) deleteSale(c *call) error {
	return c.answer(Health{Status: "ok"}, a.sales.Delete(c.request.Context(), c.subject, c.query.Get("force") == "true"))
}

func (a *API) invite(c *call) error {
	var request sale.Inviting
	if err := c.readJSON(&request, 2*sale.MaxInvitations*order.MaxIDBytes, strictly); err != nil {
		return err
	}
	return c.answer(a.sales.Invite(c.subject, &request))
}
