// Package kafka is a cluster's event log, who counts which of its shards, and the reading of a shop's own topic.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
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
	// maxMessageBytes has room for the largest order.
	maxMessageBytes = 16 << 20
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

	TLS                  bool
	CA, Cert, Key        string
	SASL, User, Password string
}

// EventsTopic is Brisk's log.
func (s *Settings) EventsTopic() string { return s.Prefix + "events" }

// DeadLetterTopic gets the shop's messages that cannot be read.
func (s *Settings) DeadLetterTopic() string { return s.Prefix + "dead-letters" }

// Client talks to the brokers.
type Client struct {
	settings *Settings
	options  []kgo.Opt
	client   *kgo.Client
	admin    *kadm.Client
	routes   routes
	// eventsID is nil until PinEvents.
	eventsID atomic.Pointer[string]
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
	c.client, err = c.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(maxMessageBytes), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.MaxBufferedBytes(256<<20))
	c.admin = kadm.NewClient(c.client)
	return c, err
}

func (c *Client) connect(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(more, c.options...)...)
}

// Close ends the connections.
func (c *Client) Close() { c.client.Close() }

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

// Topic is what the brokers say of one.
type Topic struct {
	ID                   string
	Partitions, Replicas int
	// Config is empty where the user may not ask.
	Config map[string]string
}

// Describe returns the number of brokers, and nil for a topic that is not there.
func (c *Client) Describe(ctx context.Context, name string) (brokers int, _ *Topic, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, brokers, err := c.metadata(ctx, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return brokers, nil, nil
	} else if err != nil {
		return 0, nil, explain(err)
	}
	topic := &Topic{ID: fmt.Sprintf("%x", found.TopicID), Partitions: len(found.Partitions), Replicas: len(found.Partitions[0].Replicas), Config: map[string]string{}}
	configs, _ := c.admin.DescribeTopicConfigs(ctx, name)
	for _, resource := range configs {
		for _, config := range resource.Configs {
			topic.Config[config.Key] = config.MaybeValue()
		}
	}
	return brokers, topic, nil
}

// ensure makes a topic that is not there.
func (c *Client) ensure(ctx context.Context, name string, partitions int, retentionMs string) (*Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	brokers, topic, err := c.Describe(ctx, name)
	if topic != nil || err != nil {
		return topic, err
	}
	replicas := cmp.Or(c.settings.Replicas, min(brokers, 3))
	_, err = c.admin.CreateTopic(ctx, int32(partitions), int16(replicas), map[string]*string{
		"retention.ms": &retentionMs, "retention.bytes": new("-1"), "cleanup.policy": new("delete"),
		"max.message.bytes": new(fmt.Sprint(maxMessageBytes)), "min.insync.replicas": new(fmt.Sprint(replicas/2 + 1)),
	}, name)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("the topic %s cannot be made: %w", name, explain(err))
	}
	for topic == nil && sleep(ctx, 100*time.Millisecond) {
		_, topic, _ = c.Describe(ctx, name) // the brokers take a moment to hear of it
	}
	if topic == nil {
		return nil, explain(ctx.Err())
	}
	return topic, nil
}

// EnsureEvents makes Brisk's topic. Kafka keeps all of it, and each shard deletes what it has archived.
func (c *Client) EnsureEvents(ctx context.Context) (*Topic, error) {
	topic, err := c.ensure(ctx, c.settings.EventsTopic(), c.settings.Partitions, "-1")
	if err != nil {
		return nil, err
	}
	return topic, c.settings.CheckEvents(topic)
}

// CheckEvents refuses a topic that somebody else has made too small to be Brisk's.
func (s *Settings) CheckEvents(topic *Topic) error {
	if topic.Partitions < s.Partitions {
		return fmt.Errorf("the topic %s has %d partitions; set kafka.partitions to that", s.EventsTopic(), topic.Partitions)
	} else if most, err := strconv.Atoi(topic.Config["max.message.bytes"]); err == nil && most < maxMessageBytes {
		return fmt.Errorf("the topic %s takes too small messages; set its max.message.bytes to %d", s.EventsTopic(), maxMessageBytes)
	}
	return nil
}

func sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.NewTimer(span).C:
	}
	return ctx.Err() == nil
}

// produce returns once all the records are durable, or after a while. The client would wait without end for one that may be.
func (c *Client) produce(ctx context.Context, records []*kgo.Record) error {
	// A record whose context ends fails those behind it, so one caller's leaving must not end it.
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*patience)
	outcome := make(chan error, 1)
	go func() {
		defer cancel()
		outcome <- c.client.ProduceSync(sending, records...).FirstErr()
	}()
	select {
	case err := <-outcome:
		return explain(err)
	case <-time.NewTimer(2 * patience).C:
		return explain(context.DeadlineExceeded)
	case <-ctx.Done():
		return ctx.Err()
	}
}
