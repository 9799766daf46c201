package rule

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/payment"
)

// ItemName returns what a checkout calls one of the sale's items.
func (r *Rules) ItemName(sku string) string {
	index, _ := r.Item(sku) // items are frozen once there is a hold
	return strings.TrimPrefix(r.Name+", "+cmp.Or(r.Items[index].Name, sku), ", ")
}

// PaymentOrder returns the parts of a checkout that the rules settle.
func (r *Rules) PaymentOrder(saleID string, index, quantity int) (*payment.Order, error) {
	item := &r.Items[index]
	amount, err := payment.Amount(string(item.Price), r.Currency)
	if err != nil {
		return nil, err
	}
	return &payment.Order{
		SaleID: saleID, SKU: item.SKU, Name: r.ItemName(item.SKU),
		Currency: r.Currency, UnitAmount: amount, Quantity: int64(quantity),
		Countries: r.ShippingCountries, AddsTax: r.Tax, TaxBehavior: r.TaxBehavior,
	}, nil
}

// trialURL stands for the addresses that a checkout leads back to. Nobody follows a trial's.
const trialURL = "https://example.com/"

// ExtremeOrders returns the smallest and the largest checkout that a sale can lead to, or one if they are the same.
func (r *Rules) ExtremeOrders(saleID string) ([]*payment.Order, error) {
	if r.Payment != Stripe {
		return nil, nil
	}
	orders := make([]*payment.Order, len(r.Items))
	for i := range r.Items {
		order, err := r.PaymentOrder(saleID, i, 1)
		if err != nil {
			return nil, err
		}
		order.ReturnURL, order.CancelURL = trialURL, cmp.Or(r.RoomURL, trialURL)
		orders[i] = order
	}
	byPrice := func(a, b *payment.Order) int { return cmp.Compare(a.UnitAmount, b.UnitAmount) }
	smallest := slices.MinFunc(orders, byPrice)
	largest := *slices.MaxFunc(orders, byPrice)
	largest.Quantity = int64(r.PerBuyer)
	if largest.UnitAmount*largest.Quantity == smallest.UnitAmount {
		return []*payment.Order{smallest}, nil
	}
	return []*payment.Order{smallest, &largest}, nil
}

// CheckPaymentID refuses an id that the sale's provider cannot have given. If a payment were recorded under such an id,
// the real one would later pass for a second payment, and be refunded.
func (r *Rules) CheckPaymentID(id string) error {
	if r.Payment == Stripe && !strings.HasPrefix(id, "pi_") {
		return refusal.New(refusal.InvalidBody,
			"payment %q: in a sale with Stripe, payment_id is the PaymentIntent's id, which begins with pi_", id)
	}
	if r.IsPaidInShop() && !decimal.IsDigits(id) {
		return refusal.New(refusal.InvalidBody,
			"payment %q: in a sale that is paid in the shop, payment_id is the order's id, in digits alone", id)
	}
	return nil
}

// IsPaidInShop reports whether winners pay at the connected shop's own checkout.
func (r *Rules) IsPaidInShop() bool { return r.Payment == Shopify || r.Payment == WooCommerce }

func (r *Rules) checkPayment() error {
	err := checkURL("room_url", r.RoomURL)
	if r.Payment != "" {
		err = cmp.Or(err,
			oneOf("payment", r.Payment, Stripe, Shopify, WooCommerce),
			need(r.CheckoutURL == "" && !r.Practice,
				"payment: %s goes with neither a checkout_url nor practice", r.Payment))
	}
	hasStripeRules := len(r.ShippingCountries) > 0 || r.Tax || r.TaxBehavior != "" || r.SuccessURL != ""
	const stripeRules = "shipping_countries, tax, tax_behavior and success_url are for Stripe; "
	switch {
	case err != nil:
		return err
	case r.Payment == Stripe:
		return r.checkStripe()
	case r.IsPaidInShop():
		return cmp.Or(
			need(!hasStripeRules, stripeRules+"remove them, since the shop's own settings apply"),
			need(!*r.FeedRankings, "feed_rankings would count each purchase twice, since the shop's own order "+
				"reaches the lists; set it to false, or leave it out"))
	}
	return need(!hasStripeRules, stripeRules+"add payment: stripe")
}

func (r *Rules) checkStripe() error {
	err := cmp.Or(
		checkURL("success_url", r.SuccessURL),
		need(slices.Contains([]string{"", "inclusive", "exclusive"}, r.TaxBehavior),
			"tax_behavior takes inclusive or exclusive"),
	)
	for _, code := range r.ShippingCountries {
		country, unknown := language.ParseRegion(code)
		isCountry := unknown == nil && len(code) == 2 && code != "UK" && country.IsCountry()
		err = cmp.Or(err,
			need(isCountry, "shipping_countries takes codes of two letters, such as US, GB and DE, not %.20q", code))
	}
	for i, item := range r.Items {
		_, unfit := payment.Amount(string(item.Price), r.Currency)
		err = cmp.Or(err, need(unfit == nil, "items[%d].price %v", i, unfit))
	}
	return err
}

// feedsByDefault is false where the shop's own checkout makes an order, which reaches the lists by itself.
func (r *Rules) feedsByDefault() bool { return r.CheckoutURL == "" && !r.IsPaidInShop() }
