// Package kafka is a cluster's event log, who counts which of its shards, and the reading of a shop's own topic.
package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/brisk/brisk/internal/stored"
)

const (
	patience = 10 * time.Second
	// SessionTimeout is how long a group waits for a server that has vanished.
	SessionTimeout = 10 * time.Second
)

// Settings say which brokers and topics to use.
type Settings struct {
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
func (s *Settings) EventsTopic() string { return s.Prefix + "events" }

// DeadLetterTopic says which of the shop's messages could not be read.
func (s *Settings) DeadLetterTopic() string { return s.Prefix + "dead-letters" }

// IntakeGroup is the consumer group that reads the shop's topic.
func (s *Settings) IntakeGroup() string { return s.Prefix + "intake" }

// Client talks to the brokers.
type Client struct {
	settings *Settings
	options  []kgo.Opt
	client   *kgo.Client
	admin    *kadm.Client
	routes   routes
	// eventsID is nil until PinEvents.
	eventsID atomic.Pointer[string]

	events, deadLetters *producer
}

// Open sends no request.
func Open(settings *Settings) (_ *Client, err error) {
	c := &Client{settings: settings, options: []kgo.Opt{kgo.SeedBrokers(settings.Brokers...), kgo.ClientID("brisk"), kgo.MetadataMinAge(time.Second), kgo.DisableClientMetrics()}}
	if settings.TLS || settings.CA+settings.Cert != "" {
		config, err := settings.tlsConfig()
		if err != nil {
			return nil, err
		}
		c.options = append(c.options, kgo.DialTLSConfig(config))
	}
	if mechanism := settings.mechanism(); mechanism != nil {
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	c.events = &producer{client: c, topic: settings.EventsTopic()}
	c.deadLetters = &producer{client: c, topic: settings.DeadLetterTopic()}
	c.client, err = c.connect()
	c.admin = kadm.NewClient(c.client)
	return c, err
}

func (c *Client) connect(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(more, c.options...)...)
}

// Close ends the connections.
func (c *Client) Close() {
	c.events.close()
	c.deadLetters.close()
	c.client.Close()
}

func (s *Settings) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if s.CA != "" {
		text, err := os.ReadFile(s.CA)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, errors.Join(errors.New("kafka.ca must be a file of certificates, as PEM"), err)
		}
	}
	if s.Cert+s.Key != "" {
		pair, err := tls.LoadX509KeyPair(s.Cert, s.Key)
		if err != nil {
			return nil, fmt.Errorf("kafka.cert and kafka.key must be a certificate and its key, as PEM files: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (s *Settings) mechanism() sasl.Mechanism {
	switch s.SASL {
	case "plain":
		return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism()
	case "scram-sha-256":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha512Mechanism()
	}
	return nil
}

// explain takes every failure for a passing one, but for a broker's refusal and a certificate's.
func explain(err error) error {
	if answer, is := errors.AsType[*kerr.Error](err); is && !answer.Retriable || errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("the Kafka brokers refuse: %w", err)
	} else if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the Kafka brokers %w: %w", stored.ErrUnreachable, err)
}

func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.NewTimer(span).C:
	}
	return ctx.Err() == nil
}
