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

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
)

const (
	// callTimeout bounds one request to the brokers.
	callTimeout = 10 * time.Second
	// SessionTimeout is how long a group waits for a server that has vanished.
	SessionTimeout = 10 * time.Second
)

// Client talks to the brokers.
type Client struct {
	settings *config.Kafka
	options  []kgo.Opt
	client   *kgo.Client
	admin    *kadm.Client
	routes   routes
	// eventsID is nil until PinEvents.
	eventsID atomic.Pointer[string]

	events, deadLetters *producer
}

// Open sends no request.
func Open(settings *config.Kafka) (_ *Client, err error) {
	c := &Client{
		settings: settings,
		options: []kgo.Opt{
			kgo.SeedBrokers(settings.Brokers...), kgo.ClientID("brisk"), kgo.MetadataMinAge(time.Second),
			kgo.DisableClientMetrics(),
		},
	}
	if settings.TLS || settings.CA+settings.Cert != "" {
		config, err := tlsConfig(settings)
		if err != nil {
			return nil, err
		}
		c.options = append(c.options, kgo.DialTLSConfig(config))
	}
	if mechanism := mechanism(settings); mechanism != nil {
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

func tlsConfig(s *config.Kafka) (*tls.Config, error) {
	config := &tls.Config{}
	if s.CA != "" {
		text, err := os.ReadFile(s.CA)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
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

func mechanism(s *config.Kafka) sasl.Mechanism {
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
	if answer, is := errors.AsType[*kerr.Error](err); is && !answer.Retriable ||
		errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("the Kafka brokers refuse: %w", err)
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the Kafka brokers %w: %w", stored.ErrUnreachable, err)
}
