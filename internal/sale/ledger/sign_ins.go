package ledger

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

// SignInLife is how long a sign-in link works, and how long it counts towards its mailbox's limit. Since the two are
// equal, a stranger who uses up that limit leaves the mailbox's owner with links that work.
const SignInLife = 24 * time.Hour

// Refusals of a mailed link.
var (
	ErrLinkExpired = refusal.New(refusal.LinkExpired, "the link has expired; ask for a new one")
	ErrLinkUsed    = refusal.New(refusal.LinkUsed, "the link has been used on another device; ask for a new one")
)

// SignIn is a request for a link. Anybody can make one for any address, so it gives no contact until the link is used.
type SignIn struct {
	ID, Sale         string
	Account, Address string
	CreatedAt        order.Time
	// UsedBy is empty, or stands for the device that has used the link.
	UsedBy string
}

// ExpiresAt returns when the link stops working.
func (s *SignIn) ExpiresAt() order.Time { return s.CreatedAt + order.Time(SignInLife.Milliseconds()) }

// CheckUse refuses a link that another device has used.
func (s *SignIn) CheckUse(device string) error {
	if s.UsedBy != "" && s.UsedBy != device {
		return ErrLinkUsed
	}
	return nil
}

// SignIns returns those that a filter picks in one sale.
func (l *Ledger) SignIns(ctx context.Context, id string, filter SignInFilter) (own []SignIn, _ error) {
	err := l.Store.View(ctx, id, func(tx Tx) error {
		found, err := tx.SignIns(filter)
		for _, signIn := range found {
			if signIn.Sale == id {
				own = append(own, signIn)
			}
		}
		return err
	})
	return own, err
}

// AddSignIn stores a request and queues its mail, unless allow refuses. That gets the account's requests in all sales.
func (l *Ledger) AddSignIn(
	ctx context.Context, id, account, address string, allow func(earlier []SignIn, now order.Time) error,
) error {
	return l.update(ctx, id, func(c *change) error {
		earlier, err := c.tx.SignIns(SignInFilter{Account: account})
		if err != nil {
			return err
		}
		if err := allow(earlier, c.now); err != nil {
			return err
		}
		if err := c.admitAddress(); err != nil {
			return err
		}
		signIn := &SignIn{ID: rand.Text(), Account: account, Address: address, CreatedAt: c.now}
		c.try(c.tx.PutSignIn(signIn))
		return c.tx.AddMessage(outbox.New(outbox.SignInMail, "sign_in", id, c.now, []byte(signIn.ID)))
	})
}

// UseSignIn spends a link, and makes its address the account's contact. The same device may do that again.
func (l *Ledger) UseSignIn(ctx context.Context, id, signInID, device string) (contact *Contact, _ error) {
	err := l.update(ctx, id, func(c *change) error {
		found, err := c.tx.SignIns(SignInFilter{ID: signInID})
		if err != nil {
			return err
		}
		if len(found) == 0 || found[0].Sale != id {
			return ErrLinkExpired
		}
		signIn := &found[0]
		if err := signIn.CheckUse(device); err != nil {
			return err
		}
		signIn.UsedBy = device
		c.try(c.tx.PutSignIn(signIn))
		contact = c.contactOf(signIn.Account)
		contact.Address = signIn.Address
		return c.tx.PutContact(contact)
	})
	return contact, err
}
