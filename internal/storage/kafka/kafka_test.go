package kafka

import (
	"errors"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
)

func open(t *testing.T, settings config.Kafka) *Client {
	client, err := Open(&settings)
	testenv.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestLog(t *testing.T) {
	settings := config.Kafka{Brokers: []string{testenv.SharedServers(t).Kafka}, Prefix: testenv.NewName(), Partitions: 3}
	_, err := open(t, settings).EnsureEvents(t.Context())
	testenv.Must(t, err)
	// A new partition takes a moment to get its leader.
	testenv.Eventually(t, "the partition is led", func() bool { _, err := open(t, settings).Of(2).State(t.Context()); return err == nil })
	storetest.Log(t, func() storage.Log { return open(t, settings).Of(2) })

	// What has been deleted shows as a batch that cannot be read.
	gap, err := open(t, settings).Of(2).Read(t.Context(), 5, 1)
	testenv.Must(t, err)
	testenv.Same(t, gap, []storage.Batch{{Position: 200}})
}

func TestTLSAndSASL(t *testing.T) {
	servers := testenv.SharedServers(t)
	for _, mechanism := range []string{"plain", "scram-sha-512"} {
		settings := config.Kafka{
			Brokers: []string{servers.SecureKafka}, CA: servers.KafkaCA, SASL: mechanism, User: "brisk", Password: "brisk-secret",
		}
		brokers, _, err := open(t, settings).Describe(t.Context(), "none")
		testenv.Must(t, err)
		testenv.Same(t, brokers, 1)
		wrong, untrusted := settings, settings
		wrong.Password, untrusted.CA, untrusted.TLS = "guess", "", true
		for _, refused := range []config.Kafka{wrong, untrusted} {
			_, _, err = open(t, refused).Describe(t.Context(), "none")
			testenv.Same(t, err != nil && !errors.Is(err, stored.ErrUnreachable), true)
		}
	}
}
