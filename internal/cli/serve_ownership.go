package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/store/datadir"
	"github.com/brisk/brisk/internal/store/postgres"
)

func layoutOf(c *config.Cluster) string {
	if len(c.Kafka.Brokers) == 0 {
		return "PostgreSQL, without --kafka"
	}
	return fmt.Sprintf("the Kafka topic %s, with kafka.partitions %d and kafka.spread %d", c.Kafka.EventsTopic(), c.Kafka.Partitions, c.Kafka.Spread)
}

func checkLayout(agreed string, c *config.Cluster) error {
	if agreed != "" && agreed != layoutOf(c) {
		return fmt.Errorf("this deployment's events are in %s, which cannot change; set that, or begin a new one with another postgres.schema, kafka.prefix and --blob", agreed)
	}
	return nil
}

// checkRanking makes sure that the storage and the topic are the deployment's own.
func (s *server) checkRanking(ctx context.Context) error {
	c := &s.settings.Cluster
	if !c.SharesRanking() {
		return nil
	}
	if err := s.markStorage(ctx); err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	if s.kafka != nil {
		if err := s.checkTopic(ctx); err != nil {
			return fmt.Errorf("--kafka: %w", err)
		}
	}
	agreed, err := s.agree(ctx, agreedLog, layoutOf(c))
	return cmp.Or(err, checkLayout(agreed, c))
}

// checkTopic takes on a topic that has replaced the deployment's. Each shard then goes on from its archive.
func (s *server) checkTopic(ctx context.Context) error {
	topic, err := s.kafka.EnsureEvents(ctx)
	if err != nil {
		return err
	}
	first, err := s.agree(ctx, agreedTopic, topic.ID)
	if err != nil {
		return err
	}
	current, err := s.agree(ctx, agreedCurrentTopic, "")
	if err != nil {
		return err
	}
	if topic.ID != cmp.Or(current, first) {
		if err := checkSameBrokers(ctx, s.postgres, s.member.Load()); err != nil {
			return err
		}
		if err := s.postgres.Replace(ctx, agreedCurrentTopic, topic.ID); err != nil {
			return err
		}
		s.logger.Warn("the topic is not the one that the events were in, so counting goes on from the archive",
			"topic", s.settings.Cluster.Kafka.EventsTopic())
	}
	s.kafka.PinEvents(topic.ID)
	s.logIdentity = ranking.LogIdentity{Topic: topic.ID, FirstTopic: first}
	return nil
}

// checkSameBrokers keeps a server with mistaken brokers from acknowledging events that the others would never read.
func checkSameBrokers(ctx context.Context, db *postgres.DB, own *postgres.Member) error {
	members, err := db.Members(ctx)
	for _, other := range members {
		if other.ID != own.ID && other.Brokers != own.Brokers {
			return fmt.Errorf("these brokers lack the deployment's topic, and %s is running with other kafka.brokers; "+
				"name the same, or stop every server before you move to new ones", other.Name)
		}
	}
	return err
}

const ownerFolder = datadir.OwnerFolder

// markStorage refuses storage that is another deployment's, whose files would be swept, and storage that is new to one that has had some.
func (s *server) markStorage(ctx context.Context) error {
	marks, err := s.storage.Area("", []string{ownerFolder})
	if err != nil {
		return err
	}
	id, err := s.agree(ctx, agreedID, rand.Text())
	wasMarked, unread := s.agree(ctx, agreedStorage, "")
	found, unlisted := marks.List()
	if err = cmp.Or(err, unread, unlisted); err != nil {
		return err
	}
	if err = checkOwner(found, id, wasMarked != ""); err == nil && len(found) == 0 {
		err = marks.Put(ownerFolder+"/"+id, func(out io.Writer) error { _, err := fmt.Fprintln(out, id); return err })
	}
	if err == nil {
		_, err = s.agree(ctx, agreedStorage, "true")
	}
	return err
}

func checkOwner(marks map[string]int64, id string, wasMarked bool) error {
	switch _, isMarked := marks[ownerFolder+"/"+id]; {
	case !isMarked && len(marks) > 0:
		return errors.New("that place has another deployment's files; choose another folder or, after a restore, load their dump of PostgreSQL")
	case !isMarked && wasMarked:
		return errors.New("that place lacks this deployment's files; name the one that its other servers have. file:// serves only on one machine")
	}
	return nil
}

// checkOwnStorage keeps a single server from taking files for lost that are only somewhere else.
func (s *server) checkOwnStorage(ctx context.Context) error {
	wasMarked, err := s.agree(ctx, agreedStorage, "")
	if err != nil || s.storage == nil && wasMarked == "" {
		return err
	} else if s.storage == nil {
		return errors.New("its files are in object storage; start with the same --blob as before")
	}
	if wasMarked == "" {
		blobs, err := s.storage.Area("", ranking.Folders)
		if err != nil {
			return err
		}
		used, unread := ranking.FilesInUse(ctx, s.dir.Stores.Records)
		there, err := blobs.List()
		if err = cmp.Or(err, unread); err != nil {
			return fmt.Errorf("--blob: %w", err)
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(used)), func(name string) bool { return there[name] == 0 }) {
			return fmt.Errorf("--blob lacks its files; first copy the folders %v there", ranking.Folders)
		}
	}
	if err := s.markStorage(ctx); err != nil && (!isAway(err) || wasMarked == "") {
		return fmt.Errorf("--blob: %w", err)
	}
	return nil
}
