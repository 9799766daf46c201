package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

const (
	// UsualMailClaim is long enough to notice a mail and read it.
	UsualMailClaim = 30 * time.Minute
	// longestMailDelay is how long a hold waits for its mail to be sent, so that a dead mail server cannot stop a sale.
	longestMailDelay = time.Hour
)

// Mail is what a sale knows of its mail.
type Mail struct {
	// HasContacts is set once the sale has an address, and spares all other sales the question.
	HasContacts bool  `json:"contacts"`
	Sweep       Sweep `json:"sweep,omitzero"`
}

func (t *Terms) mailClaim() order.Time {
	return order.Time(cmp.Or(t.MailClaimMs, UsualMailClaim.Milliseconds()))
}

// isToldByMail reports whether the sale has an address for an account.
func (c *change) isToldByMail(account string) bool {
	if !c.sale.Mail.HasContacts {
		return false
	}
	found, err := c.tx.Contacts(ContactFilter{Accounts: []string{account}})
	c.try(err)
	return len(found) > 0
}

// mail queues a mail about a hold. It has only the hold's id, so the outbox has no address to erase.
func (c *change) mail(kind string, hold *Hold) {
	if hold.IsMailed {
		c.try(c.tx.AddMessage(outbox.New(outbox.HoldMail, kind, c.sale.ID, c.now, []byte(hold.ID))))
	}
}

// StartClaim notes that the mail about a shopper's turn has been sent, or never will be. Their time to claim starts now.
func (l *Ledger) StartClaim(ctx context.Context, key Key) (*Reservation, error) {
	return l.onHold(ctx, key, func(c *change, hold *Hold) error {
		if hold.IsMailed && hold.needsClaim() {
			hold.LapsesAt = c.holdTime() + c.sale.Terms.mailClaim()
			hold.ExpiresAt = hold.LapsesAt
			c.move(hold, Held)
		}
		return nil
	})
}
