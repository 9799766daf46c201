package checkout

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// sellsTheSame reports whether new rules leave what a sale sells as it is.
// Once there are holds, the shop's stock has begun to fall, so it is no longer compared.
func sellsTheSame(sales *live.Sales, id string, rules *rule.Rules) bool {
	r, err := sales.FindFresh(id)
	if err != nil {
		return false
	}
	before := r.Rules()
	isSame := func(a, b rule.SaleItem) bool {
		return a.SKU == b.SKU && a.Price == b.Price && (a.Stock == b.Stock || r.State().Holds > 0)
	}
	return before.Payment == rules.Payment && before.Currency == rules.Currency &&
		slices.EqualFunc(before.Items, rules.Items, isSame)
}

// try returns a *payment.Rejection for rules that the shop could not carry out as they are. It makes no order.
func (s *Shop) try(ctx context.Context, rules *rule.Rules) error {
	shop, err := s.connector.Shop(ctx)
	switch {
	case errors.Is(err, connector.ErrNotConnected):
		return reject("payment is %s, which needs that shop to be connected; run brisk connect", rules.Payment)
	case err != nil:
		return err
	case shop.Platform != rules.Payment:
		return reject("payment is %s, and the connected shop is another kind; set payment: %s",
			rules.Payment, shop.Platform)
	}
	access, err := shop.CheckCheckout(ctx)
	switch {
	case err != nil:
		return err
	case access.Denied != "":
		return reject("%s", access.Denied)
	case access.Currency != rules.Currency:
		return reject("currency is %s, and the shop sells in %s; set currency: %[2]s", rules.Currency, access.Currency)
	}
	variants, err := shop.Variants(ctx, rules.SKUs())
	if err != nil {
		return err
	}
	shared := map[string]int{}
	for _, item := range rules.Items {
		variant, err := onlyVariant(variants, item.SKU)
		if err != nil {
			return err
		}
		if variant.SharesStock {
			shared[variant.ProductID] += item.Stock
			item.Stock = shared[variant.ProductID]
		}
		if err := tryItem(&item, &variant); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(variants, func(v platform.Variant) bool { return !v.IsVirtual }) {
		return nil
	}
	return s.tryShipping(ctx, shop)
}

// tryShipping refuses a shop that ships somewhere only at prices which Brisk cannot work out.
func (s *Shop) tryShipping(ctx context.Context, shop *connector.Shop) error {
	s.deliveries.Invalidate(shop.Address)
	delivery, err := s.deliveryOf(ctx, shop)
	if err != nil {
		return err
	}
	isForAnyOrder := func(rate platform.Rate) bool { return rate.MinSubtotal == 0 }
	for _, zone := range delivery.Zones {
		if zone.HasOtherMethods && !slices.ContainsFunc(zone.Rates, isForAnyOrder) {
			return reject("the shipping zone %q has no price that Brisk can work out; "+
				"add a flat rate such as 5.00 or 4 + 2 * [qty] to it, or free shipping", zone.Name)
		}
	}
	return nil
}

func tryItem(item *rule.SaleItem, variant *platform.Variant) error {
	price, _ := decimal.Parse(string(item.Price), order.MoneyPlaces) // 0 for none
	shopPrice, _ := decimal.Parse(variant.Price, order.MoneyPlaces)
	switch {
	case shopPrice <= 0:
		return reject("%q has no price above 0 in the shop; give it one there", item.SKU)
	case price != shopPrice:
		return reject("%q costs %s in the shop; give the item that price, or change it in the shop first",
			item.SKU, variant.Price)
	case variant.Stock != nil && *variant.Stock < item.Stock:
		return reject("the shop has %d of %q in stock, and the sale would take %d; "+
			"lower the item's stock, or raise the shop's",
			*variant.Stock, item.SKU, item.Stock)
	}
	return nil
}
