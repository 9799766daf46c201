package ledger

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
)

// InvitationMail is the type of an invitation in outbox.BulkMail.
const InvitationMail = "invitation"

// Contact is an account's address in one sale. The operator has invited it, or its owner has signed in with it.
type Contact struct {
	// ID is random. It stands for the contact in the outbox and in links, which so have no address.
	ID               string
	Account, Address string
	// InvitedUntil is 0 unless an invitation was mailed.
	InvitedUntil order.Time
	// Told names the last news that was queued for it.
	Told string
}

// Sweep says how far the entries have been looked through for news to mail.
type Sweep struct {
	// Phase sums up what the news depends on. When that changes, the sweep starts again.
	Phase      string `json:"phase"`
	Entries    int    `json:"entries"`
	IsComplete bool   `json:"complete"`
}

// News is what an entry's shopper is to be told.
type News struct {
	Type, Entry string
	// Stage is from 1 to 9. Only news of a later stage than the entry's last is told, so that a unit which comes back
	// and sells again does not mail the whole line twice more.
	Stage int
}

func (n News) mark() string { return n.Entry + " " + strconv.Itoa(n.Stage) }

func (c *Contact) hasHad(news News) bool {
	return strings.HasPrefix(c.Told, news.Entry+" ") && c.Told >= news.mark()
}

// Contacts returns those that a filter picks.
func (l *Ledger) Contacts(ctx context.Context, id string, filter ContactFilter) (found []Contact, _ error) {
	err := l.Store.View(ctx, id, func(tx Tx) (err error) {
		found, err = tx.Contacts(filter)
		return err
	})
	return found, err
}

// admitAddress must come before an address is stored, since nothing would delete one from a sale that is erased.
func (c *change) admitAddress() error {
	if c.sale.IsErased {
		return refusal.New(refusal.SaleErased, "the sale is over, and its personal data has been deleted")
	}
	if !c.sale.Mail.HasContacts {
		c.sale.Mail.HasContacts = true
		c.noteUse()
		c.isDirty = true
	}
	return nil
}

// contactOf returns an account's contact, or a new one that has yet to be stored.
func (c *change) contactOf(account string) *Contact {
	found, err := c.tx.Contacts(ContactFilter{Accounts: []string{account}})
	c.try(err)
	if len(found) > 0 {
		return &found[0]
	}
	return &Contact{ID: rand.Text(), Account: account}
}

func (c *change) mailContact(kind string, contact *Contact) {
	c.try(c.tx.PutContact(contact))
	c.try(c.tx.AddMessage(outbox.New(outbox.BulkMail, kind, c.sale.ID, c.now, []byte(contact.ID))))
}

// Invite stores the accounts, addresses and times of some contacts, and queues their invitations. It passes over those
// whose mailed invitation is still valid, unless isAgain is set.
func (l *Ledger) Invite(ctx context.Context, id string, invited []Contact, isAgain bool) (queued int, _ error) {
	err := l.update(ctx, id, func(c *change) error {
		queued = 0
		if err := c.admitAddress(); err != nil {
			return err
		}
		for _, wanted := range invited {
			contact := c.contactOf(wanted.Account)
			if contact.InvitedUntil > c.now && !isAgain {
				continue
			}
			contact.Address = wanted.Address
			contact.InvitedUntil = wanted.InvitedUntil
			c.mailContact(InvitationMail, contact)
			queued++
		}
		c.noteUse()
		c.isDirty = true
		return nil
	})
	return queued, err
}

// untold returns the contacts who have yet to get their news, which is given by their accounts.
func untold(tx Tx, news map[string]News) ([]Contact, error) {
	found, err := tx.Contacts(ContactFilter{Accounts: slices.Collect(maps.Keys(news))})
	return slices.DeleteFunc(found, func(c Contact) bool { return c.hasHad(news[c.Account]) }), err
}

// HasUntold reports whether Tell would queue any mail.
func (l *Ledger) HasUntold(ctx context.Context, id string, news map[string]News) (hasAny bool, _ error) {
	err := l.Store.View(ctx, id, func(tx Tx) error {
		contacts, err := untold(tx, news)
		hasAny = len(contacts) > 0
		return err
	})
	return hasAny, err
}

// Tell queues the news of the accounts that have an address and have not had it, and notes how far the sweep has got.
func (l *Ledger) Tell(ctx context.Context, id string, news map[string]News, sweep Sweep) (queued int, _ error) {
	err := l.update(ctx, id, func(c *change) error {
		contacts, err := untold(c.tx, news)
		for _, contact := range contacts {
			contact.Told = news[contact.Account].mark()
			c.mailContact(news[contact.Account].Type, &contact)
		}
		queued = len(contacts)
		c.sale.Mail.Sweep = sweep
		c.isDirty = true
		return err
	})
	return queued, err
}

// Untell takes a contact's mark back to earlier news, since the later news has been dropped and may become true again.
func (l *Ledger) Untell(ctx context.Context, id, contactID string, earlier News) error {
	return l.update(ctx, id, func(c *change) error {
		found, err := c.tx.Contacts(ContactFilter{ID: contactID})
		if len(found) == 0 || !found[0].hasHad(earlier) {
			return err
		}
		found[0].Told = earlier.mark()
		c.sale.Mail.Sweep = Sweep{}
		c.isDirty = true
		return c.tx.PutContact(&found[0])
	})
}
