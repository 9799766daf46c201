// Package kafka is a cluster's event log, who counts which of its shards, and the reading of a shop's own topic.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/base/login"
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
	if settings.UsesTLS() {
		config, err := login.TLS("kafka", settings.CA, settings.Cert, settings.Key)
		if err != nil {
			return nil, err
		}
		c.options = append(c.options, kgo.DialTLSConfig(config))
	}
	mechanism, err := mechanismOf(settings)
	if err != nil {
		return nil, err
	}
	if mechanism != nil {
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

// explain takes every failure for a passing one, but for the refusal of a broker, a certificate or a token.
func explain(err error) error {
	if errors.Is(err, login.ErrRefused) {
		return fmt.Errorf("%w; check kafka.oauth", err)
	}
	if answer, is := errors.AsType[*kerr.Error](err); is && !answer.Retriable ||
		errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("the Kafka brokers refuse: %w", err)
	}
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("the Kafka brokers %w: %w", stored.ErrUnreachable, err)
}
