package membership

import (
	"context"
	"errors"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// witnessRecord is the server's own, so that it outlasts a restore of the database.
const witnessRecord = "heartbeat"

// ErrStartAgain ends a server whose memory is of a store that has been replaced. The same process then starts anew.
var ErrStartAgain = errors.New("the server starts again")

// ResendAdvice returns "" unless the log is in the database, and so has gone back in time with it.
func ResendAdvice(cluster *config.Cluster, restore *postgres.Restore) string {
	if !cluster.SharesRanking() || len(cluster.Kafka.Brokers) > 0 {
		return ""
	}
	return "the log is in the restored database, so later events are lost unless they were archived; " +
		"send again the orders that were accepted after " + restore.LastBeat.Format(time.RFC3339)
}

// openDatabase checks and migrates the database, and pauses its sales if it has been restored.
// Only then can the rest of the server connect, so this has connections of its own.
func (n *Node) openDatabase(ctx context.Context) (err error) {
	if n.Postgres.Witness() != nil {
		return nil
	}
	db, err := postgres.Open(n.Settings.Cluster.Postgres, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.CheckConnection(ctx); err != nil {
		return err
	}
	if err := db.Migrate(ctx); err != nil {
		return err
	}
	witness, err := n.loadWitness(ctx)
	if err != nil {
		return err
	}
	witness, err = db.HandleRestore(ctx, witness, func(restore *postgres.Restore) error {
		n.Logger.Warn("the database has been restored, so sales that could have sold since are paused until they "+
			"are reconciled",
			"cause", restore.Cause, "data_from", restore.LastBeat.Format(time.RFC3339))
		if advice := ResendAdvice(&n.Settings.Cluster, restore); advice != "" {
			n.Logger.Error(advice)
		}
		return (&ledger.Ledger{Store: db}).MarkRestored(ctx)
	})
	if err != nil {
		return err
	}
	n.Postgres.Trust(witness)
	return nil
}

func (n *Node) loadWitness(ctx context.Context) (witness postgres.Witness, _ error) {
	data, err := n.Dir.Stores.Records.Get(ctx, witnessRecord)
	if data == nil || err != nil {
		return witness, err
	}
	if err := json.Unmarshal(data, &witness); err != nil {
		return witness, fmt.Errorf("the record %s of the data folder is damaged; start with a new folder: %w",
			witnessRecord, err)
	}
	return witness, nil
}

func (n *Node) saveWitness(witness *postgres.Witness) error {
	data, err := json.Marshal(witness)
	if err != nil {
		return err
	}
	return n.Dir.Stores.Records.Put(context.Background(), witnessRecord, data)
}

// WatchForRestore keeps the last heartbeat in the data folder, and starts the server again after a restore.
func (n *Node) WatchForRestore(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for wasSaved := true; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		witness := n.Postgres.Witness()
		if witness == nil {
			continue
		}
		err := n.saveWitness(witness)
		if err != nil && wasSaved {
			n.Logger.Warn("the database's heartbeat cannot be kept in the data folder", "error", err)
		}
		wasSaved = err == nil
		if witness.IsFenced {
			n.Fail(fmt.Errorf("%w: %w", ErrStartAgain, postgres.ErrRestored))
		}
	}
}
