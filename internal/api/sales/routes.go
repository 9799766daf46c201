package sales

import (
	"context"
	"net/http"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Routes returns this package's part of the table.
// Each kind of work has slots of its own, so that a rush of one is shed while the others go on.
// Reads of the status and of a place need none.
func (h *Handler) Routes() []*route.Route {
	const get, post, sales, holds = http.MethodGet, http.MethodPost, "/v1/sales/{id}", "/v1/holds/{id}"
	admissions := make(chan struct{}, 4096)
	entries := make(chan struct{}, 16_384)
	checkouts := make(chan struct{}, 2048)
	reports := make(chan struct{}, 32)
	operate := func(method, path, name, summary string, body any, change func(*route.Call) error) *route.Route {
		return &route.Route{
			Method:  method,
			Path:    sales + path,
			Name:    name,
			Summary: summary,
			Scope:   config.ScopeAdmin,
			Body:    body,
			Reply:   live.Status{},
			Handle:  h.thenStatus(change),
			Slots:   reports,
		}
	}
	report := func(path, name, summary string, parameters []string, reply any, handle func(*route.Call) error) *route.Route {
		return &route.Route{
			Method:     get,
			Path:       path,
			Name:       name,
			Summary:    summary,
			Scope:      config.ScopeRead,
			Parameters: parameters,
			Reply:      reply,
			Handle:     handle,
			Slots:      reports,
		}
	}
	ofCheckout := func(method, path, name, summary string, body any, handle func(*route.Call) error) *route.Route {
		return &route.Route{
			Method:  method,
			Path:    holds + path,
			Name:    name,
			Summary: summary,
			Scope:   config.ScopeCheckout,
			Body:    body,
			Reply:   ledger.Reservation{},
			Handle:  handle,
			Slots:   checkouts,
		}
	}
	links := make(chan struct{}, 2048)
	link := func(path, name, summary, parameter string, find func(context.Context, string, string, string) (string, error)) *route.Route {
		return &route.Route{
			Method:       get,
			Path:         holds + path,
			Name:         name,
			Summary:      summary,
			Bearer:       route.Anyone,
			Redirects:    true,
			IgnoresQuery: true,
			Parameters:   []string{parameter},
			Handle:       h.sendOn(parameter, find),
			Slots:        links,
		}
	}
	getHold := ofCheckout(get, "", "getHold", "A hold, which this claims", nil, h.getHold)
	listHolds := report(sales+"/holds", "listHolds", "A sale's holds", []string{"state", "after", "format"},
		types.Holds{}, h.listHolds)
	getHold.Parameters = []string{"token"}
	listHolds.Produces = []string{"text/csv"}
	putSale := operate(http.MethodPut, "", "putSale", "Create a sale, or replace its rules", rule.Rules{}, h.putSale)
	putSale.Parameters = []string{"replace"}
	routes := []*route.Route{
		putSale,
		h.stripeHook().Route(),
		operate(post, "/pause", "pauseSale", "Stop allocation, and the time of open holds", nil, h.pauseSale),
		operate(post, "/resume", "resumeSale", "End a pause", types.Resuming{}, h.resumeSale),
		operate(post, "/close", "closeSale", "End entry and allocation", nil, h.closeSale),
		operate(post, "/restock", "restockSale", "Change an item's stock", operator.Restocking{}, h.restockSale),
		{
			Method: post, Path: sales + "/purchases", Name: "recordPurchases", Scope: config.ScopeAdmin,
			Summary: "Record purchases that a restored sale lacks",
			Body:    operator.Recording{}, Reply: operator.Recorded{}, Handle: h.recordPurchases, Slots: reports,
		},
		{
			Method:     http.MethodDelete,
			Path:       sales,
			Name:       "deleteSale",
			Summary:    "Delete a sale that is over",
			Scope:      config.ScopeAdmin,
			Parameters: []string{"force"},
			Reply:      types.Health{},
			Handle:     h.deleteSale,
			Slots:      reports,
		},
		{
			Method:  post,
			Path:    sales + "/invitations",
			Name:    "invite",
			Summary: "Sign invitations, and mail them",
			Scope:   config.ScopeAdmin,
			Body:    operator.Inviting{},
			Reply:   operator.Invitations{},
			Handle:  h.invite,
			Slots:   reports,
		},

		{
			Method:  get,
			Path:    sales,
			Name:    "getSale",
			Summary: "A sale's status",
			Bearer:  route.Anyone,
			Reply:   live.Status{},
			IsHot:   true,
			Handle:  h.saleStatus,
		},
		{
			Method:   get,
			Path:     sales + "/stream",
			Name:     "streamSale",
			Summary:  "The status, now and on each change",
			Bearer:   route.Anyone,
			Produces: []string{eventStream},
			Handle:   h.stream,
		},
		{
			Method:  get,
			Path:    sales + "/draw",
			Name:    "getDraw",
			Summary: "The draw's record",
			Bearer:  route.Anyone,
			Reply:   draw.Record{},
			Handle:  h.drawRecord,
			Slots:   make(chan struct{}, 512),
		},
		{
			Method:  get,
			Path:    sales + "/challenge",
			Name:    "getChallenge",
			Summary: "What to solve for a pass",
			Bearer:  route.ShopperToken,
			Reply:   admission.Challenge{},
			IsHot:   true,
			Handle:  h.challenge,
			Slots:   admissions,
		},
		{
			Method:  post,
			Path:    sales + "/passes",
			Name:    "getPass",
			Summary: "Get or renew a pass",
			Bearer:  route.ShopperToken,
			Body:    admission.PassRequest{},
			Reply:   admission.Pass{},
			IsHot:   true,
			Handle:  h.admit,
			Slots:   admissions,
		},
		{
			Method:  post,
			Path:    sales + "/entries",
			Name:    "enter",
			Summary: "Enter, or change the item before the draw",
			Bearer:  route.PassToken,
			Body:    entry.EntryRequest{},
			Reply:   entry.Me{},
			IsHot:   true,
			Handle:  h.enter,
			Slots:   entries,
		},
		{
			Method:  get,
			Path:    sales + "/me",
			Name:    "getMe",
			Summary: "The shopper's place or hold",
			Bearer:  route.PassToken,
			Reply:   entry.Me{},
			IsHot:   true,
			Handle:  h.me,
		},
		{
			Method:     http.MethodDelete,
			Path:       sales + "/me",
			Name:       "leave",
			Summary:    "Give up the place or the hold",
			Bearer:     route.PassToken,
			Reply:      entry.Me{},
			Parameters: []string{"keep_hold"},
			Handle:     h.leave,
			Slots:      entries,
		},

		getHold,
		ofCheckout(post, "/confirm", "confirmHold", "Tell of a payment", checkout.Confirming{},
			withBody(h.sales.Holds.Confirm)),
		ofCheckout(post, "/capture", "captureHold", "Tell how an authorised payment's capture went", checkout.Capturing{},
			withBody(h.sales.Holds.Capture)),
		ofCheckout(post, "/release", "releaseHold", "Give up a hold", nil, h.giveUpHold),
		ofCheckout(post, "/refund", "refundHold", "Tell of a refund", checkout.Refunding{}, h.refundHold),
		link("/checkout", "goToCheckout", "Send a shopper to pay", "token", h.sales.Hosted.GoToCheckout),
		link("/return", "returnFromCheckout", "Take a shopper back from Stripe", "checkout",
			h.sales.Hosted.ReturnFromCheckout),
		h.addressRoute(links),

		report("/v1/sales", "listSales", "All sales", nil, types.Sales{}, h.listSales),
		report(sales+"/rules", "getRules", "A sale's rules, with their defaults", nil, rule.Rules{}, h.saleRules),
		report(sales+"/audit", "auditSale", "A sale's counters, checked against its holds", nil, audit.Audit{}, h.audit),
		listHolds,
		report(sales+"/refused-payments", "listRefusedPayments", "The payments that got no unit", []string{"after"},
			types.RefusedPayments{}, h.refusedPayments),
		report("/v1/webhooks", "listWebhooks", "Outgoing webhooks, oldest first", []string{"state", "type", "after"},
			types.Webhooks{}, h.listWebhooks),
		{
			Method:  post,
			Path:    "/v1/webhooks/{id}/retry",
			Name:    "retryWebhook",
			Summary: "Send a webhook again",
			Scope:   config.ScopeAdmin,
			Reply:   types.Webhook{},
			Handle:  h.retryWebhook,
			Slots:   reports,
		},
	}
	return append(routes, h.mailRoutes()...)
}
