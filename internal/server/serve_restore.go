package server

import (
	"errors"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// witnessRecord is the server's own, so that it outlasts a restore of the database.
const witnessRecord = "heartbeat"

// errStartAgain ends a server whose memory is of a store that has been replaced. The same process then starts anew.
var errStartAgain = errors.New("the server starts again")

// ResendAdvice returns "" unless the log is in the database, and so has gone back in time with it.
func ResendAdvice(cluster *config.Cluster, restore *postgres.Restore) string {
	if !cluster.SharesRanking() || len(cluster.Kafka.Brokers) > 0 {
		return ""
	}
	return "the log is in the restored database, so later events are lost unless they were archived; " +
		"send again the orders that were accepted after " + restore.LastBeat.Format(time.RFC3339)
}
