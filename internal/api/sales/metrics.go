package sales

import (
	"context"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/live"
)

func (h *Handler) collectSales(s route.Sampler) {
	s.Add("sale_streams", "Open status streams.", float64(h.streams.open.Load()))
	s.Add("sale_streams_dropped_total", "Status streams that were dropped because their readers fell behind.",
		float64(h.streams.dropped.Load()))
	s.Add("stripe_failures_total",
		"Steps with Stripe or a connected shop's checkout that have failed, and are tried again.",
		float64(h.sales.Hosted.Failures()))
	s.Add("mail_sent_total", "Mails that the mail server has taken.", float64(h.sales.Mail.Sent.Load()))
	s.Add("mail_failures_total", "Attempts to send a mail that have failed.", float64(h.sales.Mail.Failures.Load()))
	for _, fault := range admission.ProxyFaults {
		s.Add("sale_proxied_requests_total", "Shoppers' requests that seem to be counted under a proxy's address.",
			float64(h.sales.Admission.ProxiedRequests(fault)), "cause", fault.String())
	}
	for _, a := range h.sales.Audits.List(context.Background()) {
		if a.IsErased || a.IsPractice {
			continue
		}
		s.Add("sale_unreadable", "1 while a sale's stored data cannot be read.", route.OneIf(a.IsUnreadable), "sale", a.ID)
		s.Add("sale_failing", "1 while a sale's store fails.", route.OneIf(a.IsFailing), "sale", a.ID)
		// The rest is the same on all servers of a cluster. Only one gives it, so that a sum over servers is right.
		if a.IsUnreadable || !h.sales.IsAllocator() {
			continue
		}
		s.Add("sale_unreconciled", "1 while a restored sale waits to be reconciled.", route.OneIf(a.Restored != nil),
			"sale", a.ID)
		s.Add("sale_paused", "1 while a sale shows as paused.", route.OneIf(a.State == live.Paused), "sale", a.ID)
		s.Add("sale_divergence", "By how many units the counters differ from the holds.", float64(a.Divergence), "sale",
			a.ID)
		s.Add("sale_passes_total", "Accounts that have had a pass.", float64(a.Passes), "sale", a.ID)
		s.Add("sale_entries", "Entries, without those who have left.", float64(a.Entries), "sale", a.ID)
		s.Add("sale_new_accounts_total", "New accounts that have asked for a pass.", float64(a.NewAccounts), "sale", a.ID)
		s.Add("sale_refunds_required_total", "Payments that got no unit.", float64(a.RefundsRequired), "sale", a.ID)
		s.Add("sale_open_checkouts", "Checkouts at Stripe or a connected shop that are not settled.",
			float64(a.OpenCheckouts), "sale", a.ID)
		for _, item := range a.Items {
			for state, units := range map[string]int{"available": item.Available, "held": item.Held, "sold": item.Sold} {
				s.Add("sale_units", "Units of each item.", float64(units), "sale", "sku", "state", a.ID, item.SKU, state)
			}
		}
		for reason, count := range a.Refusals {
			s.Add("sale_refusals_total", "Refusals of shoppers and checkouts.", float64(count), "sale", "reason", a.ID,
				string(reason))
		}
	}
}

// collectOutbox gives a cluster's counts only on the server that works the outbox off.
func (h *Handler) collectOutbox(s route.Sampler) {
	if !h.sales.IsAllocator() {
		return
	}
	for _, queue := range append([]outbox.Queue{outbox.Webhooks, outbox.Rankings, outbox.Refunds}, outbox.MailQueues...) {
		for _, state := range []outbox.State{outbox.Pending, outbox.Failed} {
			count, err := h.webhooks.Store.CountMessages(context.Background(), queue, state)
			if err != nil {
				return
			}
			s.Add("outbox_messages", "Webhooks, mails, purchases for the lists, and questions to WooCommerce not yet done.",
				float64(count), "queue", "state", string(queue), string(state))
		}
	}
}
