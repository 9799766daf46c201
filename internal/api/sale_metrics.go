package api

import (
	"context"

	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale"
)

func (m *metrics) collectSales(s sampler) {
	s.add("sale_streams", "Open status streams.", float64(m.streams.open.Load()))
	s.add("sale_streams_dropped_total", "Status streams that were dropped because their readers fell behind.", float64(m.streams.dropped.Load()))
	s.add("stripe_failures_total", "Steps with Stripe that have failed, and are tried again.", float64(m.Sales.StripeFailures()))
	for _, fault := range sale.ProxyFaults {
		s.add("sale_proxied_requests_total", "Shoppers' requests that seem to be counted under a proxy's address.",
			float64(m.Sales.ProxiedRequests(fault)), "cause", fault.String())
	}
	for _, a := range m.Sales.List(context.Background()) {
		if a.IsErased || a.IsPractice {
			continue
		}
		s.add("sale_unreadable", "1 while a sale's stored data cannot be read.", oneIf(a.IsUnreadable), "sale", a.ID)
		s.add("sale_failing", "1 while a sale's store fails.", oneIf(a.IsFailing), "sale", a.ID)
		// The rest is the same on all servers of a cluster. Only one gives it, so that a sum over servers is right.
		if a.IsUnreadable || !m.Sales.IsAllocator() {
			continue
		}
		s.add("sale_unreconciled", "1 while a restored sale waits to be reconciled.", oneIf(a.Restored != nil), "sale", a.ID)
		s.add("sale_paused", "1 while a sale shows as paused.", oneIf(a.State == sale.Paused), "sale", a.ID)
		s.add("sale_divergence", "By how many units the counters differ from the holds.", float64(a.Divergence), "sale", a.ID)
		s.add("sale_passes_total", "Accounts that have had a pass.", float64(a.Passes), "sale", a.ID)
		s.add("sale_entries", "Entries, without those who have left.", float64(a.Entries), "sale", a.ID)
		s.add("sale_new_accounts_total", "New accounts that have asked for a pass.", float64(a.NewAccounts), "sale", a.ID)
		s.add("sale_refunds_required_total", "Payments that got no unit.", float64(a.RefundsRequired), "sale", a.ID)
		s.add("sale_open_checkouts", "Checkouts at Stripe that are not settled.", float64(a.OpenCheckouts), "sale", a.ID)
		for _, item := range a.Items {
			for state, units := range map[string]int{"available": item.Available, "held": item.Held, "sold": item.Sold} {
				s.add("sale_units", "Units of each item.", float64(units), "sale", "sku", "state", a.ID, item.SKU, state)
			}
		}
		for reason, count := range a.Refusals {
			s.add("sale_refusals_total", "Refusals of shoppers and checkouts.", float64(count), "sale", "reason", a.ID, string(reason))
		}
	}
}

// collectOutbox gives a cluster's counts only on the server that works the outbox off.
func (m *metrics) collectOutbox(s sampler) {
	if !m.Sales.IsAllocator() {
		return
	}
	for _, queue := range []outbox.Queue{outbox.Webhooks, outbox.Rankings, outbox.Refunds} {
		for _, state := range []outbox.State{outbox.Pending, outbox.Failed} {
			count, err := m.Webhooks.Store.CountMessages(context.Background(), queue, state)
			if err != nil {
				return
			}
			s.add("outbox_messages", "Webhooks, purchases for the lists, and questions to WooCommerce that are not done.", float64(count), "queue", "state", string(queue), string(state))
		}
	}
}
