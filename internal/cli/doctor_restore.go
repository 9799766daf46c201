package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/cluster/membership"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/postgres"
)

// checkRestore says what a start would do about stores that have been restored or replaced.
func (e *Examination) checkRestore(ctx context.Context) error {
	// The checks before have named a store that cannot be used, and a new deployment has nothing to compare.
	if e.schemaVersion == 0 || e.failures() > 0 {
		return nil
	}
	var identity archive.LogIdentity
	var pending *postgres.Restore
	var err error
	if e.schemaVersion >= postgres.HeartbeatVersion {
		pending, identity.Restored, err = e.Postgres.PendingRestore(ctx)
	} else {
		pending, err = e.Postgres.PendingRestoreOfVersion1(ctx)
	}
	if err != nil {
		return err
	}
	if pending != nil {
		identity.Restored++
		e.say(risky, "the database has its data of %s UTC, and %s; a start pauses the sales that could have sold since",
			pending.LastBeat.Format(time.DateTime), pending.Cause)
		advice := membership.ResendAdvice(&e.settings.Cluster, pending)
		e.warnIf(advice != "", "%s", advice)
	}
	if !e.cluster.SharesRanking() || e.agreed[membership.AgreedLog] == "" {
		return nil
	}
	logs := storage.ShardLogs(e.Postgres.Log())
	shards := 1
	if e.Kafka != nil {
		identity.Topic, err = e.checkTopicIdentity(ctx)
		if err != nil {
			return err
		}
		logs = e.Kafka
		shards = e.cluster.Kafka.Partitions
		identity.FirstTopic = e.agreed[membership.AgreedTopic]
	}
	var plans []*shard.Recovery
	for index := range shards {
		stores, err := e.ShardStores(index, e.Postgres.Records(membership.ShardName(index)))
		if err != nil {
			return err
		}
		if identity.Topic != noTopic {
			stores.Log = logs.Of(index)
		}
		plan, err := shard.PlanRecovery(ctx, stores, identity, time.Now().Add(-e.settings.Ranking.ArchiveKeep))
		if err != nil {
			return fmt.Errorf("shard %d: %w", index, err)
		}
		if plan != nil {
			plans = append(plans, plan)
		}
	}
	e.sayRecovery(plans)
	return e.checkCatalogFiles(ctx)
}

// noTopic stands for the id of a topic that a start would make.
const noTopic = "none"

// checkTopicIdentity returns the id of Brisk's topic, and fails where a start would.
func (e *Examination) checkTopicIdentity(ctx context.Context) (string, error) {
	_, topic, err := e.Kafka.Describe(ctx, e.cluster.Kafka.EventsTopic())
	if err != nil {
		return "", err
	}
	id := noTopic
	if topic != nil {
		id = topic.ID
	}
	if id == cmp.Or(e.agreed[membership.AgreedCurrentTopic], e.agreed[membership.AgreedTopic]) {
		return id, nil
	}
	return id, membership.CheckSameBrokers(ctx, e.Postgres, membership.MemberOf(e.settings))
}

func (e *Examination) sayRecovery(plans []*shard.Recovery) {
	var missing []string
	takenUp := 0
	isLogNew := false
	hasGap := false
	whole := order.MaxTime
	for _, plan := range plans {
		missing = append(missing, plan.Missing...)
		takenUp += plan.TakenUp
		isLogNew = isLogNew || plan.IsLogNew
		hasGap = hasGap || plan.HasGap
		if plan.IsLogNew || plan.HasGap {
			whole = min(whole, plan.ArchivedUntil)
		}
	}
	e.warnIf(takenUp > 0, "the archive has %s that the database does not know; a start takes their events up",
		report.Count(takenUp, "file"))
	e.warnIf(isLogNew, "%s is not the topic that the events were in; a start makes it if need be, "+
		"and goes on from the archive",
		e.cluster.Kafka.EventsTopic())
	resend := "send all orders again"
	if whole > 0 {
		resend = fmt.Sprintf("send again the orders that were accepted after %s", whole)
	}
	if hasGap {
		e.say(risky, "some events are in neither the archive nor the log; %s, and then run: brisk rebuild --force", resend)
	} else if isLogNew {
		e.say(risky, "events that were not yet archived are lost with the old topic; %s", resend)
	}
	if len(missing) > 0 {
		e.say(broken, "the archive lacks %s, such as %s; restore them, with the dump that was made for a restored bucket, "+
			"or send their orders again and run: brisk rebuild --force",
			report.Count(len(missing), "file"), missing[0])
	}
}

func (e *Examination) checkCatalogFiles(ctx context.Context) error {
	blobs, err := e.Storage.Area("", storage.SharedFolders)
	if err != nil {
		return err
	}
	isMissing, err := catalogs.IsMissing(ctx, e.Postgres.Records(""), blobs)
	if isMissing {
		e.say(broken, "the object storage lacks the database's catalog, so no run is made; "+
			"start, and send the catalog again")
	}
	return err
}
