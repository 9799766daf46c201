package shard

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/archive"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/ranking/files"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/record"
)

// Recovery is what it takes to bring a shard's records in line with its files and its log.
type Recovery struct {
	*archive.Recovery
	// isCheckpointVoid is set where the archive has been rewritten since, or the checkpoint's files are gone.
	isCheckpointVoid bool
}

// PlanRecovery changes nothing. It returns nil if the stores agree, or if a server changes the archive meanwhile.
// The stores have no Log where the topic has yet to be made. Files from before keptSince may have expired.
func PlanRecovery(
	ctx context.Context, stores storage.Stores, identity archive.LogIdentity, keptSince time.Time,
) (*Recovery, error) {
	var saved checkpoint
	// Loading the checkpoint reports its damage.
	if err := record.GetIfSound(ctx, stores.Records, checkpointRecord, &saved); err != nil {
		return nil, err
	}
	planner := archive.RecoveryPlanner{
		Stores:       stores,
		Identity:     identity,
		Checkpointed: saved.Position,
		KeptSince:    order.TimeOf(keptSince),
	}
	plan, err := planner.Plan(ctx)
	if plan == nil || err != nil {
		return nil, err
	}
	present, err := stores.Blobs.List()
	if err != nil {
		return nil, err
	}
	lacksFiles := len(files.Missing(saved.files(), present)) > 0
	return &Recovery{Recovery: plan, isCheckpointVoid: plan.IsRewritten || lacksFiles}, nil
}

// Recover must come before anything else reads, trims or sweeps the stores of a cluster's shard.
func Recover(ctx context.Context, e *env.Env, stores storage.Stores, identity archive.LogIdentity) error {
	plan, err := PlanRecovery(ctx, stores, identity, e.Now().Add(-e.Settings().ArchiveKeep))
	if plan == nil {
		return err
	}
	// This comes first, since the new index no longer shows that the checkpoint has erased events.
	if plan.isCheckpointVoid {
		e.Logger.Warn("the checkpoint is older than the object storage, so the archive is counted again")
		if err := record.Put(ctx, stores.Records, checkpointRecord, checkpoint{}); err != nil {
			return err
		}
	}
	return plan.Apply(ctx, stores.Records, e.Logger)
}
