package testenv

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// Servers says where Kafka, PostgreSQL, Valkey and S3 are. S3 has %s for a folder.
type Servers struct{ Kafka, SecureKafka, KafkaCA, Postgres, Valkey, S3 string }

func (s *Servers) variables() map[string]*string {
	return map[string]*string{
		"BRISK_TEST_KAFKA": &s.Kafka, "BRISK_TEST_SECURE_KAFKA": &s.SecureKafka, "BRISK_TEST_KAFKA_CA": &s.KafkaCA,
		"BRISK_TEST_POSTGRES": &s.Postgres, "BRISK_TEST_VALKEY": &s.Valkey, "BRISK_TEST_S3": &s.S3,
	}
}

// Environment returns what SharedServers reads.
func (s Servers) Environment() (pairs []string) {
	for name, value := range s.variables() {
		pairs = append(pairs, name+"="+*value)
	}
	return pairs
}

// SharedServers returns those that all tests share. Each test keeps to a name of its own, and stops none.
func SharedServers(t testing.TB) (s Servers) {
	t.Helper()
	for name, value := range s.variables() {
		*value = os.Getenv(name)
		if *value == "" {
			lacks(t, "servers", "this test needs Kafka, PostgreSQL, Valkey and S3, which make test starts")
		}
	}
	return s
}

// NewName returns one for a schema, a prefix or a folder.
func NewName() string { return "t" + strings.ToLower(rand.Text()[:12]) }
