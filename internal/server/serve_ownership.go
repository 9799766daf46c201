package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/postgres"
)

func layoutOf(c *config.Cluster) string {
	if len(c.Kafka.Brokers) == 0 {
		return "PostgreSQL, without --kafka"
	}
	return fmt.Sprintf("the Kafka topic %s, with kafka.partitions %d and kafka.spread %d", c.Kafka.EventsTopic(), c.Kafka.Partitions, c.Kafka.Spread)
}

// CheckLayout refuses settings that put the events elsewhere than the deployment has agreed on.
func CheckLayout(agreed string, c *config.Cluster) error {
	if agreed != "" && agreed != layoutOf(c) {
		return fmt.Errorf("this deployment's events are in %s, which cannot change; set that, or begin a new one with another postgres.schema, kafka.prefix and --blob", agreed)
	}
	return nil
}

// CheckSameBrokers keeps a server with mistaken brokers from acknowledging events that the others would never read.
func CheckSameBrokers(ctx context.Context, db *postgres.DB, own *postgres.Member) error {
	members, err := db.Members(ctx)
	for _, other := range members {
		if other.ID != own.ID && other.Brokers != own.Brokers {
			return fmt.Errorf("these brokers lack the deployment's topic, and %s is running with other kafka.brokers; "+
				"name the same, or stop every server before you move to new ones", other.Name)
		}
	}
	return err
}

// OwnerFolder has the file that marks object storage as one deployment's.
const OwnerFolder = datadir.OwnerFolder

// CheckOwner refuses object storage whose marks are not the deployment's.
func CheckOwner(marks map[string]int64, id string, wasMarked bool) error {
	switch _, isMarked := marks[OwnerFolder+"/"+id]; {
	case !isMarked && len(marks) > 0:
		return errors.New("that place has another deployment's files; choose another folder or, after a restore, load their dump of PostgreSQL")
	case !isMarked && wasMarked:
		return errors.New("that place lacks this deployment's files; name the one that its other servers have. file:// serves only on one machine")
	}
	return nil
}
