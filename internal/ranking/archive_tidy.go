package ranking

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

// All of this file needs archive.working.

const (
	// maxOpenHourFiles is how many small files wait for their hour to end before they are joined.
	maxOpenHourFiles = 8
	// maxConvertedFiles share one write of the index.
	maxConvertedFiles = 64
)

// tidyArchive turns files of the earlier format into Parquet, joins small ones, and drops old ones.
func (s *Service) tidyArchive(ctx context.Context) error {
	for at := 0; at < len(s.archive.index.Load().Files); at++ {
		files := s.archive.index.Load().Files[at:]
		if files = files[:s.countJoinable(files)]; len(files) == 0 || len(files) == 1 && files[0].isParquet() {
			continue
		}
		err := s.replaceFiles(ctx, files, func(index *archiveIndex, held *holds) error {
			written, err := s.rewrite(ctx, files, held)
			index.Files = slices.Replace(index.Files, at, at+len(files), written...)
			return err
		})
		err = s.setAside(err)
		// The log must not wait for a year of files to be converted, nor for one that cannot be.
		if err := errors.Join(err, s.archiveLog(ctx, false)); err != nil {
			return err
		}
	}
	// Expiry does not need the copy, and frees the space whose lack may have stopped it.
	err := s.setAside(s.gatherLasting(ctx))
	return errors.Join(err, s.expireArchive(ctx))
}

// setAside reports the loss of one of the archive's files once, and leaves that file as it is. It returns any other error.
func (s *Service) setAside(err error) error {
	if !IsLoss(err) {
		return err
	}
	files := s.archive.index.Load().Files
	at := slices.IndexFunc(files, func(file archiveFile) bool { return strings.Contains(err.Error(), path.Base(file.Name)) })
	if at < 0 {
		return err
	}
	if !s.archive.unreadable[files[at].Name] {
		s.archive.unreadable[files[at].Name] = true
		s.damaged("it stays as it is; restore that file from a backup", err)
	}
	return nil
}

// gatherLasting brings the copy of the lasting events up to date, once the horizon has passed some that it lacks.
func (s *Service) gatherLasting(ctx context.Context) error {
	old, since := s.archive.index.Load(), s.horizonNow()
	lacking := old.after(old.Lasting.Last)
	if !slices.ContainsFunc(lacking, func(file archiveFile) bool { return file.Lasting && file.Newest < since }) ||
		slices.ContainsFunc(lacking, func(file archiveFile) bool {
			return !file.isParquet() || file.Lasting && s.archive.unreadable[file.Name]
		}) {
		return nil
	}
	return s.replaceFiles(ctx, old.all()[len(old.Files):], func(index *archiveIndex, held *holds) (err error) {
		index.Lasting, err = s.copyLasting(ctx, index.Through, held)
		return err
	})
}

// countJoinable returns how many of the first files are to be rewritten together.
func (s *Service) countJoinable(files []archiveFile) (count int) {
	first, rows := &files[0], int64(0)
	if s.archive.unreadable[first.Name] || first.Remainder {
		return 0
	}
	for count < min(len(files), maxConvertedFiles) && !files[count].isParquet() && !s.archive.unreadable[files[count].Name] {
		count++
	}
	if count > 0 {
		return count
	}
	for ; count < len(files) && files[count].folder() == first.folder() && !s.archive.unreadable[files[count].Name]; count++ {
		if rows += files[count].Rows; rows > fileRows {
			break
		}
	}
	if isOpen := s.wallTime()/order.Millis(time.Hour) == first.Stored/order.Millis(time.Hour); isOpen && count <= maxOpenHourFiles {
		return 0
	}
	return count
}

func (s *Service) rewrite(ctx context.Context, files []archiveFile, held *holds) (written []archiveFile, err error) {
	if files[0].isParquet() {
		joined, err := s.joinFiles(ctx, files, false, held)
		return []archiveFile{joined}, err
	}
	for _, old := range files {
		for after := old.First - 1; after < old.Last && err == nil; after = written[len(written)-1].Last {
			var file archiveFile
			file, err = s.cutFile(ctx, after, old.Last, held)
			written = append(written, file)
		}
	}
	return written, err
}

// settledTimes returns the time and the horizon by which files may be deleted. No recent jump of the clock moves them.
func (s *Service) settledTimes(settings *config.Ranking) (now, since order.Time) {
	now = order.TimeOf(s.clock.Settled(s.now(), settings.ArchiveKeep))
	if s.eventClock {
		return now, s.horizonNow()
	}
	return now, settings.Horizon(order.TimeOf(s.clock.Settled(s.now(), clock.SettleAfter)))
}

// expireArchive drops the oldest files once they have been kept long enough, unless a recount would need them. Their events that never expire stay, in the first file.
func (s *Service) expireArchive(ctx context.Context) error {
	settings, files := s.settings.Load(), s.archive.index.Load().Files
	now, since := s.settledTimes(settings)
	end, start, newest := 0, 0, order.Time(0)
	for ; end < len(files) && (files[end].Remainder || now-files[end].Stored >= order.Millis(settings.ArchiveKeep) && files[end].Newest < since); end++ {
		if newest = max(newest, files[end].Newest); files[end].Remainder {
			start = end + 1
		}
	}
	if start == end {
		return nil
	}
	isLasting := slices.ContainsFunc(files[start:end], func(file archiveFile) bool { return file.Lasting || !file.isParquet() })
	if isLasting {
		start = 0
	}
	return s.replaceFiles(ctx, files[start:end], func(index *archiveIndex, held *holds) (err error) {
		var remainder []archiveFile
		if isLasting {
			remainder = make([]archiveFile, 1)
			remainder[0], err = s.joinFiles(ctx, files[:end], true, held)
		}
		index.Files, index.Expired = slices.Replace(index.Files, start, end, remainder...), max(index.Expired, newest)
		return err
	})
}
