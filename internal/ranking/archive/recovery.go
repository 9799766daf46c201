package archive

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Recovery is what it takes to bring a shard's index in line with its files and its log, which may each have been
// restored from another time, or replaced.
type Recovery struct {
	// TakenUp counts the files that the index lacked.
	TakenUp int
	// Missing names the files that are needed and not there.
	Missing []string
	// IsLogNew is set where the topic has been replaced.
	IsLogNew bool
	// HasGap is set where the log is known to have lost batches.
	HasGap bool
	// ArchivedUntil is when the archive's last batch was accepted, or 0.
	ArchivedUntil order.Time
	// IsRewritten is set where files have been rewritten since the index was stored.
	IsRewritten bool

	index *index
}

// RecoveryPlanner compares a shard's stores.
type RecoveryPlanner struct {
	// Stores have no Log where the topic has yet to be made.
	Stores   storage.Stores
	Identity LogIdentity
	// Checkpointed is the last position that the shard's checkpoint covers.
	Checkpointed int64
	// KeptSince is the time before which files may have expired.
	KeptSince order.Time
}

// Plan changes nothing. It returns nil if the stores agree, or if a server changes the archive meanwhile.
func (p *RecoveryPlanner) Plan(ctx context.Context) (*Recovery, error) {
	before, err := p.Stores.Records.Get(ctx, indexRecord)
	if err != nil {
		return nil, err
	}
	var old index
	if before != nil {
		if err := record.Decode(indexRecord, before, &old); err != nil {
			return nil, err
		}
	}
	plan, err := p.planFrom(ctx, &old)
	if plan == nil || err != nil {
		return nil, err
	}
	after, err := p.Stores.Records.Get(ctx, indexRecord)
	if err != nil || !bytes.Equal(before, after) {
		return nil, err
	}
	return plan, nil
}

func (p *RecoveryPlanner) planFrom(ctx context.Context, old *index) (*Recovery, error) {
	present, err := p.Stores.Tables.List()
	if err != nil {
		return nil, err
	}
	plan := &Recovery{IsLogNew: cmp.Or(old.Log.Topic, p.Identity.FirstTopic) != p.Identity.Topic}
	if err := p.checkLog(ctx, old, plan); err != nil {
		return nil, err
	}
	isRestored := old.Log.Restored != p.Identity.Restored
	lacksFiles := len(files.Missing(namesOf(old.Files), present)) > 0
	if !isRestored && !lacksFiles && !plan.IsLogNew && !plan.HasGap {
		// A file that the index does not name is then only what a crash has left, and the log still has its events.
		return nil, nil
	}
	plan.index, err = reindex(ctx, p.Stores.Tables, present, old, p.KeptSince)
	if err != nil {
		return nil, err
	}
	plan.IsRewritten = plan.index.Revision > old.Revision
	plan.Missing = files.Missing(namesOf(plan.index.Files), present)
	for _, entry := range old.Files {
		delete(present, entry.Name)
	}
	for _, entry := range plan.index.Files {
		plan.ArchivedUntil = max(plan.ArchivedUntil, entry.Stored)
		if present[entry.Name] > 0 {
			plan.TakenUp++
		}
	}
	return plan, p.placeLog(ctx, old, plan)
}

// checkLog notes in the plan whether the log goes on from where an index ends.
func (p *RecoveryPlanner) checkLog(ctx context.Context, x *index, plan *Recovery) error {
	if plan.IsLogNew {
		return nil
	}
	log := shiftedLog{Log: p.Stores.Log, origin: x.Log}
	state, err := log.State(ctx)
	if err != nil {
		return err
	}
	if state.Last < max(x.Through, p.Checkpointed) {
		plan.IsLogNew = true
		return nil
	}
	next, err := log.Read(ctx, x.Through, 1)
	plan.HasGap = len(next) > 0 && next[0].IsGap()
	return err
}

// placeLog gives the plan's index the log's origin.
func (p *RecoveryPlanner) placeLog(ctx context.Context, old *index, plan *Recovery) error {
	next := plan.index
	next.Log.Topic = p.Identity.Topic
	next.Log.Restored = p.Identity.Restored
	// A log that was restored with the records gives out again the positions that later files have.
	isRewound := p.Identity.Topic == "" && next.Through > max(old.Through, p.Checkpointed)
	if !isRewound {
		if err := p.checkLog(ctx, next, plan); err != nil || !plan.IsLogNew {
			return err
		}
	}
	end := max(next.Through, p.Checkpointed)
	plan.HasGap = end > next.Through
	if p.Stores.Log == nil {
		return nil
	}
	start, err := startOf(ctx, p.Stores.Log)
	next.Log.From = end
	next.Log.Shift = end - start
	return err
}

// Apply stores the new index, and logs what the operator must know.
func (r *Recovery) Apply(ctx context.Context, records storage.Records, logger *slog.Logger) error {
	if err := record.Put(ctx, records, indexRecord, r.index); err != nil {
		return err
	}
	if r.TakenUp > 0 {
		logger.Warn("files of the archive that the database lacked are taken up", "files", r.TakenUp)
	}
	if r.IsLogNew || r.HasGap {
		logger.Error("the log is new, or has lost events; send again the orders that were accepted after the archive ends",
			"archive_ends", r.ArchivedUntil.String())
	}
	if len(r.Missing) > 0 {
		logger.Error("the archive lacks files; restore them, or send their orders again",
			"files", len(r.Missing), "first", r.Missing[0])
	}
	return nil
}
