package config

import (
	"time"

	"github.com/brisk/brisk/internal/sale/beacon"
)

// Drand says which chain gives the public randomness, and where its rounds are fetched.
type Drand struct {
	// Chain is for new sales. A sale keeps the one that it has named.
	Chain  beacon.Chain
	Relays []string
	// Delay is the least time from the closing of a list to its round.
	Delay time.Duration
}
