package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/store/blob"
	"github.com/brisk/brisk/internal/store/datadir"
	"github.com/brisk/brisk/internal/store/kafka"
	"github.com/brisk/brisk/internal/store/memory"
	"github.com/brisk/brisk/internal/store/postgres"
	"github.com/brisk/brisk/internal/store/valkey"
	"github.com/brisk/brisk/internal/trending"
)

// backEnds are the other servers that the settings name. Each is nil where they do not.
type backEnds struct {
	postgres *postgres.DB
	valkey   *valkey.Client
	kafka    *kafka.Client
	storage  *blob.Storage
}

// openBackEnds sends no request.
func openBackEnds(ctx context.Context, c *config.Cluster, data string, logger *slog.Logger) (b backEnds, err error) {
	if c.Postgres.URL != "" {
		b.postgres, err = postgres.Open(c.Postgres, nil)
	}
	if err == nil && c.Valkey.URL != "" {
		b.valkey, err = valkey.Open(c.Valkey, time.Now, logger)
	}
	if err == nil && len(c.Kafka.Brokers) > 0 {
		b.kafka, err = kafka.Open(&c.Kafka)
	}
	if err == nil && c.Blob != "" {
		if b.storage, err = blob.OpenStorage(ctx, c.Blob, filepath.Join(data, datadir.CopiesFolder)); err != nil {
			err = fmt.Errorf("--blob: %w", err)
		}
	}
	return b, err
}

func (b *backEnds) closeBackEnds() error {
	if b.valkey != nil {
		b.valkey.Close()
	}
	if b.kafka != nil {
		b.kafka.Close()
	}
	if b.postgres != nil {
		return b.postgres.Close()
	}
	return nil
}

func (s *server) saleStores() (sale.Stores, outbox.Store) {
	stores, messages := s.dir.Sales, s.dir.Outbox
	if s.valkey != nil {
		stores.Limiter = valkey.Limiter{Client: s.valkey, Spare: stores.Limiter}
	}
	if s.postgres == nil {
		return stores, messages
	}
	stores.LeftBehind = &s.dir.Sales
	journal := memory.NewSharedIntake(s.postgres)
	if stores.Intake, stores.Ledger, stores.Peers = journal, s.postgres, s.postgres; s.valkey != nil {
		s.rush = valkey.NewIntake(s.valkey, journal)
		stores.Intake = s.rush
	}
	return stores, s.postgres
}

func (s *server) trendingStore() trending.Store {
	if s.postgres != nil {
		return s.postgres
	}
	return s.dir.Trending
}

func (s *server) startRanking(ctx context.Context) (_ *ranking.Service, err error) {
	c := &s.settings.Cluster
	options := ranking.Options{
		Stores: s.dir.Stores, Settings: &s.settings.Ranking, EventClock: s.settings.Clock == "events", Now: s.clock.Now, Clock: s.clock, Logger: s.logger,
		Announce: func(notice ranking.Notice) { s.webhooks.Announce(notice.Type, notice) },
	}
	if options.BuyerKey, err = s.dir.Keys.Load(ctx, datadir.BuyerKey); err != nil {
		return nil, err
	}
	if s.postgres == nil {
		options.SaveBuyerKey = func(ctx context.Context, key string) error {
			return s.dir.Keys.Adopt(ctx, datadir.BuyerKey, key)
		}
	}
	switch {
	case c.SharesRanking():
		cluster := &ranking.Cluster{Placement: count.Placement{Shards: 1, Spread: 1}, Logs: s.postgres.Log(), Records: s.postgres.Records(""), Calls: s.postgres}
		if s.kafka != nil {
			cluster.Placement, cluster.Logs = count.Placement{Shards: c.Kafka.Partitions, Spread: c.Kafka.Spread}, s.kafka
		}
		var failures [2]error
		cluster.Blobs, failures[0] = s.storage.Area("", ranking.SharedFolders)
		cluster.Handovers, failures[1] = s.storage.Area("", ranking.HandoverFolders)
		if err := errors.Join(failures[:]...); err != nil {
			return nil, err
		}
		return ranking.StartMember(ctx, options, cluster)
	case c.IsShared():
		return ranking.StartOff(ctx, options), nil
	case s.storage != nil:
		if options.Stores.Blobs, err = s.storage.Area("", ranking.OwnFolders); err == nil {
			options.Stores.Tables, err = s.storage.Area("", ranking.TableFolders)
		}
	}
	if err == nil {
		err = s.checkOwnStorage(ctx)
	}
	if err != nil {
		return nil, err
	}
	return ranking.Start(ctx, options)
}
