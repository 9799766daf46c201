package queue

import (
	"crypto/rand"
	"regexp"
)

var aliasSyntax = regexp.MustCompile(`^erased_[A-Z2-7]{26}$`)

// NewAlias returns a random id to stand in the place of an account that is erased.
func NewAlias() string { return "erased_" + rand.Text()[:26] }

// IsErased reports whether nobody is behind the entry any more.
func (s *Shopper) IsErased() bool { return aliasSyntax.MatchString(s.Entry.Account) }
