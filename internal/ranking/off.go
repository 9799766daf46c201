package ranking

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

var errOff = refusal.New(refusal.RankingOff,
	"ranking is off, since these servers share no object storage; give them all --blob")

// StartOff returns a service that refuses everything, for a server that has nowhere to keep rankings.
func StartOff(ctx context.Context, options Options) *Service {
	var off offStores
	cluster := &Cluster{Records: off, Transport: shard.Transport{Calls: off}}
	s := newClusterService(ctx, options, cluster, serving.Options{Unavailable: errOff})
	s.Ingest.Log = off
	s.isOff = true
	return s
}

// IsOff reports whether the service is one that StartOff has returned.
func (s *Service) IsOff() bool { return s.isOff }

// offStores stands for the records, the calls and the log. Every request needs one of them before it needs a file.
type offStores struct{}

func (offStores) Get(context.Context, string) ([]byte, error)                          { return nil, errOff }
func (offStores) Put(context.Context, string, []byte) error                            { return errOff }
func (offStores) Each(context.Context, string, func(string, []byte) error) error       { return errOff }
func (offStores) Exclusive(context.Context, string, func(storage.Records) error) error { return errOff }

func (offStores) Call(context.Context, string, time.Duration, []byte) ([]byte, error) {
	return nil, errOff
}
func (offStores) Answer(context.Context, string, func(context.Context, []byte) []byte) {}

func (offStores) CheckRoom() error                            { return errOff }
func (offStores) Append(context.Context, storage.Batch) error { return errOff }
func (offStores) Newest() order.Time                          { return 0 }
