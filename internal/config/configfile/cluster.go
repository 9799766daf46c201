package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/storage/blob"
	"github.com/brisk/brisk/internal/storage/postgres"
	"github.com/brisk/brisk/internal/storage/valkey"
)

var clusterSettings = []setting{
	{
		"roles", "all", "", "This server's jobs in a cluster: all, or some of api, counter, ranker and allocator.",
		setRoles,
	},
	{
		"blob", "", "s3://bucket/brisk?region=eu-west-1",
		"Where to keep checkpoints, runs, catalogs and the archive. file:///folder serves on one machine.",
		checked(func(text string) error {
			_, err := blob.Location(text)
			return err
		}, func(c *config.Cluster) *string { return &c.Blob }),
	},
	{
		"postgres.url", "", "postgres://brisk@db.internal/shop", "Keeps the ledger, and what servers must agree on.",
		checked(postgres.CheckURL, func(c *config.Cluster) *string { return &c.Postgres.URL }),
	},
	{
		"postgres.schema", "brisk", "", "The schema for Brisk's tables, which it makes.",
		checked(matching(`^[a-z_][a-z0-9_]{0,62}$`, "small letters, digits and underscores"),
			func(c *config.Cluster) *string { return &c.Postgres.Schema }),
	},
	{
		"valkey.url", "", "valkey://cache.internal:6379", "Valkey or Redis, for a sale's rush and its limits.",
		checked(valkey.CheckURL, func(c *config.Cluster) *string { return &c.Valkey.URL }),
	},
	{
		"valkey.prefix", "", `"brisk:"`, "Begins each of Brisk's keys.",
		checked(matching(`^[^{}\s]{1,100}$`, "text without braces or spaces"), func(c *config.Cluster) *string {
			return &c.Valkey.Prefix
		}),
	},
	{
		"valkey.runs_for", "0s", "", "Write each run there too, with keys that last this long. 0s writes none.",
		into(mirrorLife, func(s *loader) *time.Duration { return &s.Cluster.Valkey.RunsFor }),
	},

	{"kafka.brokers", "", "[kafka-1:9092, kafka-2:9092]", "For the shop's topic, and for a cluster's log.", setBrokers},
	{
		"kafka.topic", "", "orders", "The shop's own topic, to read events from.",
		checked(topicName, func(c *config.Cluster) *string { return &c.Kafka.Topic }),
	},
	{
		"kafka.start", "earliest", "",
		"Where the first reading of it begins: earliest, latest, or a time such as 2027-01-15T00:00:00Z.",
		checked(checkStart, func(c *config.Cluster) *string { return &c.Kafka.Start }),
	},
	{"kafka.map", "", "{order_id: number, buyer_id: customer.id}", "Its fields whose names do not tell.", setTopicMap},
	{
		"kafka.types", "", "{OrderCreated: OrderPlaced, OrderShipped: ignore}", "What its own types of event mean.",
		setTopicTypes,
	},
	{"kafka.copy_dead_letters", "false", "", "Copy each bad message into its dead letter, buyers' details included.",
		into(board.ParseSwitch, func(s *loader) *bool { return &s.Cluster.Kafka.CopiesDeadLetters })},
	{
		"kafka.prefix", "brisk.", "", "Begins the names of Brisk's topics and consumer groups.",
		checked(topicName, func(c *config.Cluster) *string { return &c.Kafka.Prefix }),
	},
	{
		"kafka.partitions", "12", "", "The shards of a cluster's log, and so the most counters. It cannot change later.",
		into(upTo(256), func(s *loader) *int { return &s.Cluster.Kafka.Partitions }),
	},
	{
		"kafka.spread", "1", "", "How many of them each product is divided over, by buyer. It cannot change later.",
		into(positive, func(s *loader) *int { return &s.Cluster.Kafka.Spread }),
	},
	{
		"kafka.replicas", "", "3", "For the topics that Brisk makes. Without it, 3, or as many as there are brokers.",
		into(upTo(32), func(s *loader) *int { return &s.Cluster.Kafka.Replicas }),
	},
	{"kafka.tls", "false", "", "Connect with TLS.", into(board.ParseSwitch, func(s *loader) *bool {
		return &s.Cluster.Kafka.TLS
	})},
	{"kafka.ca", "", "kafka-ca.pem", "Trust these certificates, and connect with TLS.", path(func(s *loader) *string {
		return &s.Cluster.Kafka.CA
	})},
	{"kafka.cert", "", "kafka-cert.pem", "A certificate to show the brokers.", path(func(s *loader) *string {
		return &s.Cluster.Kafka.Cert
	})},
	{"kafka.key", "", "kafka-key.pem", "Its private key.", path(func(s *loader) *string { return &s.Cluster.Kafka.Key })},
	{
		"kafka.sasl", "", "scram-sha-512", "plain, scram-sha-256 or scram-sha-512.",
		into(oneOf("plain", "scram-sha-256", "scram-sha-512"), func(s *loader) *string { return &s.Cluster.Kafka.SASL }),
	},
	{"kafka.user", "", "brisk", "The user for that.", checked(nil, func(c *config.Cluster) *string {
		return &c.Kafka.User
	})},
	{"kafka.password", "", "a-secret", "Its password.", checked(nil, func(c *config.Cluster) *string {
		return &c.Kafka.Password
	})},
}

// checked takes nil for any text.
func checked(check func(string) error, field func(*config.Cluster) *string) setter {
	return into(func(text string) (string, error) {
		if check == nil {
			return text, nil
		}
		return text, check(text)
	}, func(s *loader) *string { return field(&s.Cluster) })
}

func matching(pattern, what string) func(string) error {
	syntax := regexp.MustCompile(pattern)
	return func(text string) error {
		if !syntax.MatchString(text) {
			return errors.New("takes " + what)
		}
		return nil
	}
}

var topicName = matching(`^[A-Za-z0-9._-]{1,230}$`, "letters, digits, dots, dashes and underscores")

func upTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := positive(text)
		if err == nil && number > most {
			return 0, fmt.Errorf("is past the limit of %d", most)
		}
		return number, err
	}
}

func mirrorLife(text string) (time.Duration, error) {
	life, err := spanOrOff(text)
	if err == nil && life > 0 && life < time.Minute {
		return 0, errors.New("must be 0s, or at least 1m")
	}
	return life, err
}

func checkStart(text string) error {
	if _, err := time.Parse(time.RFC3339, text); err != nil && text != "earliest" && text != "latest" {
		return errors.New("takes earliest, latest, or a time such as 2027-01-15T00:00:00Z")
	}
	return nil
}

func setRoles(s *loader, value *yaml.Node) error {
	roles, err := list(value)
	if slices.Equal(roles, []string{"all"}) {
		roles = config.Roles
	}
	if err == nil && (len(roles) == 0 ||
		slices.ContainsFunc(roles, func(role string) bool { return !slices.Contains(config.Roles, role) })) {
		err = errors.New("takes all, or some of " + strings.Join(config.Roles, ", "))
	}
	s.Cluster.Roles = slices.DeleteFunc(slices.Clone(config.Roles), func(role string) bool {
		return !slices.Contains(roles, role)
	})
	return err
}

func setBrokers(s *loader, value *yaml.Node) (err error) {
	s.Cluster.Kafka.Brokers, err = list(value)
	for _, broker := range s.Cluster.Kafka.Brokers {
		_, port, _ := net.SplitHostPort(broker)
		if _, bad := strconv.ParseUint(port, 10, 16); strings.ContainsAny(broker, "/@ ") ||
			bad != nil && strings.Contains(broker, ":") {
			return errors.New("takes each broker as host:port, with commas between")
		}
	}
	return err
}

func setTopicMap(s *loader, value *yaml.Node) error {
	s.Cluster.Kafka.Map = map[string]string{}
	return eachSetting(value, func(key, name *yaml.Node) error {
		field, err := orderfile.Fields.FieldNamed(key.Value)
		if err != nil || name.Kind != yaml.ScalarNode {
			return cmp.Or(err, fmt.Errorf("%s takes a field's name, or a path such as customer.id", key.Value))
		}
		s.Cluster.Kafka.Map[orderfile.Fields.Fields[field].Name] = name.Value
		return nil
	})
}

func setTopicTypes(s *loader, value *yaml.Node) error {
	s.Cluster.Kafka.Types = map[string]string{}
	return eachSetting(value, func(key, meaning *yaml.Node) error {
		if err := orderfile.CheckType(meaning.Value); err != nil {
			return fmt.Errorf("%s %w", key.Value, err)
		}
		s.Cluster.Kafka.Types[key.Value] = meaning.Value
		return nil
	})
}
