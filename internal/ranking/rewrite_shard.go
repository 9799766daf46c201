package ranking

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// rewriteProgress is how far a shard has got with a job.
// It is part of the archive's index, and so changes in one step with the files.
type rewriteProgress struct {
	ID string `json:"id"`
	// Position is the last that the rule has been applied to.
	Position int64 `json:"position"`
	rewriteCounts
	// IsRebuilt is set once the checkpoint comes of the rewritten files.
	IsRebuilt bool `json:"rebuilt,omitempty"`
}

// saveProgressEvery is how many files that need no change are read between two notes of the progress.
const saveProgressEvery = 64

// shardRewrite applies one job's rule to the history of a shard, or of a single server.
type shardRewrite struct {
	service  *Service
	rule     batchRule
	found    map[int]bool
	progress rewriteProgress
	// unsaved counts the files that were read since the progress was stored.
	unsaved int
}

// answerRewrite takes the records that have the queue.
func (s *Service) answerRewrite(ctx context.Context, shared storage.Records, request *shardRequest) (*shardReply, error) {
	if request.ResetClock {
		return &shardReply{}, s.resetClock(ctx)
	}
	counts, err := s.rewriteHere(ctx, shared, request.Rewrite)
	return &shardReply{Rewritten: counts}, err
}

func (s *Service) rewriteHere(ctx context.Context, shared storage.Records, id string) (rewriteCounts, error) {
	select {
	case s.rewrites.applying <- struct{}{}:
		defer func() { <-s.rewrites.applying }()
	case <-ctx.Done():
		return rewriteCounts{}, ctx.Err()
	}
	queue, err := readRewrites(ctx, shared)
	if err != nil {
		return rewriteCounts{}, err
	}
	job := findJob(queue.Pending, id)
	if job == nil || job.Rewrite == nil {
		// The request is that of an earlier leader, whose successor has finished the job.
		return rewriteCounts{}, nil
	}
	r := &shardRewrite{service: s, found: map[int]bool{}, progress: rewriteProgress{ID: id}}
	r.rule = job.Rewrite.rule(s.counter.placement, r.found)
	if saved := s.archive.index.Load().Rewrite; saved.ID == id {
		r.progress = saved
	}
	if !r.progress.IsRebuilt {
		if err := r.rewriteAndRebuild(ctx); err != nil {
			return rewriteCounts{}, err
		}
	}
	return r.progress.rewriteCounts, r.deleteOldFiles(ctx, job.IsErasure)
}

func (r *shardRewrite) rewriteAndRebuild(ctx context.Context) error {
	s := r.service
	through, err := s.logEnd(ctx)
	if err != nil {
		return err
	}
	archived, err := s.archiveNow(ctx, &archiveRequest{})
	if err != nil {
		return err
	}
	if archived.Position < through {
		return refusal.New(refusal.Recovering, "the log has not all reached the archive yet")
	}
	for hasMore := true; hasMore; {
		if hasMore, err = r.rewriteNextFile(ctx, through); err != nil {
			return err
		}
	}
	// Even if no file has changed, the checkpoint may still have what the archive has dropped.
	if err := s.rebuildHere(ctx, &rebuildRequest{}); err != nil {
		return err
	}
	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	if err := s.setAside(s.gatherLasting(ctx)); err != nil {
		return err
	}
	r.progress.IsRebuilt = true
	return r.saveProgress(ctx)
}

// saveProgress needs archive.working.
func (r *shardRewrite) saveProgress(ctx context.Context) error {
	r.unsaved = 0
	return r.service.replaceFiles(ctx, nil, func(index *archiveIndex, _ *holds) error {
		index.Rewrite = r.progress
		return nil
	})
}

// rewriteNextFile holds the archive for one file only, so that the log goes on being archived.
// Files may be joined in between. One that then reaches past the progress is simply read whole.
func (r *shardRewrite) rewriteNextFile(ctx context.Context, through int64) (hasMore bool, _ error) {
	a := r.service.archive
	a.working.Lock()
	defer a.working.Unlock()
	files := a.index.Load().after(r.progress.Position)
	if len(files) == 0 || files[0].First > through {
		return false, r.saveProgress(ctx)
	}
	file := files[0]
	isAffected, err := r.affects(ctx, &file)
	if IsLoss(err) {
		const remedy = "Restore the file from a backup, or do without its events with: brisk rebuild --force"
		return false, refusal.New(refusal.ArchiveDamaged, "a file of the archive cannot be read: %v. %s", err, remedy)
	} else if err != nil {
		return false, err
	}
	if isAffected {
		return true, r.replace(ctx, &file)
	}
	r.progress.Position = file.Last
	r.unsaved++
	if r.unsaved < saveProgressEvery {
		return true, nil
	}
	return true, r.saveProgress(ctx)
}

// affects reports whether the rule changes anything in a file.
func (r *shardRewrite) affects(ctx context.Context, file *archiveFile) (bool, error) {
	opened, err := r.service.openChecked(file)
	if err != nil {
		return false, err
	}
	err = eachBatch(ctx, file.Name, opened, func(batch *storage.Batch) error {
		changed, err := r.rule(batch)
		if err == nil && changed > 0 {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// replace writes a file anew, for the same positions, even if nothing is left in it.
func (r *shardRewrite) replace(ctx context.Context, old *archiveFile) error {
	s, next := r.service, r.progress
	dropped := []archiveFile{*old}
	// The copy of the events that never expire must not outlast them, since expiry would copy them back from it.
	if lasting := s.archive.index.Load().Lasting; old.Lasting && lasting.Name != "" {
		dropped = append(dropped, lasting)
	}
	err := s.replaceFiles(ctx, dropped, func(index *archiveIndex, held *holds) error {
		c := &copying{Service: s, through: old.Last, file: archiveFile{Remainder: old.Remainder}}
		c.edit = func(batch *storage.Batch) error {
			changed, err := r.rule(batch)
			next.Records += changed
			if err == nil && !old.Remainder {
				batch.Newest, err = newestIn(batch.Data)
				batch.Newest = min(batch.Newest, old.Newest)
			}
			return err
		}
		written, err := c.put(ctx, old.folder(), old.First-1, held)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(index.Files, func(file archiveFile) bool { return file.Name == old.Name })
		index.Files[at] = written
		if old.Lasting {
			index.Lasting = archiveFile{}
		}
		next.Position, next.Files = old.Last, next.Files+1
		next.addFound(slices.Collect(maps.Keys(r.found)))
		index.Rewrite, index.Revision = next, index.Revision+1
		return nil
	})
	if err == nil {
		r.progress, r.unsaved = next, 0
	}
	return err
}

// newestIn returns the latest time in a batch.
func newestIn(data []byte) (newest order.Time, err error) {
	err = order.ReadBatch(data, func(event *order.Event) error {
		newest = max(newest, event.Time)
		return nil
	}, func(said *order.Description) error {
		newest = max(newest, said.Time)
		return nil
	})
	return newest, err
}

// deleteOldFiles deletes the earlier checkpoint, and whatever a crash has left, without the usual delay.
// A backup holds up deletions, and an erasure then waits for it.
func (r *shardRewrite) deleteOldFiles(ctx context.Context, mustBeGone bool) error {
	for {
		left, err := r.deleteOnce(ctx)
		if err != nil || left == 0 || !mustBeGone {
			return err
		}
		if !pause(ctx, retryPause/4, nil) {
			return ctx.Err()
		}
	}
}

func (r *shardRewrite) deleteOnce(ctx context.Context) (left int, _ error) {
	s := r.service
	// While these are held, nothing that may have begun before the rebuild holds a file.
	done, err := s.takeTurn(ctx)
	if err != nil {
		return 0, err
	}
	defer done()
	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	tables, err := s.archive.files.deleteUnused(ctx, "")
	if err != nil {
		return 0, err
	}
	layers, err := s.files.deleteUnused(ctx, ShardFolders[0]+"/")
	return tables + layers, err
}

// deleteUnused deletes the files with a prefix that are neither named nor held.
// It returns how many of them are still there.
func (f *files) deleteUnused(ctx context.Context, prefix string) (left int, _ error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// The list comes first: if the records can then still be read under a lease, it has none of a successor's files.
	present, err := f.Blobs.List()
	if err != nil {
		return 0, err
	}
	used, err := f.inUse(ctx)
	if err != nil {
		return 0, err
	}
	for _, name := range used {
		delete(present, name)
	}
	var unused []string
	for name := range present {
		if strings.HasPrefix(name, prefix) && f.held[name] == 0 {
			unused = append(unused, name)
		}
	}
	if len(unused) == 0 {
		return 0, nil
	}
	if err := f.Blobs.Delete(unused); err != nil {
		return 0, err
	}
	present, err = f.Blobs.List()
	for _, name := range unused {
		if _, isThere := present[name]; isThere {
			left++
		}
	}
	return left, err
}

// resetClock takes the time of the newest event from what is stored now. The horizon then moves back with it,
// and upkeep counts the events that it has come to need, as it does for a longer window.
func (s *Service) resetClock(ctx context.Context) error {
	c := &s.counter
	if !c.await(ctx, func() bool { return c.isLoaded }) {
		return ctx.Err()
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	index := s.archive.index.Load()
	newest := max(index.newest(), index.Expired)
	var counted int64
	c.update(func() {
		c.newest, counted = newest, c.position
		s.intake.newest.Store(int64(newest))
	})
	// Counting raises the clock for later batches, but not again for those that it has already had from the log.
	for position, before := index.Through, int64(-1); position < counted && position > before; {
		before = position
		err := s.readHistory(ctx, position, func(batch *storage.Batch) error {
			position, newest = batch.Position, max(newest, batch.Newest)
			return nil
		}, func(_, last int64, _ error) { position = max(position, last) })
		if err != nil {
			return err
		}
	}
	var saved checkpoint
	c.update(func() {
		c.newest = max(c.newest, newest)
		raise(&s.intake.newest, int64(c.newest))
		c.saved.Newest = c.newest
		saved = c.saved
	})
	s.needsUpkeep.send()
	return putRecord(ctx, s.files.Records, checkpointRecord, saved)
}
