// Package signin lets anybody take part in a sale by showing that they can read a mailbox.
//
// A shopper solves a challenge for their address, and is mailed a link. Its code is in the fragment, which no server
// sees, and only a POST redeems it. So a mail scanner that opens the link spends nothing.
package signin

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/mail/mailbox"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Shop is the connected one, which knows how old its customers' accounts are.
type Shop interface {
	IsConnected() bool
	AccountCreatedAt(ctx context.Context, address string) (created time.Time, isKnown bool, _ error)
}

// Service mails links, and gives shopper tokens for them.
type Service struct {
	Sales *live.Sales
	// Shop may be nil.
	Shop Shop

	shopLog, turnstileLog throttle.Throttle
}

// SignInAddress asks for a challenge.
type SignInAddress struct { //nolint:revive // its name in the OpenAPI document
	Email string `json:"email"`
}

// SignInRequest asks for a link.
type SignInRequest struct { //nolint:revive // its name in the OpenAPI document
	Email     string             `json:"email"`
	Challenge admission.Solution `json:"challenge,omitempty" doc:"ALTCHA's payload, or Turnstile's token."`
	Proof     admission.Solution `json:"proof,omitempty" doc:"With Turnstile: ALTCHA's payload for a harder challenge."`
}

// LinkQueued is the reply to a SignInRequest. It is the same for every address.
type LinkQueued struct {
	ExpiresAt time.Time `json:"expires_at" doc:"Until about then the link works."`
}

// applicant is somebody who asks for a challenge or a link.
type applicant struct {
	sales        *live.Sales
	sale         *live.Sale
	rules        *rule.Rules
	policy       *live.Policy
	caller       *admission.Caller
	mailbox      mailbox.Mailbox
	at           time.Time
	turnstileLog *throttle.Throttle
}

// applicant does not mind a sale that is closed, since a winner may need to sign in to pay.
func (s *Service) applicant(r *live.Sale, caller *admission.Caller, email string) (_ *applicant, err error) {
	a := &applicant{sales: s.Sales, sale: r, rules: r.Rules(), policy: s.Sales.Policy(), caller: caller}
	a.at = s.Sales.Now()
	a.turnstileLog = &s.turnstileLog
	if a.rules.SignIn != rule.ByEmail {
		return nil, refusal.New(refusal.NoMail, "the sale has no sign-in by e-mail; that takes the rule sign_in: email")
	}
	if err := notify.CheckSetting(&a.policy.Mail, a.rules); err != nil {
		return nil, err
	}
	a.mailbox, err = mailbox.Parse(email)
	if err != nil {
		return nil, refusal.New(refusal.InvalidEmail, "email %v", err)
	}
	return a, nil
}

// Challenge returns what must be solved to have a link mailed to an address.
func (s *Service) Challenge(
	ctx context.Context, id string, caller *admission.Caller, request *SignInAddress,
) (_ *admission.Challenge, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	a, err := s.applicant(r, caller, request.Email)
	if err != nil {
		return nil, err
	}
	return a.challenge(ctx)
}

// Request returns once the link's mail is durably queued. It asks nothing about the address, so it can reveal nothing.
func (s *Service) Request(
	ctx context.Context, id string, caller *admission.Caller, request *SignInRequest,
) (_ *LinkQueued, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	a, err := s.applicant(r, caller, request.Email)
	if err != nil {
		return nil, err
	}
	if err := a.checkChallenge(ctx, request); err != nil {
		return nil, err
	}
	if err := a.checkRates(ctx); err != nil {
		return nil, err
	}
	allow := func(earlier []ledger.SignIn, now order.Time) error { return checkDay(id, a.mailbox, earlier, now) }
	if err := s.Sales.Ledger.AddSignIn(ctx, id, a.mailbox.ID, a.mailbox.Address, allow); err != nil {
		return nil, err
	}
	return &LinkQueued{ExpiresAt: a.at.Add(ledger.SignInLife).UTC().Truncate(time.Second)}, nil
}
