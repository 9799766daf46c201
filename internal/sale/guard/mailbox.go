package guard

import (
	"encoding/binary"
	"time"

	"github.com/brisk/brisk/internal/order"
)

// LinkKind says what the id in a mailed link is of.
type LinkKind byte

// The kinds of link.
const (
	// SignInLink has a sign-in's id, and works on one device.
	SignInLink LinkKind = 's'
	// ContactLink has a contact's id, and works on any number of devices.
	ContactLink LinkKind = 'c'
)

// Link is what the code in a mailed link says.
type Link struct {
	Kind LinkKind
	ID   string
	// Expires is 0 for a link that works for as long as the sale is kept.
	Expires order.Time
}

const linkFixedBytes = 8 + 1

// SealLink returns a link's code.
func (k *Keys) SealLink(sale string, link Link) string {
	payload := append(binary.BigEndian.AppendUint64(nil, uint64(link.Expires)), byte(link.Kind))
	return k.seal(forLink, sale, append(payload, link.ID...))
}

// OpenLink checks a code's signature, and not its time.
func (k *Keys) OpenLink(sale, code string) (Link, error) {
	payload := k.open(forLink, sale, code)
	if len(payload) <= linkFixedBytes {
		return Link{}, invalidToken("the code is not one of this sale's; check that the link is whole")
	}
	return Link{
		Expires: order.Time(binary.BigEndian.Uint64(payload)),
		Kind:    LinkKind(payload[8]),
		ID:      string(payload[linkFixedBytes:]),
	}, nil
}

// Age says what was known of an account's age when its shopper signed in.
type Age byte

// The kinds of Age.
const (
	// AgeUnasked is for a shopper whose age did not matter then.
	AgeUnasked Age = iota
	// AgeKnown comes with the time that the connected shop has given.
	AgeKnown
	// NoShopAccount is for an address that the connected shop does not know. It never becomes old enough.
	NoShopAccount
	// NoShop is for a server that has no shop to ask. Any age will do.
	NoShop
)

// MailboxOwner is a shopper who has come by a mailed link.
type MailboxOwner struct {
	Account      string
	InvitedUntil order.Time
	Age          Age
	CreatedAt    order.Time
}

const ownerFixedBytes = 2*8 + 1

// MailboxToken returns a token that stands in for a shopper token, for as long as the sale is kept.
func (k *Keys) MailboxToken(sale string, owner *MailboxOwner) string {
	payload := binary.BigEndian.AppendUint64(nil, uint64(owner.InvitedUntil))
	payload = append(binary.BigEndian.AppendUint64(payload, uint64(owner.CreatedAt)), byte(owner.Age))
	return k.seal(forMailbox, sale, append(payload, owner.Account...))
}

func (k *Keys) openMailboxToken(sale, token string, now time.Time) (Account, error) {
	payload := k.open(forMailbox, sale, token)
	if len(payload) <= ownerFixedBytes {
		return Account{}, invalidToken("the token is not one of this sale's; sign in by e-mail again")
	}
	account := Account{
		ID:        string(payload[ownerFixedBytes:]),
		IsInvited: order.TimeOf(now) < order.Time(binary.BigEndian.Uint64(payload)),
		IsMailed:  true,
	}
	switch Age(payload[ownerFixedBytes-1]) {
	case AgeKnown:
		account.CreatedAt = order.Time(binary.BigEndian.Uint64(payload[8:])).UTC()
	case NoShopAccount:
		account.CreatedAt = now
	case NoShop:
		account.CreatedAt = time.Unix(0, 0)
	case AgeUnasked:
	}
	return account, nil
}
