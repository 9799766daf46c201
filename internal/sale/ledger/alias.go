package ledger

import (
	"crypto/rand"
	"regexp"

	"github.com/brisk/brisk/internal/sale/queue"
)

var aliasSyntax = regexp.MustCompile(`^erased_[A-Z2-7]{26}$`)

// NewAlias returns a random id to stand in the place of an account that is erased.
func NewAlias() string { return "erased_" + rand.Text()[:26] }

// isErased reports whether nobody is behind an entry any more.
func isErased(shopper *queue.Shopper) bool { return aliasSyntax.MatchString(shopper.Entry.Account) }
