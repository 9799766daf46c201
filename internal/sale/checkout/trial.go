package checkout

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
	"github.com/brisk/brisk/internal/sale/rule"
)

// trialTimeout bounds all the calls of one trial.
const trialTimeout = 20 * time.Second

// TryRules refuses rules for which the provider would refuse a winner's checkout.
func TryRules(ctx context.Context, sales *live.Sales, id string, rules *rule.Rules) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	err := tryAtProvider(ctx, sales, id, rules)
	if rejection, is := errors.AsType[*payment.Rejection](err); is {
		return refusal.New(refusal.InvalidRules, "%v", rejection)
	}
	if err != nil {
		return refusal.After(5*time.Second, refusal.Unavailable,
			"nothing is changed, since the rules cannot be tried at the payment provider just now (%v); try again shortly",
			err)
	}
	return nil
}

func tryAtProvider(ctx context.Context, sales *live.Sales, id string, rules *rule.Rules) error {
	switch provider := sales.Policy().Providers[rules.Payment].(type) {
	case *Shop:
		if sellsTheSame(sales, id, rules) {
			return nil
		}
		return provider.try(ctx, rules)
	case payment.Gateway:
		if hasSameCheckouts(sales, id, rules) {
			return nil
		}
		if err := provider.CheckKey(ctx); err != nil {
			return err
		}
		return Try(ctx, provider, id, rules, sales.Now())
	}
	return nil
}

// hasSameCheckouts reports whether new rules leave a sale's checkouts as they are. Such a change, as of its rate, must
// work while the provider is down.
func hasSameCheckouts(sales *live.Sales, id string, rules *rule.Rules) bool {
	r, err := sales.FindFresh(id)
	if err != nil {
		return false
	}
	// Parse has refused the prices that would fail here.
	before, _ := r.Rules().ExtremeOrders(id)
	after, _ := rules.ExtremeOrders(id)
	return reflect.DeepEqual(before, after)
}

// Try has a provider make the smallest and the largest checkout of a sale, and ends them at once.
// What the provider refuses is a *payment.Rejection.
func Try(ctx context.Context, provider payment.Gateway, saleID string, rules *rule.Rules, now time.Time) error {
	orders, err := rules.ExtremeOrders(saleID)
	if err != nil {
		return err
	}
	for _, order := range orders {
		order.ExpiresAt = now.Add(shortestCheckout)
		if err := provider.Try(ctx, order); err != nil {
			return err
		}
	}
	return nil
}

// CheckProvider refuses rules whose way to pay is not set up.
func CheckProvider(policy *live.Policy, rules *rule.Rules) error {
	switch {
	case rules.Payment == "" || policy.Providers[rules.Payment] != nil:
		return nil
	case rules.IsPaidInShop():
		return refusal.New(refusal.InvalidRules, "payment is %s, and this server can reach no shop", rules.Payment)
	}
	return refusal.New(refusal.InvalidRules, "payment is %s, which needs %[1]s.secret_key in the server's config",
		rules.Payment)
}
