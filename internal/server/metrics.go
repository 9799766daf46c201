package server

import (
	"errors"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// faults returns what keeps the server from doing all its work.
func (s *server) faults() (faults []api.Outage) {
	if s.node.Postgres == nil {
		return nil
	}
	switch err := s.node.Postgres.Fault(); {
	case errors.Is(err, postgres.ErrReadOnly):
		faults = append(faults, api.PostgresReadOnly)
	case err != nil:
		faults = append(faults, api.PostgresUnreachable)
	}
	return faults
}

// measure adds the metrics of the certificates, and of the other servers that this one runs on.
func (s *server) measure(add func(name, help string, value float64)) {
	s.measureCertificates(add)
	oneIf := map[bool]float64{true: 1}
	if s.settings.Cluster.SharesRanking() {
		shards := 1
		if s.node.Kafka != nil {
			shards = s.settings.Cluster.Kafka.Partitions
		}
		add("cluster_shards", "The shards that the cluster has, each of which needs a counter.", float64(shards))
		add("boards_digest", "A number that is the same on servers with the same boards and regions.",
			s.node.BoardsDigest())
	}
	if s.node.Postgres != nil {
		status := s.ranking.Status()
		add("postgres_up", "0 while no PostgreSQL takes writes, so that sales are paused.",
			oneIf[s.node.Postgres.Fault() == nil])
		add("allocator", "1 on the server that makes holds and sends webhooks.", oneIf[s.sales.IsAllocator()])
		add("leader", "1 on the server that makes a cluster's runs.", oneIf[status.IsLeader])
		add("shards", "The shards that this server counts.", float64(status.Shards))
	}
	if s.node.Valkey != nil {
		add("valkey_up", "0 while Valkey is being done without.", oneIf[s.node.Valkey.IsUp()])
		add("valkey_losses_total", "Times that Valkey was found to have lost a sale's keys.",
			float64(s.node.Valkey.Losses.Load()))
	}
	if s.topic != nil {
		add("topic_messages_total", "Messages of the shop's topic that were read.", float64(s.topic.Read.Load()))
		add("topic_dead_letters_total", "Those of them that went to the dead-letter topic.", float64(s.topic.Dead.Load()))
		add("topic_lag_messages", "Those that were waiting, as of the last read.", float64(s.topic.Lag.Load()))
		add("topic_expired_messages_total", "Those that Kafka deleted before they were read.",
			float64(s.topic.Expired.Load()))
		add("topic_failing", "1 while the shop's topic cannot be read or stored.", oneIf[s.topic.IsFailing.Load()])
	}
}
