package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/rewrite"
	"github.com/brisk/brisk/internal/storage"
)

// saveProgressEvery is how many files that need no change are read between two notes of the progress.
const saveProgressEvery = 64

// rewriteProgress is how far a shard has got with a job.
// It is part of the index, and so changes in one step with the files.
type rewriteProgress struct {
	ID string `json:"id"`
	// Position is the last that the change has been applied to.
	Position int64 `json:"position"`
	rewrite.Counts
	// IsRebuilt is set once the checkpoint has been counted from the rewritten files.
	IsRebuilt bool `json:"rebuilt,omitempty"`
}

// RewriteProgress returns what a job has changed so far, and whether FinishRewrite has been called for it.
func (h *History) RewriteProgress(jobID string) (_ rewrite.Counts, isFinished bool) {
	progress := h.progressOf(jobID)
	return progress.Counts, progress.IsRebuilt
}

func (h *History) progressOf(jobID string) rewriteProgress {
	if saved := h.index.Load().Rewrite; saved.ID == jobID {
		return saved
	}
	return rewriteProgress{ID: jobID}
}

// Rewrite applies a job's change to the files up to a position. It goes on from where an earlier attempt has stopped.
func (a *Archiver) Rewrite(ctx context.Context, job *rewrite.Job, through int64) error {
	r := &fileRewriter{editor: rewrite.NewEditor(job.Change, a.options.Placement), progress: a.progressOf(job.ID)}
	for {
		hasMore, err := a.rewriteNextFile(ctx, r, through)
		if err != nil || !hasMore {
			return err
		}
	}
}

// FinishRewrite notes that the checkpoint has been rebuilt after Rewrite.
func (a *Archiver) FinishRewrite(ctx context.Context, jobID string) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if err := a.skipIfLost(a.copyNonExpiring(ctx)); err != nil {
		return err
	}
	progress := a.progressOf(jobID)
	progress.IsRebuilt = true
	return a.saveProgress(ctx, progress)
}

// fileRewriter is the state of one call of Rewrite.
type fileRewriter struct {
	editor   *rewrite.Editor
	progress rewriteProgress
	// unsaved counts the files that were read since the progress was stored.
	unsaved int
}

// rewriteNextFile takes the mutex for one file only, so that the log goes on being archived.
// Files may be joined in between. One that then reaches back before the progress is simply read whole.
func (a *Archiver) rewriteNextFile(ctx context.Context, r *fileRewriter, through int64) (hasMore bool, _ error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	remaining := a.index.Load().after(r.progress.Position)
	if len(remaining) == 0 || remaining[0].First > through {
		return false, a.saveProgress(ctx, r.progress)
	}
	entry := remaining[0]
	isAffected, err := a.isAffected(ctx, &entry, r.editor)
	switch {
	case storage.IsLoss(err):
		return false, refusal.New(refusal.ArchiveDamaged, "a file of the archive cannot be read: %v. "+
			"Restore the file from a backup, or do without its events with: brisk rebuild --force", err)
	case err != nil:
		return false, err
	case isAffected:
		r.unsaved = 0
		return true, a.replaceFile(ctx, &entry, r)
	}
	r.progress.Position = entry.Last
	r.unsaved++
	if r.unsaved < saveProgressEvery {
		return true, nil
	}
	r.unsaved = 0
	return true, a.saveProgress(ctx, r.progress)
}

func (a *Archiver) saveProgress(ctx context.Context, progress rewriteProgress) error {
	return a.changeIndex(ctx, nil, func(next *index, _ *refcount.Scope) error {
		next.Rewrite = progress
		return nil
	})
}

// isAffected reports whether an editor changes anything in a file.
func (h *History) isAffected(ctx context.Context, entry *file, editor *rewrite.Editor) (bool, error) {
	var scope refcount.Scope
	defer scope.Release()
	data, err := h.open(entry, &scope)
	if err != nil {
		return false, err
	}
	err = ReadFile(ctx, entry.Name, data, func(batch *storage.Batch) error {
		changed, err := editor.Edit(batch)
		if err == nil && changed > 0 {
			return ErrStop
		}
		return err
	})
	if errors.Is(err, ErrStop) {
		return true, nil
	}
	return false, err
}

// replaceFile writes a file again, for the same positions, even if nothing is left in it.
func (a *Archiver) replaceFile(ctx context.Context, old *file, r *fileRewriter) error {
	dropped := []file{*old}
	if old.HasNonExpiring {
		// The copy must not outlast the events that it has, since expiry would copy them back from it.
		dropped = append(dropped, a.index.Load().nonExpiringCopy()...)
	}
	var records int64
	w := &fileWriter{archive: a, through: old.Last, entry: file{IsRemainder: old.IsRemainder}}
	w.edit = func(batch *storage.Batch) error {
		changed, err := r.editor.Edit(batch)
		records += changed
		if err != nil || old.IsRemainder {
			return err
		}
		// The newest event may have been dropped.
		newest, err := newestIn(batch.Data)
		batch.Newest = min(newest, old.Newest)
		return err
	}
	return a.changeIndex(ctx, dropped, func(next *index, pins *refcount.Scope) error {
		written, err := w.write(ctx, old.folder(), old.First-1, pins)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(next.Files, func(entry file) bool { return entry.Name == old.Name })
		next.Files[at] = written
		if old.HasNonExpiring {
			next.NonExpiring = file{}
		}
		r.progress.Position = old.Last
		r.progress.Add(rewrite.Counts{Records: records, Files: 1, Found: r.editor.Found()})
		next.Rewrite = r.progress
		next.Revision++
		return nil
	})
}

// newestIn returns the latest time in a batch.
func newestIn(data []byte) (newest order.Time, err error) {
	err = order.ReadBatch(data, func(event *order.Event) error {
		newest = max(newest, event.Time)
		return nil
	}, func(description *order.Description) error {
		newest = max(newest, description.Time)
		return nil
	})
	return newest, err
}
