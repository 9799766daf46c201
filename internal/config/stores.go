package config

import (
	"time"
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
}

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
