package config

import "time"

// Drand says which chain gives the public randomness, and where its rounds are fetched.
type Drand struct {
	// Chain is for new sales. A sale keeps the one that it has named.
	Chain  DrandChain
	Relays []string
	// Delay is the least time from the closing of a list to its round.
	Delay time.Duration
}

// DrandChain has the fields of beacon.Chain.
type DrandChain struct {
	Hash, PublicKey       string
	GenesisSec, PeriodSec int64
}
