package ranking

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
)

const (
	// archiveBytes is how much of the log is archived without waiting for its time.
	archiveBytes = 64 << 20
	// batchJobTime is how long files stay as they are for a batch job.
	batchJobTime = time.Hour
)

// keepArchive moves the log to the archive, keeps that tidy, and writes the hourly table. It follows each checkpoint.
func (s *Service) keepArchive() {
	for s.pause(time.Hour, s.checkpointed) {
		s.inBackground(&s.archiveSince, func() {
			s.archive.working.Lock()
			defer s.archive.working.Unlock()
			isStuck := s.failed(ArchiveTask, s.archiveLog(s.ctx, false))
			if !s.now().Before(s.archive.stillUntil) {
				isStuck = s.failed(ArchiveTask, s.tidyArchive(s.ctx)) || isStuck
			}
			if !s.now().Before(s.archive.hourlyDue) {
				isStuck = s.failed(HourlyTask, s.writeHourly(s.ctx, false)) || isStuck
			}
			if s.sweepArchive(); isStuck {
				s.pause(retryPause, nil)
			}
		})
	}
}

// The rest of this file needs archive.working.

// sweepArchive lists the files only after a change, since they may be many.
func (s *Service) sweepArchive() {
	if a := s.archive; !a.isSwept {
		a.isSwept = s.sweepAll(a.files) && len(a.files.unusedSince) == 0
	}
}

// replaceFiles stores the index that change makes, and at once deletes the files that it has dropped, which other programs would read too.
func (s *Service) replaceFiles(ctx context.Context, dropped []archiveFile, change func(*archiveIndex, *holds) error) error {
	var held holds
	defer held.release()
	index := *s.archive.index.Load()
	index.Files, s.archive.isSwept = slices.Clone(index.Files), false
	if err := change(&index, &held); err != nil {
		return err
	}
	if err := putRecord(ctx, s.files.Records, archiveRecord, &index); err != nil {
		return err
	}
	if s.archive.index.Store(&index); len(dropped) == 0 {
		return nil
	}
	return s.archive.files.Blobs.Delete(namesOf(dropped))
}

// archiveLog moves batches that the checkpoint covers out of the log: now, or once there are many or they are old.
func (s *Service) archiveLog(ctx context.Context, now bool) error {
	through := s.counter.checkpointed()
	// A crash may have come between the record and the trim.
	err := s.files.Log.Trim(ctx, s.archive.index.Load().Through)
	log, unknown := s.files.Log.State(ctx)
	// The periods go by the clock, so that an hour's partition is whole soon after its end.
	every := order.Millis(s.settings.Load().ArchiveEvery)
	if err = cmp.Or(err, unknown); !now && log.Bytes < archiveBytes && s.wallTime()/every == log.OldestStored/every {
		return err
	}
	for err == nil && s.archive.index.Load().Through < through {
		err = s.replaceFiles(ctx, nil, func(index *archiveIndex, held *holds) error {
			file, err := s.cutFile(ctx, index.Through, through, held)
			index.Files, index.Through = append(index.Files, file), file.Last
			return err
		})
		if err == nil {
			err = s.files.Log.Trim(ctx, s.archive.index.Load().Through)
		}
	}
	return err
}

// Archived sums up an archive, or a shard's part of one.
type Archived struct {
	// Position is the last that the archive has, and Rows counts its rows from the position From on.
	From, Position, Rows int64
	Files                int
}

type archiveRequest struct {
	// IsForJob leaves the hourly table for later, and then keeps the files still. The reply is about those that Since needs.
	IsForJob bool       `json:"for_job"`
	Since    order.Time `json:"since"`
}

// archiveNow archives all that has been accepted. It takes archive.working itself.
func (s *Service) archiveNow(ctx context.Context, request *archiveRequest) (sum Archived, err error) {
	target, err := s.logEnd(ctx)
	if err != nil {
		return sum, err
	}
	s.appended.send()
	if s.awaitCounted(ctx, s.settings.Load().LagDeadline, target); s.Status().Counted < target {
		return sum, refusal.New(refusal.Recovering, "counting has not caught up with the log; ask again later")
	}
	s.upkeep.Lock()
	err = s.checkpoint(ctx, false)
	s.upkeep.Unlock()

	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	defer s.sweepArchive()
	if err = errors.Join(err, s.archiveLog(ctx, true)); err == nil {
		err = s.tidyArchive(ctx)
	}
	if err == nil && request.IsForJob {
		s.archive.stillUntil, err = s.now().Add(batchJobTime), s.checkKept(request.Since)
	} else if err == nil {
		// The files are looked at, even if no event has come.
		s.archive.hourly.Position = 0
		err = s.writeHourly(ctx, false)
	}
	index := s.archive.index.Load()
	sum = Archived{From: index.Through + 1, Position: index.Through}
	for _, file := range index.Files {
		if sum.Files > 0 || file.Lasting || file.Newest >= request.Since {
			sum.From, sum.Rows, sum.Files = min(sum.From, file.First), sum.Rows+file.Rows, sum.Files+1
		}
	}
	return sum, err
}

// checkPresent names a file that somebody has deleted, which other programs would not miss. It takes archive.working itself.
func (s *Service) checkPresent() error {
	s.archive.working.Lock()
	defer s.archive.working.Unlock()
	present, err := s.archive.files.Blobs.List()
	for _, file := range s.archive.index.Load().Files {
		if err == nil && present[file.Name] == 0 {
			return refusal.New(refusal.ArchiveDamaged, "the archive lacks %s; restore it from a backup, or do without its events with: brisk rebuild --force", file.Name)
		}
	}
	return err
}
