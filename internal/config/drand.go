package config

// Drand says which chain gives the public randomness, and where its rounds are fetched.
type Drand struct {
	Relays []string
}
