package operator

import (
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/rule"
)

// checkSetting refuses rules that this server cannot carry out.
func (s *Service) checkSetting(id string, rules *rule.Rules) error {
	if !rule.IDSyntax.MatchString(id) {
		return refusal.New(refusal.InvalidRules, "a sale's id has up to 64 letters, digits, dots, "+
			"dashes and underscores, and begins with a letter or a digit")
	}
	if turnstile := s.Sales.Policy().Turnstile; rules.Challenge == rule.Turnstile && (turnstile.Secret == "" ||
		turnstile.SiteKey == "") {
		return refusal.New(refusal.InvalidRules,
			"challenge is turnstile, which needs turnstile.site_key and turnstile.secret in the server's config")
	}
	if rules.SignIn == rule.ByEmail && !rules.Practice {
		if err := notify.CheckSetting(&s.Sales.Policy().Mail, rules); err != nil {
			return refusal.New(refusal.InvalidRules, "sign_in is email, and %v", err)
		}
	}
	if err := checkout.CheckProvider(s.Sales.Policy(), rules); err != nil {
		return err
	}
	for _, earlier := range rules.ExcludeWinnersOf {
		if r := s.Sales.Known(earlier); r == nil || earlier == id || r.State().IsErased {
			return refusal.New(refusal.InvalidRules,
				"exclude_winners_of names %.80q, which is not another sale whose winners are still known", earlier)
		}
	}
	return nil
}
