package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// newestHeader has the time of a batch's newest event.
const newestHeader = "newest"

// routes says which broker leads each partition of Brisk's topic. It is nil after a failure.
type routes = atomic.Pointer[kmsg.MetadataResponseTopic]

// metadata asks the brokers, past the client's cache.
func (c *Client) metadata(ctx context.Context, name string) (_ *kmsg.MetadataResponseTopic, brokers int, _ error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) == 0 && response.Topics[0].ErrorCode == 0 {
		return nil, 0, kerr.LeaderNotAvailable
	}
	return &response.Topics[0], len(response.Brokers), kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func (c *Client) record(piece *storage.ShardBatch) *kgo.Record {
	return &kgo.Record{
		Topic: c.settings.EventsTopic(), Partition: int32(piece.Shard), Timestamp: piece.Stored.UTC(), Value: piece.Data,
		Headers: []kgo.RecordHeader{{Key: newestHeader, Value: strconv.AppendInt(nil, int64(piece.Newest), 10)}},
	}
}

// Send implements storage.ShardLogs.
func (c *Client) Send(ctx context.Context, pieces []storage.ShardBatch) error {
	records := make([]*kgo.Record, len(pieces))
	for i := range pieces {
		records[i] = c.record(&pieces[i])
	}
	return c.events.produce(ctx, records)
}

// Of implements storage.ShardLogs.
func (c *Client) Of(shard int) storage.Log { return partition{c, int32(shard)} }

// partition is a storage.Log, whose positions are offsets plus 1.
// It keeps no place of its own, since counting and archiving read at different ones.
type partition struct {
	*Client
	index int32
}

func (p partition) Append(ctx context.Context, batch storage.Batch) (int64, error) {
	record := p.record(&storage.ShardBatch{Shard: int(p.index), Batch: batch})
	if err := p.events.produce(ctx, []*kgo.Record{record}); err != nil {
		return 0, err
	}
	return record.Offset + 1, nil
}

func (p partition) fetch(ctx context.Context, offset int64, maxBytes int) ([]*kgo.Record, error) {
	topic := p.routes.Load()
	if topic == nil {
		var err error
		topic, err = p.eventsMetadata(ctx)
		if err != nil {
			return nil, err
		}
		p.routes.Store(topic)
	}
	leader := int32(-1)
	for _, described := range topic.Partitions {
		if described.Partition == p.index {
			leader = described.Leader
		}
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = p.index
	wanted.FetchOffset = offset
	wanted.PartitionMaxBytes = int32(maxBytes)
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes, request.Topics = int32(maxBytes), []kmsg.FetchRequestTopic{{
		Topic:      *topic.Topic,
		TopicID:    topic.TopicID,
		Partitions: []kmsg.FetchRequestTopicPartition{wanted},
	}}
	response, err := request.RequestWith(ctx, p.client.Broker(int(leader)))
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = cmp.Or(kerr.ErrorForCode(response.ErrorCode), error(kerr.LeaderNotAvailable))
	}
	var fetched kgo.FetchPartition
	if err == nil {
		options := kgo.ProcessFetchPartitionOpts{Offset: offset, Topic: *topic.Topic, Partition: p.index}
		fetched, _ = kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	}
	if err = cmp.Or(err, fetched.Err); err != nil {
		p.routes.Store(nil)
	}
	return fetched.Records, err
}

func (p partition) Read(ctx context.Context, after int64, maxBytes int) (batches []storage.Batch, _ error) {
	// A request that is cancelled takes the connection with it, which other shards share.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	records, err := p.fetch(ctx, after, maxBytes)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		return p.gapAfter(ctx, after)
	}
	for _, record := range records {
		batch := storage.Batch{Position: record.Offset + 1, Stored: order.TimeOf(record.Timestamp), Data: record.Value}
		if len(record.Headers) > 0 && record.Headers[0].Key == newestHeader {
			newest, _ := strconv.ParseInt(string(record.Headers[0].Value), 10, 64) // another's message is no batch either
			batch.Newest = order.Time(newest)
		}
		batches = append(batches, batch)
	}
	return batches, explain(err)
}

// gapAfter returns a batch without data in the place of those that Kafka has deleted, so that their loss is reported.
func (p partition) gapAfter(ctx context.Context, after int64) ([]storage.Batch, error) {
	start, err := p.offset(ctx, earliest)
	if err != nil {
		return nil, explain(err)
	}
	if after < start {
		return []storage.Batch{{Position: start}}, nil
	}
	return nil, fmt.Errorf("partition %d of %s ends before offset %d, which has been counted, "+
		"so Kafka has lost messages; "+
		"restart this server", p.index, p.settings.EventsTopic(), after)
}

// These stand for a time in a request for an offset.
const earliest, latest = -2, -1

func (p partition) offset(ctx context.Context, which int64) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition = p.index
	wanted.Timestamp = which
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{
		Topic:      p.settings.EventsTopic(),
		Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted},
	}}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, kerr.LeaderNotAvailable
	}
	found := response.Topics[0].Partitions[0]
	return found.Offset, kerr.ErrorForCode(found.ErrorCode)
}

func (p partition) Trim(ctx context.Context, through int64) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if start, err := p.offset(ctx, earliest); err != nil || start >= through {
		return explain(err)
	}
	if _, err := p.eventsMetadata(ctx); err != nil {
		return explain(err)
	}
	var before kadm.Offsets
	before.AddOffset(p.settings.EventsTopic(), p.index, through, -1)
	outcomes, err := p.admin.DeleteRecords(ctx, before)
	return explain(cmp.Or(err, outcomes.Error()))
}

// State has a byte for each batch, and no Newest, since Kafka does not tell.
func (p partition) State(ctx context.Context) (state storage.LogState, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	start, err := p.offset(ctx, earliest)
	if err == nil {
		state.Last, err = p.offset(ctx, latest)
	}
	state.Bytes = state.Last - start
	if err != nil || state.Bytes == 0 {
		return state, explain(err)
	}
	first, err := p.Read(ctx, start, 1)
	if len(first) > 0 {
		state.OldestStored = first[0].Stored
	}
	return state, err
}
