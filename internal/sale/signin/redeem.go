package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
)

// Redeeming has the code of a mailed link.
type Redeeming struct {
	Code   string `json:"code" doc:"What follows #sign_in= in the link."`
	Device string `json:"device,omitempty" doc:"The device's id. With it, the request is safe to repeat."`
}

// SignedIn is the reply to a Redeeming.
type SignedIn struct {
	Token string `json:"token" doc:"A shopper token for this sale, for as long as that is kept."`
	Email string `json:"email" doc:"Where the shopper's mail goes."`
}

// Redeem gives a shopper token for the code of any mailed link.
func (s *Service) Redeem(ctx context.Context, id string, request *Redeeming) (_ *SignedIn, err error) {
	r, err := s.Sales.Find(id)
	if err != nil {
		return nil, err
	}
	defer s.Sales.Record(r, &err)
	keys := s.Sales.Policy().Signer
	link, err := keys.OpenLink(r.InvitationScope(), strings.TrimSpace(request.Code))
	if err != nil {
		return nil, err
	}
	if link.Expires != 0 && link.Expires <= order.TimeOf(s.Sales.Now()) {
		return nil, ledger.ErrLinkExpired
	}
	var contact *ledger.Contact
	owner := &guard.MailboxOwner{}
	if link.Kind == guard.SignInLink {
		contact, err = s.spend(ctx, r, link.ID, request.Device, owner)
	} else {
		contact, err = only(s.Sales.Ledger.Contacts(ctx, id, ledger.ContactFilter{ID: link.ID}))
	}
	if err != nil {
		return nil, err
	}
	owner.Account = contact.Account
	owner.InvitedUntil = contact.InvitedUntil
	return &SignedIn{Token: keys.MailboxToken(r.InvitationScope(), owner), Email: contact.Address}, nil
}

// only returns what a link leads to. That is gone once its address has been deleted.
func only[T any](found []T, err error) (*T, error) {
	if len(found) == 0 {
		return nil, cmp.Or(err, ledger.ErrLinkExpired)
	}
	return &found[0], nil
}

// spend uses up a sign-in link, and sets its owner's age. The shop is asked first, so that its failure spends nothing.
func (s *Service) spend(
	ctx context.Context, r *live.Sale, signInID, deviceID string, owner *guard.MailboxOwner,
) (*ledger.Contact, error) {
	device, err := guard.DeviceOf(r.ID, cmp.Or(deviceID, rand.Text()))
	if err != nil {
		return nil, err
	}
	usedBy := hex.EncodeToString(device[:])
	signIn, err := only(s.Sales.Ledger.SignIns(ctx, r.ID, ledger.SignInFilter{ID: signInID}))
	if err != nil {
		return nil, err
	}
	if err := signIn.CheckUse(usedBy); err != nil {
		return nil, err
	}
	if err := s.findAge(ctx, r, signIn, owner); err != nil {
		return nil, err
	}
	return s.Sales.Ledger.UseSignIn(ctx, r.ID, signInID, usedBy)
}

func (s *Service) findAge(ctx context.Context, r *live.Sale, signIn *ledger.SignIn, owner *guard.MailboxOwner) error {
	if s.Shop == nil || !s.Shop.IsConnected() {
		owner.Age = guard.NoShop
		return nil
	}
	entries, err := s.Sales.Queue(ctx, r)
	if err != nil || r.Rules().MinAccountAge == 0 || entries.Find(signIn.Account).IsAdmitted {
		return err
	}
	created, isKnown, err := s.Shop.AccountCreatedAt(ctx, signIn.Address)
	if err == nil && !isKnown && !strings.EqualFold(signIn.Address, signIn.Account) {
		created, isKnown, err = s.Shop.AccountCreatedAt(ctx, signIn.Account)
	}
	if err != nil {
		if ctx.Err() == nil && s.shopLog.Allow(s.Sales.Now(), time.Minute) {
			s.Sales.Logger.ErrorContext(ctx,
				"the shop does not tell an account's age, so new shoppers cannot sign in by e-mail",
				"error", withoutAddresses(err))
		}
		return refusal.After(5*time.Second, refusal.Unavailable,
			"the shop cannot be asked about the account just now; the link still works, so try again shortly")
	}
	owner.Age = guard.NoShopAccount
	if isKnown {
		owner.Age = guard.AgeKnown
		owner.CreatedAt = order.TimeOf(created)
	}
	return nil
}

// withoutAddresses drops the words of an error that may have one, such as the URL of a search.
func withoutAddresses(err error) error {
	words := strings.Fields(err.Error())
	for i, word := range words {
		if strings.Contains(word, "@") || strings.Contains(word, "%40") {
			words[i] = "…"
		}
	}
	return errors.New(strings.Join(words, " "))
}
