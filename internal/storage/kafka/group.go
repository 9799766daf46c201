package kafka

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func groupOptions(group, topic string) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(SessionTimeout), kgo.HeartbeatInterval(time.Second), kgo.RebalanceTimeout(3 * callTimeout),
	}
}

// leave does not wait long for brokers that are away.
func leave(client *kgo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	client.AllowRebalance()
	if client.LeaveGroupContext(ctx) == nil {
		client.Close()
	} else {
		go client.Close()
	}
}

// Share runs count for each shard that the counters' group gives this server, until the context ends.
// The group only spreads the work: count must fence itself, since two servers may believe that they have one shard.
func (c *Client) Share(ctx context.Context, logger *slog.Logger, count func(ctx context.Context, shard int)) error {
	topic := c.settings.EventsTopic()
	var mutex sync.Mutex
	var counting sync.WaitGroup
	stops := map[int32]context.CancelFunc{}
	start := func(_ context.Context, _ *kgo.Client, given map[string][]int32) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, shard := range given[topic] {
			if stops[shard] == nil && int(shard) < c.settings.Partitions && ctx.Err() == nil {
				ctx, stop := context.WithCancel(ctx)
				stops[shard] = stop
				counting.Go(func() { count(ctx, int(shard)) })
			}
		}
	}
	stop := func(_ context.Context, _ *kgo.Client, taken map[string][]int32) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, shard := range taken[topic] {
			if stops[shard] != nil {
				stops[shard]()
				delete(stops, shard)
			}
		}
	}
	client, err := c.connect(append(groupOptions(c.settings.Prefix+"counters", topic), kgo.OnPartitionsAssigned(start),
		kgo.OnPartitionsRevoked(stop), kgo.OnPartitionsLost(stop))...)
	if err != nil {
		return err
	}
	// Each shard reads for itself, from its checkpoint.
	client.PauseFetchTopics(topic)
	for ctx.Err() == nil {
		if err := client.PollFetches(ctx).Err(); err != nil && ctx.Err() == nil {
			logger.Warn("the counters' group has failed, and is joined again", "error", err)
		}
	}
	mutex.Lock()
	counting.Wait()
	mutex.Unlock()
	leave(client)
	return nil
}
