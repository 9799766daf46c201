package ranking

import (
	"cmp"
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
)

type rebuildRequest struct {
	// AllowsLoss goes ahead though some stored events cannot be read.
	AllowsLoss bool `json:"allows_loss"`
}

// Rebuild replaces the live state with a new count of the stored events, and makes a run of it. Reads, events and runs go on meanwhile.
func (s *Service) Rebuild(ctx context.Context, allowsLoss bool) (*run.Record, error) {
	err := s.runLongJob(func(ctx context.Context) error {
		_, err := s.askAll(ctx, func(int) *shardRequest { return &shardRequest{Rebuild: &rebuildRequest{allowsLoss}} })
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, false)
}

func (s *Service) rebuildHere(ctx context.Context, request *rebuildRequest) error {
	done, err := s.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	if request.AllowsLoss {
		if err := s.forgetLosses(ctx); err != nil {
			return err
		}
	}
	s.logger.Info("rebuilding the live state from stored events")
	r := s.newRecount(s.horizonNow())
	defer r.close()
	listed := s.catalogs.current.Load()
	r.describes = func(id string) bool { return !listed.names(id) }
	r.described.purge(listed.Version.NamesPurgedAt)
	// The second round takes what has come during the first, so that counting has little to do again. It goes no further than that has, which keeps the backlog.
	for range 2 {
		target, err := s.logEnd(ctx)
		if err == nil {
			s.appended.send()
			s.awaitCounted(ctx, s.settings.Load().LagDeadline, target)
			err = r.countTo(ctx, s.Status().Counted)
		}
		if err != nil {
			return err
		}
	}
	if r.loss != nil && !request.AllowsLoss {
		return refusal.New(refusal.ArchiveDamaged, "%v. The live state may still have those events, so it stays; restore the file from a backup, or rebuild without them with --force", r.loss)
	}
	if err := s.adopt(ctx, r); err != nil {
		return err
	}
	s.logger.Info("the live state is rebuilt", "position", r.position, "lost_batches", r.lostBatches)
	s.awaitCounted(ctx, countPatience, s.intake.last.Load())
	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	defer s.sweepArchive()
	s.failed(HourlyTask, s.writeHourly(ctx, true))
	return nil
}

// forgetLosses takes the events that cannot be read as never sent, so that later audits and rebuilds do not stop at them.
func (s *Service) forgetLosses(ctx context.Context) error {
	if _, err := s.archiveNow(ctx, &archiveRequest{}); err != nil {
		return err
	}
	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	defer s.sweepArchive()
	var kept, dropped []archiveFile
	for _, file := range s.archive.index.Load().Files {
		if _, err := s.openChecked(&file); IsLoss(err) {
			s.logger.Warn("a file of the archive is given up", "error", err, "rows", file.Rows)
			dropped = append(dropped, file)
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		} else {
			file.Lost = nil
			kept = append(kept, file)
		}
	}
	return s.replaceFiles(ctx, dropped, func(index *archiveIndex, _ *holds) error {
		index.Files, index.Lasting = kept, archiveFile{}
		return nil
	})
}

// adopt makes a recount the checkpoint, from which counting then starts as it does after a restart.
func (s *Service) adopt(ctx context.Context, r *recount) error {
	if err := r.spill(ctx); err != nil {
		return err
	}
	state := checkpoint{Position: r.position, Newest: max(r.newest, order.Time(s.intake.newest.Load())), KeptFrom: r.keptFrom, LostBatches: r.lostBatches}
	state.NamesPurgedAt = r.described.purgedAt
	state.Regions, state.Currencies = r.labels.Names()
	for _, l := range r.layers {
		state.Layers = append(state.Layers, l.name)
	}
	if len(r.described.products) > 0 {
		state.Described = newFileName("state/described")
		if err := s.files.put(ctx, state.Described, &r.held, writeAll(r.described.encode())); err != nil {
			return err
		}
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	c := &s.counter
	isLoaded := func() bool { return c.isLoaded }
	if !c.await(ctx, isLoaded) {
		return ctx.Err()
	}
	if err := putRecord(ctx, s.files.Records, checkpointRecord, state); err != nil {
		return err
	}
	c.update(func() { c.isLoaded, c.saved, s.extending = false, state, extending{} })
	s.appended.send()
	c.await(s.ctx, isLoaded)
	return nil
}
