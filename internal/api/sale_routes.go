package api

import (
	"context"
	"net/http"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// bearer is what a route for shoppers takes as its token.
type bearer string

const (
	anyone       bearer = "nothing"
	shopperToken bearer = "a shopper token or an invitation"
	passToken    bearer = "a pass"
)

// Each kind of work has slots of its own, so that a rush of one is shed while the others go on. Reads of the status and of a place need none.
func (a *API) saleRoutes() []*route {
	const get, post, sales, holds = http.MethodGet, http.MethodPost, "/v1/sales/{id}", "/v1/holds/{id}"
	admissions, entries, checkouts, reports := make(chan struct{}, 4096), make(chan struct{}, 16_384), make(chan struct{}, 2048), make(chan struct{}, 32)
	operate := func(method, path, name, summary string, body any, change func(*call) error) *route {
		return &route{method: method, path: sales + path, name: name, summary: summary, scope: config.ScopeAdmin, body: body, reply: sale.Status{}, handle: a.thenStatus(change), slots: reports}
	}
	report := func(path, name, summary string, parameters []string, reply any, handle func(*call) error) *route {
		return &route{method: get, path: path, name: name, summary: summary, scope: config.ScopeRead, parameters: parameters, reply: reply, handle: handle, slots: reports}
	}
	checkout := func(method, path, name, summary string, body any, handle func(*call) error) *route {
		return &route{method: method, path: holds + path, name: name, summary: summary, scope: config.ScopeCheckout, body: body, reply: ledger.Reservation{}, handle: handle, slots: checkouts}
	}
	links := make(chan struct{}, 2048)
	link := func(path, name, summary, parameter string, find func(context.Context, string, string, string) (string, error)) *route {
		return &route{
			method: get, path: holds + path, name: name, summary: summary, bearer: anyone, redirects: true, ignoresQuery: true, parameters: []string{parameter}, handle: sendOn(parameter, find), slots: links,
		}
	}
	getHold := checkout(get, "", "getHold", "A hold, which this claims", nil, a.getHold)
	listHolds := report(sales+"/holds", "listHolds", "A sale's holds", []string{"state", "after", "format"}, Holds{}, a.listHolds)
	getHold.parameters, listHolds.produces = []string{"token"}, []string{"text/csv"}
	putSale := operate(http.MethodPut, "", "putSale", "Create a sale, or replace its rules", sale.Rules{}, a.putSale)
	putSale.parameters = []string{"replace"}
	return []*route{
		putSale,
		operate(post, "/pause", "pauseSale", "Stop allocation, and the time of open holds", nil, a.pauseSale),
		operate(post, "/resume", "resumeSale", "End a pause", Resuming{}, a.resumeSale),
		operate(post, "/close", "closeSale", "End entry and allocation", nil, a.closeSale),
		operate(post, "/restock", "restockSale", "Change an item's stock", sale.Restocking{}, a.restockSale),
		{
			method: post, path: sales + "/purchases", name: "recordPurchases", scope: config.ScopeAdmin,
			summary: "Record purchases that a restored sale lacks",
			body:    sale.Recording{}, reply: sale.Recorded{}, handle: a.recordPurchases, slots: reports,
		},
		{method: http.MethodDelete, path: sales, name: "deleteSale", summary: "Delete a sale that is over", scope: config.ScopeAdmin, parameters: []string{"force"}, reply: Health{}, handle: a.deleteSale, slots: reports},
		{method: post, path: sales + "/invitations", name: "invite", summary: "Sign invitations", scope: config.ScopeAdmin, body: sale.Inviting{}, reply: sale.Invitations{}, handle: a.invite, slots: reports},

		{method: get, path: sales, name: "getSale", summary: "A sale's status", bearer: anyone, reply: sale.Status{}, handle: a.saleStatus},
		{method: get, path: sales + "/stream", name: "streamSale", summary: "The status, now and on each change", bearer: anyone, produces: []string{eventStream}, handle: a.stream},
		{method: get, path: sales + "/draw", name: "getDraw", summary: "The draw's record", bearer: anyone, reply: draw.Record{}, handle: a.drawRecord, slots: make(chan struct{}, 512)},
		{method: get, path: sales + "/challenge", name: "getChallenge", summary: "What to solve for a pass", bearer: shopperToken, reply: sale.Challenge{}, handle: a.challenge, slots: admissions},
		{method: post, path: sales + "/passes", name: "getPass", summary: "Get or renew a pass", bearer: shopperToken, body: sale.PassRequest{}, reply: sale.Pass{}, handle: a.admit, slots: admissions},
		{method: post, path: sales + "/entries", name: "enter", summary: "Enter, or change the item before the draw", bearer: passToken, body: sale.EntryRequest{}, reply: sale.Me{}, handle: a.enter, slots: entries},
		{method: get, path: sales + "/me", name: "getMe", summary: "The shopper's place or hold", bearer: passToken, reply: sale.Me{}, handle: a.me},
		{method: http.MethodDelete, path: sales + "/me", name: "leave", summary: "Give up the place or the hold", bearer: passToken, reply: sale.Me{}, handle: a.leave, slots: entries},

		getHold,
		checkout(post, "/confirm", "confirmHold", "Tell of a payment", sale.Confirming{}, withBody(a.sales.Confirm)),
		checkout(post, "/capture", "captureHold", "Tell how an authorised payment's capture went", sale.Capturing{}, withBody(a.sales.Capture)),
		checkout(post, "/release", "releaseHold", "Give up a hold", nil, a.releaseHold),
		checkout(post, "/refund", "refundHold", "Tell of a refund", sale.Refunding{}, withBody(a.sales.Refund)),
		link("/checkout", "goToCheckout", "Send a shopper to Stripe", "token", a.sales.GoToCheckout),
		link("/return", "returnFromCheckout", "Take a shopper back from Stripe", "checkout", a.sales.ReturnFromCheckout),

		report("/v1/sales", "listSales", "All sales", nil, Sales{}, a.listSales),
		report(sales+"/rules", "getRules", "A sale's rules, with their defaults", nil, sale.Rules{}, a.saleRules),
		report(sales+"/audit", "auditSale", "A sale's counters, checked against its holds", nil, sale.Audit{}, a.audit),
		listHolds,
		report(sales+"/refused-payments", "listRefusedPayments", "The payments that got no unit", []string{"after"}, RefusedPayments{}, a.refusedPayments),
		report("/v1/webhooks", "listWebhooks", "Outgoing webhooks, oldest first", []string{"state", "type", "after"}, Webhooks{}, a.listWebhooks),
		{method: post, path: "/v1/webhooks/{id}/retry", name: "retryWebhook", summary: "Send a webhook again", scope: config.ScopeAdmin, reply: Webhook{}, handle: a.retryWebhook, slots: reports},
	}
}

// answer replies with what a service has returned.
func (c *call) answer(value any, err error) error {
	if err != nil {
		return err
	}
	return c.reply(value)
}
