package config

import (
	"time"

	"github.com/brisk/brisk/internal/base/login"
)

// Kafka say which brokers and topics to use.
type Kafka struct {
	Brokers []string
	// Prefix begins the names of Brisk's own topics and groups. Replicas is 0 for three, or as many as there are brokers.
	Prefix                       string
	Partitions, Spread, Replicas int

	// Topic is the shop's. Start is where a first reading begins: earliest, latest, or a time in RFC 3339.
	Topic, Start string
	Map, Types   map[string]string
	// CopiesDeadLetters puts a bad message's content in its dead letter, with whatever it says of a buyer.
	CopiesDeadLetters bool

	TLS                  bool
	CA, Cert, Key        string
	SASL, User, Password string
	// OAuth serves the brokers, the registry or both. Extensions go to the brokers with each token.
	OAuth      login.OAuth
	Extensions map[string]string

	Registry Registry
}

// The values of Kafka.SASL that take no user and password.
const (
	OAuthBearer = "oauthbearer"
	MSKIAM      = "aws-msk-iam"
)

// Registry says which schema registry has the schemas of the shop's topic.
type Registry struct {
	URL                   string
	User, Password, Token string
	UsesOAuth             bool
	Headers               map[string]string
	CA, Cert, Key         string
	// SkippedSchemas has the ids and GUIDs whose messages get dead letters, and are not waited for.
	SkippedSchemas []string
}

// HasCredentials reports whether requests carry a password or a token.
func (r *Registry) HasCredentials() bool { return r.User+r.Token != "" || r.UsesOAuth }

// UsesTLS reports whether the brokers are reached with TLS.
func (s *Kafka) UsesTLS() bool { return s.TLS || s.CA+s.Cert != "" || s.SASL == MSKIAM }

// EventsTopic is Brisk's log.
func (s *Kafka) EventsTopic() string { return s.Prefix + "events" }

// DeadLetterTopic says which of the shop's messages could not be read.
func (s *Kafka) DeadLetterTopic() string { return s.Prefix + "dead-letters" }

// IntakeGroup is the consumer group that reads the shop's topic.
func (s *Kafka) IntakeGroup() string { return s.Prefix + "intake" }

// Postgres say which database and schema to use.
type Postgres struct{ URL, Schema string }

// Valkey say which server to use.
type Valkey struct {
	URL, Prefix string
	// RunsFor is how long a run's keys last. With 0 none are written.
	RunsFor time.Duration
}
