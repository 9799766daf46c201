package ranking

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// ShardStores are all that one shard keeps. Log is nil for a topic that has yet to be made.
type ShardStores struct {
	Stores
	Identity LogIdentity
}

// Recovery is what it takes to bring a shard's records in line with its files and its log, which may each have been
// restored from another time, or replaced.
type Recovery struct {
	// TakenUp counts the archive's files that the records lacked. Missing names those that are needed and not there.
	TakenUp int
	Missing []string
	// IsLogNew is set where the topic has been replaced, and HasGap where the log is known to have lost batches.
	IsLogNew, HasGap bool
	// ArchivedUntil is when the archive's last batch was accepted, or 0.
	ArchivedUntil order.Time

	index *archiveIndex
	// isCheckpointVoid is set where the archive has been rewritten since, or the checkpoint's files are gone.
	isCheckpointVoid bool
}

// PlanRecovery changes nothing. It returns nil if the stores agree, or if a counter changes the archive meanwhile.
// keptSince is the time before which the archive's files may have expired.
func PlanRecovery(ctx context.Context, stores ShardStores, keptSince time.Time) (*Recovery, error) {
	record, err := stores.Records.Get(ctx, archiveRecord)
	if err != nil {
		return nil, err
	}
	var index archiveIndex
	if record != nil {
		if err := decodeRecord(archiveRecord, record, &index); err != nil {
			return nil, err
		}
	}
	var saved checkpoint
	// Loading the checkpoint reports its damage.
	if err := getRecord(ctx, stores.Records, checkpointRecord, &saved); err != nil && !IsLoss(err) {
		return nil, err
	}
	plan, err := stores.planRecovery(ctx, &index, &saved, order.TimeOf(keptSince))
	if plan == nil || err != nil {
		return nil, err
	}
	again, err := stores.Records.Get(ctx, archiveRecord)
	if err != nil || !bytes.Equal(record, again) {
		return nil, err
	}
	return plan, nil
}

func absent(names []string, present map[string]int64) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return present[name] > 0 })
}

func (s *ShardStores) planRecovery(
	ctx context.Context, old *archiveIndex, saved *checkpoint, keptSince order.Time,
) (*Recovery, error) {
	present, err := s.Tables.List()
	if err != nil {
		return nil, err
	}
	plan := &Recovery{IsLogNew: cmp.Or(old.Log.Topic, s.Identity.FirstTopic) != s.Identity.Topic}
	if err := s.checkLog(ctx, old, saved, plan); err != nil {
		return nil, err
	}
	// A file that no record names is otherwise only what a crash has left, and the log still has its events.
	isRestored := old.Log.Restored != s.Identity.Restored
	if !isRestored && !plan.IsLogNew && !plan.HasGap && len(absent(namesOf(old.Files), present)) == 0 {
		return nil, nil
	}
	index, err := reindex(ctx, s.Tables, present, old, keptSince)
	if err != nil {
		return nil, err
	}
	plan.index, plan.Missing = index, absent(namesOf(index.Files), present)
	for _, file := range old.Files {
		delete(present, file.Name)
	}
	for _, file := range index.Files {
		plan.ArchivedUntil = max(plan.ArchivedUntil, file.Stored)
		if present[file.Name] > 0 {
			plan.TakenUp++
		}
	}
	if err := s.placeLog(ctx, old, saved, plan); err != nil {
		return nil, err
	}
	layers, err := s.Blobs.List()
	plan.isCheckpointVoid = index.Revision > old.Revision || len(absent(saved.files(), layers)) > 0
	return plan, err
}

// checkLog notes in the plan whether the log goes on from where an index ends.
func (s *ShardStores) checkLog(ctx context.Context, index *archiveIndex, saved *checkpoint, plan *Recovery) error {
	if plan.IsLogNew {
		return nil
	}
	log := shiftedLog{s.Log, index.Log}
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	if state.Last < max(index.Through, saved.Position) {
		plan.IsLogNew = true
		return nil
	}
	next, err := log.Read(ctx, index.Through, 1)
	plan.HasGap = len(next) > 0 && next[0].IsGap()
	return err
}

// placeLog gives the plan's index the log's origin.
func (s *ShardStores) placeLog(ctx context.Context, old *archiveIndex, saved *checkpoint, plan *Recovery) error {
	index := plan.index
	index.Log.Topic, index.Log.Restored = s.Identity.Topic, s.Identity.Restored
	end := max(index.Through, saved.Position)
	// A log that was restored with the records gives out again the positions that later files have.
	isRewound := s.Identity.Topic == "" && index.Through > max(old.Through, saved.Position)
	if !isRewound {
		if err := s.checkLog(ctx, index, saved, plan); err != nil || !plan.IsLogNew {
			return err
		}
	}
	plan.HasGap = end > index.Through
	if s.Log == nil {
		return nil
	}
	start, err := startOf(ctx, s.Log)
	index.Log.From, index.Log.Shift = end, end-start
	return err
}

// recoverShard comes before anything else reads, trims or sweeps the shard's stores.
func (s *Service) recoverShard(ctx context.Context, stores ShardStores) error {
	plan, err := PlanRecovery(ctx, stores, s.now().Add(-s.settings.Load().ArchiveKeep))
	if plan == nil {
		return err
	}
	// This comes first, since the new index no longer shows that the checkpoint has erased events.
	if plan.isCheckpointVoid {
		s.logger.Warn("the checkpoint is older than the object storage, so the archive is counted again")
		if err := putRecord(ctx, stores.Records, checkpointRecord, checkpoint{}); err != nil {
			return err
		}
	}
	if err := putRecord(ctx, stores.Records, archiveRecord, plan.index); err != nil {
		return err
	}
	if plan.TakenUp > 0 {
		s.logger.Warn("files of the archive that the database lacked are taken up", "files", plan.TakenUp)
	}
	if plan.IsLogNew || plan.HasGap {
		s.logger.Error("the log is new, or has lost events; send again the orders that were accepted after the archive ends",
			"archive_ends", plan.ArchivedUntil.String())
	}
	if len(plan.Missing) > 0 {
		s.logger.Error("the archive lacks files; restore them, or send their orders again",
			"files", len(plan.Missing), "first", plan.Missing[0])
	}
	return nil
}

// IsCatalogMissing reports whether the records name a catalog whose files are not there.
func IsCatalogMissing(ctx context.Context, records storage.Records, blobs storage.Blobs) (bool, error) {
	var before, after catalogState
	if err := getRecord(ctx, records, CatalogRecord, &before); err != nil {
		return false, err
	}
	present, err := blobs.List()
	if err != nil {
		return false, err
	}
	if err := getRecord(ctx, records, CatalogRecord, &after); err != nil {
		return false, err
	}
	return before.equals(&after) && len(absent(after.Version.Files(), present)) > 0, nil
}
