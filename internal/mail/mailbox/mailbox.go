// Package mailbox reads e-mail addresses, and gives all the spellings of one mailbox one id.
package mailbox

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
)

// The limits are those of SMTP.
const maxLocalBytes, maxAddressBytes = 64, 254

// ErrInvalid does not quote the address, so that it may be logged.
var ErrInvalid = errors.New("is not an e-mail address such as name@example.com")

var domainNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))

// Mailbox is one address.
type Mailbox struct {
	// Address is where mail goes: the name as it was given, and the domain in ASCII.
	Address string
	// ID is the same for all spellings. It is an address too, in lower case, and without a +tag or Gmail's dots.
	ID string
}

// Parse takes a bare address. It refuses quoted names, routes and numeric hosts, which only add spellings.
func Parse(text string) (Mailbox, error) {
	if len(text) > 4*maxAddressBytes || !utf8.ValidString(text) {
		return Mailbox{}, ErrInvalid
	}
	name, domain, _ := strings.Cut(norm.NFC.String(strings.TrimFunc(text, isBlank)), "@")
	domain, err := domainNames.ToASCII(strings.TrimSuffix(domain, "."))
	address := name + "@" + domain
	if err != nil || !isName(name) || !isPublicDomain(domain) || len(address) > maxAddressBytes {
		return Mailbox{}, ErrInvalid
	}
	id := idOf(name, domain)
	if name, _, _ := strings.Cut(id, "@"); !isName(name) || len(id) > maxAddressBytes {
		return Mailbox{}, ErrInvalid
	}
	return Mailbox{Address: address, ID: id}, nil
}

// Fold returns the mailbox's id if an account's id is an address, and otherwise that id as it is.
func Fold(account string) string {
	if !strings.Contains(account, "@") {
		return account
	}
	parsed, err := Parse(account)
	if err != nil {
		return account
	}
	return parsed.ID
}

// isBlank includes the invisible marks that copying leaves around an address.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

func isName(name string) bool {
	isForbidden := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune(".#$&'*+-/=?^_`{|}~", r)
	}
	return len(name) <= maxLocalBytes && !strings.ContainsFunc(name, isForbidden) &&
		!slices.Contains(strings.Split(name, "."), "")
}

func isPublicDomain(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	return dot > 0 && strings.ContainsFunc(domain[dot:], unicode.IsLetter)
}

func idOf(name, domain string) string {
	if plus := strings.IndexByte(name, '+'); plus > 0 {
		name = strings.TrimSuffix(name[:plus], ".")
	}
	if domain == "gmail.com" || domain == "googlemail.com" {
		domain = "gmail.com"
		name = strings.ReplaceAll(name, ".", "")
	}
	return norm.NFC.String(strings.Map(toLower, name)) + "@" + domain
}

// toLower keeps a letter such as İ from turning into an ASCII one, whose mailbox is somebody else's.
func toLower(r rune) rune {
	if lower := unicode.ToLower(r); r <= unicode.MaxASCII || lower > unicode.MaxASCII {
		return lower
	}
	return r
}
