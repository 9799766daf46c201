package membership

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/storage/postgres"
)

func layoutOf(c *config.Cluster) string {
	if len(c.Kafka.Brokers) == 0 {
		return "PostgreSQL, without --kafka"
	}
	return fmt.Sprintf("the Kafka topic %s, with kafka.partitions %d and kafka.spread %d", c.Kafka.EventsTopic(),
		c.Kafka.Partitions, c.Kafka.Spread)
}

// CheckLayout refuses settings that put the events elsewhere than the deployment has agreed on.
func CheckLayout(agreed string, c *config.Cluster) error {
	if agreed != "" && agreed != layoutOf(c) {
		return fmt.Errorf("this deployment's events are in %s, which cannot change; "+
			"set that, or begin a new one with another postgres.schema, kafka.prefix and --blob", agreed)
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
		return errors.New("that place has another deployment's files; choose another folder or, after a restore, " +
			"load their dump of PostgreSQL")
	case !isMarked && wasMarked:
		return errors.New("that place lacks this deployment's files; name the one that its other servers have. " +
			"file:// serves only on one machine")
	}
	return nil
}

// checkRanking makes sure that the storage and the topic are the deployment's own.
func (n *Node) checkRanking(ctx context.Context) error {
	c := &n.Settings.Cluster
	if !c.SharesRanking() {
		return nil
	}
	if err := n.markStorage(ctx); err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	if n.Kafka != nil {
		if err := n.checkTopic(ctx); err != nil {
			return fmt.Errorf("--kafka: %w", err)
		}
	}
	agreed, err := n.Agree(ctx, AgreedLog, layoutOf(c))
	if err != nil {
		return err
	}
	return CheckLayout(agreed, c)
}

// checkTopic takes on a topic that has replaced the deployment's. Each shard then goes on from its archive.
func (n *Node) checkTopic(ctx context.Context) error {
	topic, err := n.Kafka.EnsureEvents(ctx)
	if err != nil {
		return err
	}
	first, err := n.Agree(ctx, AgreedTopic, topic.ID)
	if err != nil {
		return err
	}
	current, err := n.Agree(ctx, AgreedCurrentTopic, "")
	if err != nil {
		return err
	}
	if topic.ID != cmp.Or(current, first) {
		if err := CheckSameBrokers(ctx, n.Postgres, n.member.Load()); err != nil {
			return err
		}
		if err := n.Postgres.Replace(ctx, AgreedCurrentTopic, topic.ID); err != nil {
			return err
		}
		n.Logger.Warn("the topic is not the one that the events were in, so counting goes on from the archive",
			"topic", n.Settings.Cluster.Kafka.EventsTopic())
	}
	n.Kafka.PinEvents(topic.ID)
	n.topic = archive.LogIdentity{Topic: topic.ID, FirstTopic: first}
	return nil
}

// WatchTopic starts the server again once Brisk's topic has been replaced. It makes one that has been deleted.
func (n *Node) WatchTopic(ctx context.Context) {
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
		topic, err := n.Kafka.EnsureEvents(ctx)
		if err == nil && topic.ID != n.topic.Topic {
			n.Fail(fmt.Errorf("%w: the topic %s has been replaced", ErrStartAgain, n.Settings.Cluster.Kafka.EventsTopic()))
		}
	}
}

// markStorage refuses object storage that is another deployment's, whose files would be swept. It also refuses empty
// storage for a deployment that has had some.
func (n *Node) markStorage(ctx context.Context) error {
	marks, err := n.Storage.Area("", []string{OwnerFolder})
	if err != nil {
		return err
	}
	id, err := n.Agree(ctx, AgreedID, rand.Text())
	if err != nil {
		return err
	}
	wasMarked, err := n.Agree(ctx, AgreedStorage, "")
	if err != nil {
		return err
	}
	found, err := marks.List()
	if err != nil {
		return err
	}
	if err := CheckOwner(found, id, wasMarked != ""); err != nil {
		return err
	}
	if len(found) == 0 {
		if err := marks.Put(OwnerFolder+"/"+id, storage.WriteBytes([]byte(id+"\n"))); err != nil {
			return err
		}
	}
	_, err = n.Agree(ctx, AgreedStorage, "true")
	return err
}

// CheckOwnStorage keeps a single server from taking files for lost that are only somewhere else.
func (n *Node) CheckOwnStorage(ctx context.Context) error {
	mark, err := n.Agree(ctx, AgreedStorage, "")
	if err != nil {
		return err
	}
	wasMarked := mark != ""
	switch {
	case n.Storage == nil && wasMarked:
		return errors.New("its files are in object storage; start with the same --blob as before")
	case n.Storage == nil:
		return nil
	case !wasMarked:
		if err := n.checkFilesWereCopied(ctx); err != nil {
			return err
		}
	}
	err = n.markStorage(ctx)
	if err == nil || wasMarked && isUnreachable(err) {
		return nil
	}
	return fmt.Errorf("--blob: %w", err)
}

func (n *Node) checkFilesWereCopied(ctx context.Context) error {
	blobs, err := n.Storage.Area("", storage.Folders)
	if err != nil {
		return err
	}
	present, err := blobs.List()
	if err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	used, err := ranking.FilesInUse(ctx, n.Dir.Stores.Records)
	if err != nil {
		return fmt.Errorf("--blob: %w", err)
	}
	for name := range used {
		if present[name] == 0 {
			return fmt.Errorf("--blob lacks its files; first copy the folders %v there", storage.Folders)
		}
	}
	return nil
}

// ShardStores returns a shard's files in object storage, with some records.
func (b *BackEnds) ShardStores(index int, records storage.Records) (stores storage.Stores, err error) {
	stores.Records = records
	stores.Blobs, err = b.Storage.Area(ShardName(index), storage.ShardFolders)
	if err != nil {
		return stores, err
	}
	stores.Tables, err = b.Storage.Area("", storage.TableFoldersOf(index))
	return stores, err
}
