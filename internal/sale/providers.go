package sale

import (
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/payment"
	"github.com/brisk/brisk/internal/sale/payment/stripe"
	"github.com/brisk/brisk/internal/sale/rule"
)

// providersOf returns the hosted checkouts that some settings allow, by the names that a sale's rules give them.
func (s *Service) providersOf(settings *config.Sales) map[string]payment.Provider {
	providers := map[string]payment.Provider{}
	if account := stripe.New(&settings.Stripe); account != nil {
		providers[rule.Stripe] = account
	}
	if s.shop != nil {
		// Which shop is connected can change at any moment, so each call finds that out.
		shop := checkout.NewShop(s.Hosted, s.shop)
		s.shop.SetSales(shop)
		providers[rule.Shopify] = shop
		providers[rule.WooCommerce] = shop
	}
	return providers
}
