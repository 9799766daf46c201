package admission

import (
	"context"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Challenge is what an account must solve for its first pass.
// With parameters, it is also a challenge as ALTCHA's widget takes it.
type Challenge struct {
	Type       string                      `json:"type" enum:"altcha,turnstile,none"`
	Account    string                      `json:"account,omitempty" doc:"Whom the token names."`
	IsMailed   bool                        `json:"mailed,omitempty" doc:"The sale tells the shopper of their turn by mail."`
	HasPass    bool                        `json:"has_pass" doc:"The account has had a pass, so it need not solve this."`
	IsHarder   bool                        `json:"harder"`
	Parameters *altcha.ChallengeParameters `json:"parameters,omitempty" doc:"ALTCHA's. With Turnstile, only for a harder challenge, which needs both."`
	Signature  string                      `json:"signature,omitempty"`
	SiteKey    string                      `json:"site_key,omitempty" doc:"For Turnstile's widget."`
	CData      string                      `json:"cdata,omitempty" doc:"For Turnstile's widget."`
}

// Solution is text, or the JSON of an object.
type Solution string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Solution) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		*s = Solution(text)
		return nil
	}
	return json.Unmarshal(text, (*string)(s))
}

// Challenge returns an account's challenge. One that has had a pass needs none, and may solve it or not.
func (s *Service) Challenge(ctx context.Context, id string, caller *Caller) (_ *Challenge, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	a, err := s.identify(ctx, r, caller)
	if err != nil {
		return nil, err
	}
	challenge := &Challenge{
		Type:     a.rules.Challenge,
		Account:  a.account.ID,
		IsMailed: a.account.IsMailed,
		HasPass:  a.shopper.IsAdmitted,
	}
	if !a.shopper.IsAdmitted && challenge.Type != rule.NoChallenge {
		err = a.attempt(ctx, func() (err error) {
			challenge.IsHarder, err = a.needsHarder(ctx)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	if challenge.Type == rule.Turnstile {
		challenge.SiteKey, challenge.CData = a.policy.Turnstile.SiteKey, a.policy.Signer.Binding(id, a.account.ID)
	}
	if challenge.Type == rule.ALTCHA || challenge.IsHarder {
		work, err := a.proofOfWork().New(a.policy.ChallengeTries, challenge.IsHarder, a.at)
		challenge.Parameters = &work.Parameters
		challenge.Signature = work.Signature
		return challenge, err
	}
	return challenge, nil
}

func (a *applicant) proofOfWork() guard.ProofOfWork {
	return guard.ProofOfWork{Keys: a.policy.Signer, Sale: a.sale.ID, Account: a.account.ID}
}

// needsHarder counts the account at its address, and refuses it where a harder challenge is not the answer.
func (a *applicant) needsHarder(ctx context.Context) (bool, error) {
	if a.caller.IsForwarded {
		a.proxies.note(UntrustedProxy, a.caller.Address, a.at, a.Sales.Logger)
	}
	if a.rules.IPLimit > 0 {
		wait, err := a.Sales.Stores.Limiter.Add(ctx, limitKey("address", a.sale.ID, guard.Network(a.caller.Address)),
			a.account.ID, a.rules.IPLimit, a.at)
		if wait > 0 && !a.caller.IsForwarded && guard.IsInternal(a.caller.Address) {
			a.proxies.note(SilentProxy, a.caller.Address, a.at, a.Sales.Logger)
		}
		if wait > 0 && (a.rules.IPAction == rule.RefuseAddress || a.rules.Challenge == rule.NoChallenge) {
			return false, refusal.After(wait, refusal.TooManyAccounts,
				"%d other accounts have come from this address within a minute; wait, and try again", a.rules.IPLimit)
		}
		if wait > 0 || err != nil {
			return true, err
		}
	}
	if a.rules.Order != rule.FIFO || a.rules.Challenge == rule.NoChallenge {
		return false, nil
	}
	wait, err := a.Sales.Stores.Limiter.Wait(ctx, limitKey("suspect", a.sale.ID, a.account.ID), 1, a.at)
	return wait > 0, err
}

var errHarder = refusal.New(refusal.HarderChallenge,
	"this account now needs a harder challenge; fetch a new one and solve it")

// checkChallenge needs no list of spent solutions: one serves only its own account, and only for that account's first
// pass.
func (a *applicant) checkChallenge(ctx context.Context, request *PassRequest) error {
	needsHarder, err := a.needsHarder(ctx)
	if err != nil || a.rules.Challenge == rule.NoChallenge {
		return err
	}
	work := request.Challenge
	if a.rules.Challenge == rule.Turnstile {
		work = request.Proof
		if needsHarder && work == "" {
			return errHarder
		}
	}
	if a.rules.Challenge == rule.ALTCHA || needsHarder {
		if isHarder, err := a.proofOfWork().Check(string(work), a.at); err != nil {
			return err
		} else if needsHarder && !isHarder {
			return errHarder
		}
	}
	if a.rules.Challenge == rule.Turnstile {
		return a.checkTurnstile(ctx, string(request.Challenge))
	}
	return nil
}

func (a *applicant) checkTurnstile(ctx context.Context, token string) error {
	turnstile := guard.Turnstile(a.policy.Turnstile)
	err := turnstile.Check(ctx, a.policy.Signer, a.sale.ID, a.account.ID, token, a.caller.Address)
	if err == nil || refusal.CodeOf(err) != "" {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if a.turnstileLog.Allow(a.at, time.Minute) {
		a.Sales.Logger.Error("Turnstile gives no verdict, so no new passes are given", "error", err)
	}
	return refusal.After(2*time.Second, refusal.Unavailable,
		"the challenge cannot be checked just now; solve it again shortly")
}
