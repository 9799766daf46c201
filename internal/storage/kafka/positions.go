package kafka

import (
	"context"
	"maps"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// positions has the next offset to read in each partition that the group has given this server.
//
// Every message below a position has been stored, or reported as a dead letter or as expired. A position is committed
// as soon as it is known, even before the first message, so a partition that begins above it has lost unread messages.
type positions struct {
	mutex sync.Mutex
	next  map[int32]kgo.EpochOffset
	// uncommitted has the partitions whose positions the brokers may not know yet.
	uncommitted map[int32]bool
}

func newPositions() *positions {
	return &positions{next: map[int32]kgo.EpochOffset{}, uncommitted: map[int32]bool{}}
}

func (p *positions) set(partition int32, next kgo.EpochOffset) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.next[partition] = next
	p.uncommitted[partition] = true
}

func (p *positions) all() map[int32]kgo.EpochOffset {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return maps.Clone(p.next)
}

// forget is called with the partitions that the group takes away.
func (p *positions) forget(_ context.Context, _ *kgo.Client, taken map[string][]int32) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, partitions := range taken {
		for _, partition := range partitions {
			delete(p.next, partition)
			delete(p.uncommitted, partition)
		}
	}
}

// advance moves past all that a poll has returned.
func (p *positions) advance(fetches kgo.Fetches) {
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if len(fetched.Records) > 0 {
			last := fetched.Records[len(fetched.Records)-1]
			p.set(fetched.Partition, kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1})
		}
	})
}

// commit leaves a failure to its next call. If there is none, the messages come again.
func (p *positions) commit(ctx context.Context, client *kgo.Client, topic string) {
	offsets := map[int32]kgo.EpochOffset{}
	p.mutex.Lock()
	for partition := range p.uncommitted {
		offsets[partition] = p.next[partition]
	}
	p.mutex.Unlock()
	if len(offsets) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{topic: offsets}, p.markCommitted)
}

func (p *positions) markCommitted(
	_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error,
) {
	if err != nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 {
				delete(p.uncommitted, partition.Partition)
			}
		}
	}
}
