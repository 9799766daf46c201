// Package admission decides who may take part in a sale. It checks the shopper's token, the account's age, the address
// and the challenge, and then gives a signed pass.
package admission

import (
	"context"
	"net/netip"
	"time"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/sale/spelling"
)

const (
	passLife = 15 * time.Minute
	// maxFailures are allowed to an account within a LimitWindow.
	maxFailures = 5
	// A fingerprint that more accounts show within a LimitWindow is common.
	maxAlike = 20
	// An account under newAccountAge counts as new, whatever the sale allows.
	newAccountAge = 7 * duration.Day
)

// Caller is where a shopper's request comes from.
type Caller struct {
	Token   string
	Address netip.Addr
	// IsForwarded is set if the address says that it is a proxy, and is not trusted as one.
	IsForwarded bool
	Headers     guard.Headers
}

// PassRequest asks for a pass.
type PassRequest struct {
	Device    string        `json:"device" doc:"A hash of the browser's fingerprint and of a random value that it keeps."`
	Challenge Solution      `json:"challenge,omitempty" doc:"ALTCHA's payload, or Turnstile's token."`
	Proof     Solution      `json:"proof,omitempty" doc:"With Turnstile: ALTCHA's payload for a harder challenge."`
	Signals   guard.Signals `json:"signals,omitempty"`
}

// Pass is the reply to a PassRequest.
type Pass struct {
	Pass      string    `json:"pass"`
	ExpiresAt time.Time `json:"expires_at" doc:"Until then it can enter. It can read for as long as the sale is kept."`
}

// applicant is an account that asks for a challenge or a pass.
type applicant struct {
	*Service
	sale     *live.Sale
	policy   *live.Policy
	rules    *rule.Rules
	queueKey int64
	entries  *queue.State
	caller   *Caller
	account  guard.Account
	shopper  queue.Shopper
	at       time.Time
}

func (s *Service) identify(ctx context.Context, r *live.Sale, caller *Caller) (a *applicant, err error) {
	a = &applicant{Service: s, sale: r, policy: s.Sales.Policy(), caller: caller, at: s.Sales.Now()}
	a.account, err = a.policy.Shop.Identify(ctx, r.InvitationScope(), caller.Token, a.at)
	if err != nil {
		return nil, err
	}
	r.PinRules()
	defer r.UnpinRules()
	a.entries, err = s.Sales.Queue(ctx, r)
	if err != nil {
		return nil, err
	}
	a.rules, a.queueKey, a.shopper = r.Rules(), r.State().QueueKey, a.entries.Find(a.account.ID)
	if !a.shopper.IsAdmitted {
		// Another server may have given the account its first pass.
		err = s.Sales.Stores.Intake.Sync(ctx, a.queueKey, "")
		a.shopper = a.entries.Find(a.account.ID)
	}
	return a, err
}

// Admit gives a pass. An account that has had one gets another at once, on any device, with its first score.
func (s *Service) Admit(ctx context.Context, id string, caller *Caller, request *PassRequest) (_ *Pass, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	a, err := s.identify(ctx, r, caller)
	if err != nil {
		return nil, err
	}
	device, err := guard.DeviceOf(id, request.Device)
	if err == nil && !a.shopper.IsAdmitted {
		err = a.attempt(ctx, func() error { return a.admit(ctx, device, request) })
	}
	if err != nil {
		return nil, err
	}
	pass := guard.Pass{
		Account:  a.account.ID,
		QueueKey: a.queueKey,
		Device:   device,
		Score:    a.shopper.Entry.Score,
		Issued:   order.TimeOf(a.at),
		Expires:  order.TimeOf(a.at.Add(passLife)),
	}
	return &Pass{a.policy.Signer.SealPass(id, &pass), pass.Expires.UTC()}, nil
}

func limitKey(kind, sale, subject string) string { return kind + "\x00" + sale + "\x00" + subject }

func tooManyAttempts(wait time.Duration) error {
	return refusal.After(wait, refusal.TooManyAttempts,
		"the account has failed %d times within a minute; wait, and try again", maxFailures)
}

// CountFailure counts a refusal that is the account's own doing, and returns it, or another once there are too many.
func (s *Service) CountFailure(ctx context.Context, sale, account string, err error) error {
	switch refusal.CodeOf(err) {
	case refusal.AccountTooNew, refusal.NotInvited, refusal.EarlierWinner, refusal.ChallengeFailed, refusal.DeviceUsed,
		refusal.WrongDevice:
		if wait, _ := s.Sales.Stores.Limiter.Add(ctx, limitKey("failed", sale, account), "", maxFailures,
			s.Sales.Now()); wait > 0 {
			return tooManyAttempts(wait)
		}
	}
	return err
}

// attempt runs work for an account that is new to the sale, if it may take part.
func (a *applicant) attempt(ctx context.Context, work func() error) error {
	from := *a.rules.RegistrationOpensAt
	// Somebody who opens an invitation early may never come back.
	if a.isInvited() {
		from = time.Time{}
	}
	if err := a.sale.CheckOpen(from, a.at); err != nil {
		return err
	}
	wait, err := a.Sales.Stores.Limiter.Wait(ctx, limitKey("failed", a.sale.ID, a.account.ID), maxFailures, a.at)
	if err != nil {
		return err
	}
	if wait > 0 {
		return tooManyAttempts(wait)
	}
	if err = a.checkAccount(ctx); err == nil {
		err = work()
	}
	return a.CountFailure(ctx, a.sale.ID, a.account.ID, err)
}

func (a *applicant) isInvited() bool {
	return a.account.IsInvited || len(a.rules.Invited) > 0 && a.spellings.IsInvited(a.rules, &a.account)
}

func (a *applicant) checkAccount(ctx context.Context) error {
	least := time.Duration(a.rules.MinAccountAge)
	age := a.at.Sub(a.account.CreatedAt)
	if age < max(least, newAccountAge) {
		a.countNewAccount(ctx)
	}
	if err := a.checkContact(ctx); err != nil {
		return err
	}
	switch {
	case a.account.IsInvited:
	case !a.spellings.IsInvited(a.rules, &a.account):
		return refusal.New(refusal.NotInvited, "the sale is for invited accounts only")
	case least > 0 && a.account.CreatedAt.IsZero():
		return refusal.New(refusal.InvalidToken,
			"the shopper token lacks account_created_at, which the sale's min_account_age needs")
	case least > 0 && age < least:
		return refusal.New(refusal.AccountTooNew, "the sale is for accounts that are at least %v old",
			a.rules.MinAccountAge)
	}
	for _, earlier := range a.rules.ExcludeWinnersOf {
		hasBought, err := a.spellings.HasBought(ctx, a.Sales, earlier, a.account.ID)
		if hasBought {
			return refusal.New(refusal.EarlierWinner, "the account has bought in sale %s, so this one is for others", earlier)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkContact refuses a token from a mailed link whose address has since been erased.
func (a *applicant) checkContact(ctx context.Context) error {
	if !a.account.IsMailed {
		return nil
	}
	contacts, err := a.Sales.Ledger.Contacts(ctx, a.sale.ID, ledger.ContactFilter{Accounts: []string{a.account.ID}})
	if err == nil && len(contacts) == 0 {
		return refusal.New(refusal.TokenExpired, "the sale no longer has this address; sign in by e-mail again")
	}
	return err
}

// countNewAccount counts an account once a minute, however often it asks.
func (a *applicant) countNewAccount(ctx context.Context) {
	if wait, err := a.Sales.Stores.Limiter.Add(ctx, limitKey("new", a.sale.ID, a.account.ID), "", 1, a.at); wait == 0 &&
		err == nil {
		a.sale.Tally.Add(ledger.Tally{NewAccounts: 1})
	}
}

func (a *applicant) admit(ctx context.Context, device queue.Device, request *PassRequest) error {
	if a.entries.IsUsed(device) {
		return queue.ErrDeviceUsed
	}
	score, err := a.score(ctx, &request.Signals)
	if err == nil {
		err = a.checkChallenge(ctx, request)
	}
	// Only a request that succeeds adds its fingerprint, so that an account can add no more than one.
	if fingerprint := request.Signals.Fingerprint; err == nil && fingerprint != "" {
		_, err = a.Sales.Stores.Limiter.Add(ctx, limitKey("fingerprint", a.sale.ID, fingerprint), a.account.ID, maxAlike,
			a.at)
	}
	if err != nil {
		return err
	}
	a.sale.PinRules()
	defer a.sale.UnpinRules()
	if state := a.sale.State(); state.QueueKey != a.queueKey || state.IsErased {
		return queue.ErrRulesChanged
	}
	a.shopper, err = a.Sales.Stores.Intake.Submit(ctx, a.queueKey, &queue.Record{
		Kind:    queue.Admit,
		Account: a.account.ID,
		Score:   score,
	})
	return err
}

func (a *applicant) score(ctx context.Context, signals *guard.Signals) (score uint8, err error) {
	var wait time.Duration
	if signals.Fingerprint != "" {
		wait, err = a.Sales.Stores.Limiter.Wait(ctx, limitKey("fingerprint", a.sale.ID, signals.Fingerprint), maxAlike,
			a.at)
	}
	// The mark outlasts the request, so that sending no signals next time does not help.
	score = guard.Score(signals, a.caller.Headers, wait > 0)
	if err == nil && a.rules.Order == rule.FIFO && a.rules.Suspects(score) {
		_, err = a.Sales.Stores.Limiter.Add(ctx, limitKey("suspect", a.sale.ID, a.account.ID), "suspect", 1, a.at)
	}
	return score, err
}

// Service gives challenges and passes.
type Service struct {
	Sales *live.Sales

	proxies      proxyWatch
	spellings    spelling.Matcher
	turnstileLog throttle.Throttle
}
