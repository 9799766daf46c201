package kafka

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

func newClient(t *testing.T) *Client {
	name := testenv.NewName()
	brokers := []string{testenv.SharedServers(t).Kafka}
	return open(t, config.Kafka{Brokers: brokers, Prefix: name + ".", Topic: name, Partitions: 1})
}

// create makes a topic of one partition, and takes pairs of a setting and its value.
func create(t *testing.T, c *Client, name string, settings ...string) {
	config := map[string]*string{}
	for pair := range slices.Chunk(settings, 2) {
		config[pair[0]] = &pair[1]
	}
	_, err := c.admin.CreateTopic(t.Context(), 1, 1, config, name)
	testenv.Must(t, err)
	testenv.Eventually(t, "the topic is led", func() bool {
		_, _, err := c.bounds(t.Context(), name, 0)
		return err == nil
	})
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestOneReplicaMayAlwaysFail(t *testing.T) {
	for replicas, want := range map[int]int{1: 1, 2: 1, 3: 2, 4: 3, 5: 3} {
		testenv.Same(t, minInSync(replicas), want)
	}
}

func TestANewTopicForbidsUncleanElectionsAndTakesTheLargestOrder(t *testing.T) {
	c := newClient(t)
	_, err := c.EnsureEvents(t.Context())
	testenv.Must(t, err)
	// The brokers' default may be false too, so the setting must be the topic's own.
	testenv.Eventually(t, "the topic has its own setting", func() bool {
		resources, _ := c.admin.DescribeTopicConfigs(t.Context(), c.settings.EventsTopic())
		return len(resources) == 1 && slices.ContainsFunc(resources[0].Configs, func(config kadm.Config) bool {
			return config.Key == uncleanSetting && config.MaybeValue() == "false" &&
				config.Source.String() == "DYNAMIC_TOPIC_CONFIG"
		})
	})
	testenv.Must(t, c.Send(t.Context(), []storage.ShardBatch{{Batch: storage.Batch{Stored: 1, Data: noise(8_000_000)}}}))
}

func TestATopicIsMadeWithoutWhatAPolicyForbids(t *testing.T) {
	for name, c := range map[string]struct{ forbidden, want []string }{
		"nothing":   {nil, []string{maxMessageSetting, minInSyncSetting, uncleanSetting}},
		"the size":  {[]string{maxMessageSetting}, []string{minInSyncSetting, uncleanSetting}},
		"elections": {[]string{uncleanSetting}, []string{maxMessageSetting, minInSyncSetting}},
		"both":      {[]string{maxMessageSetting, uncleanSetting}, []string{minInSyncSetting}},
	} {
		t.Run(name, func(t *testing.T) {
			var made []string
			wanted := map[string]*string{
				maxMessageSetting: new("1"), minInSyncSetting: new("1"), uncleanSetting: new("false"),
			}
			testenv.Must(t, createWithinPolicy(wanted, func(config map[string]*string) error {
				if slices.ContainsFunc(c.forbidden, func(setting string) bool { return config[setting] != nil }) {
					return kerr.PolicyViolation
				}
				made = slices.Sorted(maps.Keys(config))
				return nil
			}))
			testenv.Same(t, made, c.want)
		})
	}
}

func TestSendingFollowsTheTopicsLimitAsItChanges(t *testing.T) {
	c := newClient(t)
	topic := c.settings.EventsTopic()
	create(t, c, topic)
	send := func(count, size int) error {
		piece := storage.ShardBatch{Batch: storage.Batch{Stored: 1, Data: noise(size)}}
		return c.Send(t.Context(), slices.Repeat([]storage.ShardBatch{piece}, count))
	}
	setLimit := func(limit string) {
		change := []kadm.AlterConfig{{Name: maxMessageSetting, Value: &limit}}
		_, err := c.admin.AlterTopicConfigs(t.Context(), change, topic)
		testenv.Must(t, err)
	}
	// Together these are far past Kafka's default limit.
	testenv.Must(t, send(20, 500_000))

	setLimit("200000")
	testenv.Eventually(t, "the lower limit holds", func() bool {
		return errors.As(send(1, 500_000), new(*storage.TooLargeError))
	})
	testenv.Must(t, send(20, 90_000))

	setLimit("4000000")
	testenv.Eventually(t, "the higher limit holds", func() bool { return send(1, 3_000_000) == nil })
}
