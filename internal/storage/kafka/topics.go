package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
)

// The names of a topic's settings.
const (
	maxMessageSetting = "max.message.bytes"
	minInSyncSetting  = "min.insync.replicas"
	uncleanSetting    = "unclean.leader.election.enable"
)

const (
	// WantedMessageBytes has room for the largest order, and is the most that some managed brokers allow.
	WantedMessageBytes = 8 << 20
	// leastMessageBytes has room for any event but an order with many items.
	leastMessageBytes = 16 << 10
)

// Topic is what the brokers say of one.
type Topic struct {
	ID         string
	Partitions int
	// Replicas and InSync are those of the partitions that have the fewest.
	Replicas, InSync int
	// Config is empty where the user may not ask.
	Config map[string]string
}

// Number returns a setting, or 0 if it is not known.
func (t *Topic) Number(setting string) int {
	number, _ := strconv.Atoi(t.Config[setting])
	return number
}

// MaxMessageBytes returns the size of the largest message that the topic takes, or 0 if that is not known.
func (t *Topic) MaxMessageBytes() int { return t.Number(maxMessageSetting) }

// MinInSync returns how many replicas must have a message before it is acknowledged, or 0 if that is not known.
func (t *Topic) MinInSync() int { return t.Number(minInSyncSetting) }

// AllowsUncleanElection reports whether a replica that lacks acknowledged messages may become the leader.
func (t *Topic) AllowsUncleanElection() bool { return t.Config[uncleanSetting] == "true" }

// Describe returns the number of brokers, and nil for a topic that is not there.
func (c *Client) Describe(ctx context.Context, name string) (brokers int, _ *Topic, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, brokers, err := c.metadata(ctx, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return brokers, nil, nil
	}
	if err != nil {
		return 0, nil, explain(err)
	}
	topic := &Topic{
		ID: fmt.Sprintf("%x", found.TopicID), Partitions: len(found.Partitions),
		Replicas: len(found.Partitions[0].Replicas), InSync: len(found.Partitions[0].ISR),
	}
	for _, partition := range found.Partitions {
		topic.Replicas = min(topic.Replicas, len(partition.Replicas))
		topic.InSync = min(topic.InSync, len(partition.ISR))
	}
	topic.Config, _ = c.configOf(ctx, name) // callers do without it
	return brokers, topic, nil
}

func (c *Client) configOf(ctx context.Context, topic string) (map[string]string, error) {
	resources, err := c.admin.DescribeTopicConfigs(ctx, topic)
	values := map[string]string{}
	for _, resource := range resources {
		for _, config := range resource.Configs {
			values[config.Key] = config.MaybeValue()
		}
	}
	return values, err
}

// minInSync is a majority of the replicas, but leaves room for one to fail.
// So with two, both have each message while both are up, and one carries on alone when the other stops.
func minInSync(replicas int) int { return max(min(replicas/2+1, replicas-1), 1) }

// createWithinPolicy calls create with the config, and then without the settings that managed brokers may forbid.
func createWithinPolicy(config map[string]*string, create func(map[string]*string) error) (err error) {
	for _, forbidden := range [][]string{
		{}, {maxMessageSetting}, {uncleanSetting}, {maxMessageSetting, uncleanSetting},
	} {
		allowed := maps.Clone(config)
		for _, setting := range forbidden {
			delete(allowed, setting)
		}
		err = create(allowed)
		if !errors.Is(err, kerr.PolicyViolation) && !errors.Is(err, kerr.InvalidConfig) {
			break
		}
	}
	return err
}

// ensure makes a topic that is not there.
func (c *Client) ensure(ctx context.Context, name string, partitions int, retentionMs string) (*Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	brokers, topic, err := c.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	if topic != nil {
		c.forbidUncleanElection(ctx, name, topic)
		return topic, nil
	}
	replicas := cmp.Or(c.settings.Replicas, min(brokers, 3))
	config := map[string]*string{
		"retention.ms": &retentionMs, "retention.bytes": new("-1"), "cleanup.policy": new("delete"),
		maxMessageSetting: new(strconv.Itoa(WantedMessageBytes)),
		minInSyncSetting:  new(strconv.Itoa(minInSync(replicas))),
		uncleanSetting:    new("false"),
	}
	err = createWithinPolicy(config, func(config map[string]*string) error {
		response, err := c.admin.CreateTopic(ctx, int32(partitions), int16(replicas), config, name)
		if err != nil && response.ErrMessage != "" {
			return fmt.Errorf("%w (%s)", err, response.ErrMessage)
		}
		return err
	})
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("the topic %s cannot be made: %w", name, explain(err))
	}
	for topic == nil && wait.Sleep(ctx, 100*time.Millisecond) {
		_, topic, _ = c.Describe(ctx, name) // the brokers take a moment to hear of it
	}
	if topic == nil {
		return nil, explain(ctx.Err())
	}
	return topic, nil
}

// forbidUncleanElection mends a topic that was made without the setting. Where the user may not, brisk doctor says so.
func (c *Client) forbidUncleanElection(ctx context.Context, name string, topic *Topic) {
	if topic.AllowsUncleanElection() {
		change := kadm.AlterConfig{Op: kadm.SetConfig, Name: uncleanSetting, Value: new("false")}
		_, _ = c.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{change}, name)
	}
}

// EnsureEvents makes Brisk's topic. Kafka keeps all of it, and each shard deletes what it has archived.
func (c *Client) EnsureEvents(ctx context.Context) (*Topic, error) {
	topic, err := c.ensure(ctx, c.settings.EventsTopic(), c.settings.Partitions, "-1")
	if err != nil {
		return nil, err
	}
	return topic, CheckEvents(c.settings, topic)
}

// CheckEvents refuses a topic that somebody else has made too small to be Brisk's.
func CheckEvents(s *config.Kafka, topic *Topic) error {
	if topic.Partitions < s.Partitions {
		return fmt.Errorf("the topic %s has %d partitions; set kafka.partitions to that",
			s.EventsTopic(), topic.Partitions)
	}
	if most := topic.MaxMessageBytes(); most > 0 && most < leastMessageBytes {
		return fmt.Errorf("the topic %s takes messages of only %d bytes; set its %s to at least %d",
			s.EventsTopic(), most, maxMessageSetting, leastMessageBytes)
	}
	return nil
}
