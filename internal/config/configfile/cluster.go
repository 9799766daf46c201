package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/platform"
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
		"kafka.sasl", "", "scram-sha-512", "plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam.",
		into(oneOf("plain", "scram-sha-256", "scram-sha-512", config.OAuthBearer, config.MSKIAM),
			func(s *loader) *string { return &s.Cluster.Kafka.SASL }),
	},
	{"kafka.user", "", "brisk", "The user for plain or scram.", checked(nil, func(c *config.Cluster) *string {
		return &c.Kafka.User
	})},
	{"kafka.password", "", "a-secret", "Its password.", checked(nil, func(c *config.Cluster) *string {
		return &c.Kafka.Password
	})},
	{
		"kafka.oauth.token_url", "", "https://login.example/token", "Where OAuth tokens come from.",
		checked(checkTokenURL, func(c *config.Cluster) *string { return &c.Kafka.OAuth.TokenURL }),
	},
	{
		"kafka.oauth.client_id", "", "brisk", "The client that asks for them.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.OAuth.ClientID }),
	},
	{
		"kafka.oauth.client_secret", "", "a-secret", "Its secret.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.OAuth.ClientSecret }),
	},
	{
		"kafka.oauth.scope", "", "kafka", "The scopes to ask for, with spaces between.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.OAuth.Scope }),
	},
	{
		"kafka.oauth.ca", "", "login-ca.pem", "Trust these certificates for the token endpoint.",
		path(func(s *loader) *string { return &s.Cluster.Kafka.OAuth.CA }),
	},
	{
		"kafka.oauth.extensions", "", "{logicalCluster: lkc-1, identityPoolId: pool-1}",
		"SASL extensions, which go to the brokers with the token.",
		pairs(func(k *config.Kafka) *map[string]string { return &k.Extensions }),
	},
	{
		"kafka.registry.url", "", "https://registry.internal", "The schema registry, for Avro and Protobuf.",
		checked(checkServiceURL, func(c *config.Cluster) *string { return &c.Kafka.Registry.URL }),
	},
	{
		"kafka.registry.user", "", "brisk", "The user or API key, for basic authentication.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.Registry.User }),
	},
	{
		"kafka.registry.password", "", "a-secret", "Its password.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.Registry.Password }),
	},
	{
		"kafka.registry.token", "", "a-token", "A bearer token, in place of those.",
		checked(nil, func(c *config.Cluster) *string { return &c.Kafka.Registry.Token }),
	},
	{
		"kafka.registry.oauth", "false", "", "Send the registry tokens from kafka.oauth.",
		into(board.ParseSwitch, func(s *loader) *bool { return &s.Cluster.Kafka.Registry.UsesOAuth }),
	},
	{
		"kafka.registry.headers", "", "{target-sr-cluster: lsrc-1}", "More headers for each request to the registry.",
		pairs(func(k *config.Kafka) *map[string]string { return &k.Registry.Headers }),
	},
	{
		"kafka.registry.ca", "", "registry-ca.pem", "Trust these certificates for the registry.",
		path(func(s *loader) *string { return &s.Cluster.Kafka.Registry.CA }),
	},
	{
		"kafka.registry.cert", "", "registry-cert.pem", "A certificate to show the registry.",
		path(func(s *loader) *string { return &s.Cluster.Kafka.Registry.Cert }),
	},
	{
		"kafka.registry.key", "", "registry-key.pem", "Its private key.",
		path(func(s *loader) *string { return &s.Cluster.Kafka.Registry.Key }),
	},
	{
		"kafka.registry.skip_schemas", "", "[41]",
		"Ids or GUIDs of schemas that cannot be had. Their messages get dead letters, and are not waited for.",
		setSkippedSchemas,
	},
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

// checkServiceURL never quotes its text, which may hold a password.
func checkServiceURL(text string) error {
	link, err := url.Parse(text)
	if err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" ||
		strings.ContainsAny(text, ",#") {
		return errors.New("takes one URL that begins with https:// or http://")
	}
	if link.User != nil {
		return errors.New("takes no user or password, which have settings of their own")
	}
	return nil
}

func checkTokenURL(text string) error {
	if link, err := url.Parse(text); err == nil && link.Scheme == "http" && !platform.IsLoopback(link) {
		return errors.New("would send the client's secret to another machine unencrypted; use https://")
	}
	return checkServiceURL(text)
}

// pairs reads the names and values of headers, or of SASL extensions.
func pairs(field func(*config.Kafka) *map[string]string) setter {
	checkName := matching(`^[A-Za-z][\w-]*$`, "names of letters, digits and dashes")
	checkValue := matching(`^[ -~]+$`, "a line of ASCII text for each name")
	return func(s *loader, value *yaml.Node) error {
		values := map[string]string{}
		*field(&s.Cluster.Kafka) = values
		return eachSetting(value, func(name, text *yaml.Node) error {
			values[name.Value] = text.Value
			return cmp.Or(checkName(name.Value), checkValue(text.Value))
		})
	}
}

func setSkippedSchemas(s *loader, value *yaml.Node) error {
	ids, err := list(value)
	check := matching(`^([1-9]\d{0,9}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`,
		"the ids or GUIDs of schemas, as the log writes them")
	for _, id := range ids {
		if err := check(id); err != nil {
			return err
		}
	}
	s.Cluster.Kafka.Registry.SkippedSchemas = ids
	return err
}
