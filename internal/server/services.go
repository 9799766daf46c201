package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/platform/hooks"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/server/refresh"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/kafka"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/valkey"
	"github.com/brisk/brisk/internal/trending"
)

// services are those of one server, on their stores.
type services struct {
	ranking *ranking.Service
	// member is the same service in a cluster that ranks, and is otherwise nil.
	member    *ranking.Member
	refresher *refresh.Refresher
	hooks     *hooks.Receiver
	connector *connector.Connector
	trending  *trending.Service
	sales     *sale.Service
	webhooks  *outbox.Sender
	actions   *action.Log
	// topic reads the shop's own. It is nil where this server does not.
	topic *kafka.Source
	// bufferedIntake is nil unless entries go through Valkey.
	bufferedIntake *valkey.Intake
}

func startServices(
	ctx context.Context, node *membership.Node, wall *clock.Clock, post mail.Transport,
) (_ *services, err error) {
	settings := node.Settings
	logger := node.Logger
	s := &services{}
	messages := node.Dir.Outbox
	trends := node.Dir.Trending
	if node.Postgres != nil {
		messages = node.Postgres
		trends = node.Postgres
	}
	s.actions, err = newActionLog(ctx, node, wall)
	if err != nil {
		return nil, err
	}
	s.webhooks = outbox.NewSender(messages, &settings.Webhooks, wall.Now, logger)
	s.webhooks.Clock = wall
	if err := s.startRanking(ctx, node, wall); err != nil {
		return nil, err
	}
	s.refresher = &refresh.Refresher{Settings: settings.Catalog, Service: s.ranking, Logger: logger}
	s.trending = trending.New(trends, settings.Trending, wall.Now, logger)
	s.trending.Clock = wall
	s.hooks = hooks.New(s.ranking, messages, &settings.Hooks, wall.Now, logger)
	s.connector = connector.New(connector.Options{
		Service: s.ranking, Hooks: s.hooks, Settings: settings, Now: wall.Now, Logger: logger,
		Caller: platform.Caller{Pause: time.Second},
	})
	if settings.Cluster.Kafka.Topic != "" && settings.Cluster.Has(config.RoleCounter) {
		taker := &messageTaker{settings: &settings.Cluster.Kafka, ingest: s.ranking.Ingest, hooks: s.hooks}
		s.topic = &kafka.Source{Client: node.Kafka, Logger: logger, Take: taker.take}
	}
	s.sales, err = sale.Start(ctx, sale.Options{
		Stores:        s.saleStores(node),
		Settings:      &settings.Sales,
		Now:           wall.Now,
		Clock:         wall,
		Outbox:        messages,
		MailTransport: post,
		Shop:          s.connector,
		Logger:        logger,
	})
	if err != nil {
		s.closeRanking(logger, settings.ShutdownTimeout)
		return nil, err
	}
	return s, nil
}

func (s *services) saleStores(node *membership.Node) live.Stores {
	stores := node.Dir.Sales
	if node.Valkey != nil {
		stores.Limiter = valkey.Limiter{Client: node.Valkey, Spare: stores.Limiter}
	}
	if node.Postgres == nil {
		return stores
	}
	journal := memory.NewSharedIntake(node.Postgres)
	stores.LeftBehind = &node.Dir.Sales
	stores.Intake = journal
	stores.Ledger = node.Postgres
	stores.Peers = node.Postgres
	if node.Valkey != nil {
		s.bufferedIntake = valkey.NewIntake(node.Valkey, journal)
		stores.Intake = s.bufferedIntake
	}
	return stores
}

func (s *services) startRanking(ctx context.Context, node *membership.Node, wall *clock.Clock) (err error) {
	options := ranking.Options{
		Stores:     node.Dir.Stores,
		Settings:   &node.Settings.Ranking,
		EventClock: node.Settings.Clock == "events",
		Now:        wall.Now,
		Clock:      wall,
		Logger:     node.Logger,
		Announce:   func(notice serving.Notice) { s.webhooks.Announce(notice.Type, notice) },
	}
	options.BuyerKey, err = node.Dir.Keys.Load(ctx, datadir.BuyerKey)
	if err != nil {
		return err
	}
	switch cluster := &node.Settings.Cluster; {
	case cluster.SharesRanking():
		s.member, err = startMember(ctx, node, options)
		if err == nil {
			s.ranking = s.member.Service
		}
	case cluster.IsShared():
		s.ranking = ranking.StartOff(ctx, options)
	default:
		s.ranking, err = startSingle(ctx, node, options)
	}
	return err
}

func startMember(ctx context.Context, node *membership.Node, options ranking.Options) (_ *ranking.Member, err error) {
	cluster := &ranking.Cluster{
		Placement: count.Placement{Shards: 1, Spread: 1},
		Logs:      node.Postgres.Log(),
		Records:   node.Postgres.Records(""),
		Transport: shard.Transport{Calls: node.Postgres},
	}
	if node.Kafka != nil {
		topic := &node.Settings.Cluster.Kafka
		cluster.Placement = count.Placement{Shards: topic.Partitions, Spread: topic.Spread}
		cluster.Logs = node.Kafka
	}
	cluster.Shared, err = node.Storage.Area("", storage.SharedFolders)
	if err != nil {
		return nil, err
	}
	cluster.Scores, err = node.Storage.Area("", storage.ScoresFolders)
	if err != nil {
		return nil, err
	}
	return ranking.StartMember(ctx, options, cluster)
}

func startSingle(ctx context.Context, node *membership.Node, options ranking.Options) (_ *ranking.Service, err error) {
	if node.Postgres == nil {
		options.SaveBuyerKey = func(ctx context.Context, key string) error {
			return node.Dir.Keys.Adopt(ctx, datadir.BuyerKey, key)
		}
	}
	if node.Storage != nil {
		options.Stores.Blobs, err = node.Storage.Area("", storage.OwnFolders)
		if err != nil {
			return nil, err
		}
		options.Stores.Tables, err = node.Storage.Area("", storage.TableFolders)
		if err != nil {
			return nil, err
		}
	}
	if err := node.CheckOwnStorage(ctx); err != nil {
		return nil, err
	}
	return ranking.Start(ctx, options)
}

// closeAll gives the last checkpoint until the timeout.
func (s *services) closeAll(logger *slog.Logger, timeout time.Duration) {
	if s.bufferedIntake != nil {
		if err := s.bufferedIntake.Flush(context.Background()); err != nil {
			logger.Warn("some entries are only in Valkey, from where another server copies them", "error", err)
		}
	}
	if err := s.actions.Flush(); err != nil {
		logger.Error("some admin actions could not be stored, and are only in this log", "error", err)
	}
	s.sales.Close()
	s.closeRanking(logger, timeout)
}

func (s *services) closeRanking(logger *slog.Logger, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := s.ranking.Close(ctx); err != nil {
		logger.Warn("there is no last checkpoint, so the next start counts more of the log", "error", err)
	}
	logger.Info("stopped")
}
