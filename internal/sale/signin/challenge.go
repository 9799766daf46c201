package signin

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/rule"
)

// subject is what a challenge is bound to. No account's id has a zero byte, so the solution gets nobody a pass.
func (a *applicant) subject() string { return "\x00" + a.mailbox.ID }

func (a *applicant) proofOfWork() guard.ProofOfWork {
	return guard.ProofOfWork{Keys: a.policy.Signer, Sale: a.sale.ID, Account: a.subject()}
}

func (a *applicant) challenge(ctx context.Context) (*admission.Challenge, error) {
	isHarder, err := a.needsHarder(ctx)
	if err != nil {
		return nil, err
	}
	challenge := &admission.Challenge{Type: a.rules.Challenge, IsHarder: isHarder}
	if challenge.Type == rule.Turnstile {
		challenge.SiteKey = a.policy.Turnstile.SiteKey
		challenge.CData = a.policy.Signer.Binding(a.sale.ID, a.subject())
	}
	if challenge.Type != rule.ALTCHA && !isHarder {
		return challenge, nil
	}
	work, err := a.proofOfWork().New(a.policy.ChallengeTries, isHarder, a.at)
	challenge.Parameters = &work.Parameters
	challenge.Signature = work.Signature
	return challenge, err
}

// needsHarder counts the mailbox at its network, and refuses it where a harder challenge is not the answer.
func (a *applicant) needsHarder(ctx context.Context) (bool, error) {
	if a.rules.IPLimit == 0 {
		return false, nil
	}
	key := limitKey("mailboxes", a.sale.ID, guard.Network(a.caller.Address))
	wait, err := a.sales.Stores.Limiter.Add(ctx, key, a.mailbox.ID, a.rules.IPLimit, a.at)
	if wait > 0 && (a.rules.IPAction == rule.RefuseAddress || a.rules.Challenge == rule.NoChallenge) {
		return false, refusal.After(wait, refusal.TooManyAccounts,
			"%d other mailboxes have come from this address within a minute; wait, and try again", a.rules.IPLimit)
	}
	return wait > 0, err
}

var errHarder = refusal.New(refusal.HarderChallenge, "this now needs a harder challenge; fetch a new one and solve it")

// checkChallenge keeps no list of spent solutions, since one serves only its own mailbox, which has its limits.
func (a *applicant) checkChallenge(ctx context.Context, request *SignInRequest) error {
	needsHarder, err := a.needsHarder(ctx)
	switch {
	case err != nil || a.rules.Challenge == rule.NoChallenge:
		return err
	case a.rules.Challenge == rule.ALTCHA:
		return a.checkWork(request.Challenge, needsHarder)
	case needsHarder && request.Proof == "":
		return errHarder
	case needsHarder:
		if err := a.checkWork(request.Proof, true); err != nil {
			return err
		}
	}
	return a.checkTurnstile(ctx, string(request.Challenge))
}

func (a *applicant) checkWork(solution admission.Solution, needsHarder bool) error {
	isHarder, err := a.proofOfWork().Check(string(solution), a.at)
	if err == nil && needsHarder && !isHarder {
		return errHarder
	}
	return err
}

func (a *applicant) checkTurnstile(ctx context.Context, token string) error {
	turnstile := guard.Turnstile(a.policy.Turnstile)
	err := turnstile.Check(ctx, a.policy.Signer, a.sale.ID, a.subject(), token, a.caller.Address)
	if err == nil || refusal.CodeOf(err) != "" {
		return err
	}
	if ctx.Err() == nil && a.turnstileLog.Allow(a.at, time.Minute) {
		a.sales.Logger.ErrorContext(ctx, "Turnstile gives no verdict, so no sign-in links are sent", "error", err)
	}
	return refusal.After(2*time.Second, refusal.Unavailable,
		"the challenge cannot be checked just now; solve it again shortly")
}
