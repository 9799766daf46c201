package sale

import (
	"github.com/brisk/brisk/internal/config"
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
	return providers
}
