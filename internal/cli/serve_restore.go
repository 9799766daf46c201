package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/store/postgres"
)

// witnessRecord is the server's own, so that it outlasts a restore of the database.
const witnessRecord = "heartbeat"

// errStartAgain ends a server whose memory is of a store that has been replaced. The same process then starts anew.
var errStartAgain = errors.New("the server starts again")

// openDatabase checks and migrates the database, and pauses its sales if it has been restored.
// Only then can the rest of the server connect, so this has connections of its own.
func (s *server) openDatabase(ctx context.Context) (err error) {
	if s.postgres.Witness() != nil {
		return nil
	}
	db, err := postgres.Open(s.settings.Cluster.Postgres, nil)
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
	witness, err := s.loadWitness(ctx)
	if err != nil {
		return err
	}
	witness, err = db.HandleRestore(ctx, witness, func(restore *postgres.Restore) error {
		s.logger.Warn("the database has been restored, so sales that could have sold since are paused until they are reconciled",
			"cause", restore.Cause, "data_from", restore.LastBeat.Format(time.RFC3339))
		if advice := resendAdvice(&s.settings.Cluster, restore); advice != "" {
			s.logger.Error(advice)
		}
		return (&ledger.Ledger{Store: db}).MarkRestored(ctx)
	})
	if err != nil {
		return err
	}
	s.postgres.Trust(witness)
	return nil
}

// resendAdvice returns "" unless the log is in the database, and so has gone back in time with it.
func resendAdvice(cluster *config.Cluster, restore *postgres.Restore) string {
	if !cluster.SharesRanking() || len(cluster.Kafka.Brokers) > 0 {
		return ""
	}
	return "the log is in the restored database, so later events are lost unless they were archived; " +
		"send again the orders that were accepted after " + restore.LastBeat.Format(time.RFC3339)
}

func (s *server) loadWitness(ctx context.Context) (witness postgres.Witness, _ error) {
	data, err := s.dir.Stores.Records.Get(ctx, witnessRecord)
	if data == nil || err != nil {
		return witness, err
	}
	if err := json.Unmarshal(data, &witness); err != nil {
		return witness, fmt.Errorf("the record %s of the data folder is damaged; start with a new folder: %w", witnessRecord, err)
	}
	return witness, nil
}

func (s *server) saveWitness(witness *postgres.Witness) error {
	data, err := json.Marshal(witness)
	if err != nil {
		return err
	}
	return s.dir.Stores.Records.Put(context.Background(), witnessRecord, data)
}

// watchForRestore keeps the last heartbeat in the data folder, and starts the server again after a restore.
func (s *server) watchForRestore(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for wasSaved := true; ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		witness := s.postgres.Witness()
		if witness == nil {
			continue
		}
		err := s.saveWitness(witness)
		if err != nil && wasSaved {
			s.logger.Warn("the database's heartbeat cannot be kept in the data folder", "error", err)
		}
		wasSaved = err == nil
		if witness.IsFenced {
			s.fail(fmt.Errorf("%w: %w", errStartAgain, postgres.ErrRestored))
		}
	}
}

// watchTopic starts the server again once Brisk's topic has been replaced. It makes one that has been deleted.
func (s *server) watchTopic(ctx context.Context) {
	const every = 5 * time.Second
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Those who use the brokers report their failures.
		topic, err := s.kafka.EnsureEvents(ctx)
		if err == nil && topic.ID != s.logIdentity.Topic {
			s.fail(fmt.Errorf("%w: the topic %s has been replaced", errStartAgain, s.settings.Cluster.Kafka.EventsTopic()))
		}
	}
}
