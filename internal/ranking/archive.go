package ranking

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// archiveState is the batches that have left the log, and the hourly table.
type archiveState struct {
	index atomic.Pointer[archiveIndex]
	files *files
	// partition is a shard's own folder in each table, or empty.
	partition string

	// working guards the rest, and changes of the index.
	working sync.Mutex
	// unreadable has the files that cannot be rewritten, so that each is reported once.
	unreadable map[string]bool
	// isSwept is set while the records name every file.
	isSwept bool
	// Until stillUntil no file is replaced, since a batch job may be reading it.
	stillUntil time.Time
	hourly     hourlyTable
	hourlyDue  time.Time
}

type archiveIndex struct {
	// Through is the last position that has left the log. Files are in order of position.
	Through int64         `json:"through"`
	Files   []archiveFile `json:"files"`
	// Log is of a cluster's shard. It is kept here so that it changes in one step with the files.
	Log logOrigin `json:"log,omitzero"`
	// Expired is the time of the newest event that has been deleted.
	Expired order.Time `json:"expired,omitempty"`
	// Lasting, if it has a name, is a copy of the events that never expire, so that a recount need not search all the old files for them.
	Lasting archiveFile `json:"lasting,omitzero"`
	// Revision counts the files that a rewrite has replaced. Each new file notes it, as archivefile.Span describes.
	Revision int64           `json:"revision,omitempty"`
	Rewrite  rewriteProgress `json:"rewrite,omitzero"`
}

type archiveFile struct {
	Name  string `json:"name"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
	// Stored is when its last batch was accepted, and Newest the time of its newest event.
	Stored order.Time `json:"stored"`
	Newest order.Time `json:"newest"`
	Rows   int64      `json:"rows,omitempty"`
	Hash   uint64     `json:"hash,omitempty"`
	// Lasting is set if it has events that never expire, and Remainder if those are all that is left of it.
	Lasting   bool `json:"lasting,omitempty"`
	Remainder bool `json:"remainder,omitempty"`
	// Lost are the positions of batches that were damaged before they came into it.
	Lost []int64 `json:"lost,omitempty"`
}

var errLostEarlier = lossError("the log had lost events, or had them damaged, before they could be archived")

func (f *archiveFile) isParquet() bool { return strings.HasSuffix(f.Name, archivefile.Extension) }

func (f *archiveFile) folder() string { return path.Dir(f.Name) }

func (f *archiveFile) verify(data []byte) error {
	if !f.isParquet() {
		return stored.Verify(data)
	}
	if f.Hash == 0 {
		// The index was rebuilt while the file was damaged, so only reading it shows whether it has been restored since.
		return eachInParquet(context.Background(), data, func(*storage.Batch) error { return nil })
	}
	if xxh3.Hash(data) != f.Hash {
		return fmt.Errorf("%w: its checksum does not match", stored.ErrDamaged)
	}
	return nil
}

func (x *archiveIndex) all() []archiveFile {
	return slices.DeleteFunc(append(slices.Clone(x.Files), x.Lasting), func(file archiveFile) bool { return file.Name == "" })
}

func namesOf(files []archiveFile) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

func (x *archiveIndex) newest() (newest order.Time) {
	for _, file := range x.Files {
		newest = max(newest, file.Newest)
	}
	return newest
}

// hasDroppedFrom reports whether any event from a time on has expired.
func (x *archiveIndex) hasDroppedFrom(since order.Time) bool {
	return x.Expired > 0 && x.Expired >= since
}

// after returns the files from the one on that has the batches after a position.
func (x *archiveIndex) after(position int64) []archiveFile {
	at, _ := slices.BinarySearchFunc(x.Files, position+1, func(file archiveFile, wanted int64) int { return cmp.Compare(file.Last, wanted) })
	return x.Files[at:]
}

// passed sums up, as one file, the next ones that a horizon at since needs nothing of but what the copy of the lasting events has. Its Last is 0 if there are none.
func (x *archiveIndex) passed(position int64, since order.Time) (sum archiveFile) {
	for _, file := range x.after(position) {
		if file.Newest >= since || !file.isParquet() || file.Lasting && (file.Last > x.Lasting.Last || len(file.Lost) > 0) {
			break
		}
		sum.Last, sum.Stored, sum.Newest, sum.Lasting = file.Last, file.Stored, max(sum.Newest, file.Newest), sum.Lasting || file.Lasting
	}
	return sum
}

func (s *Service) loadArchive(ctx context.Context) error {
	var index archiveIndex
	s.archive.index.Store(&index)
	if err := getRecord(ctx, s.files.Records, hourlyRecord, &s.archive.hourly); IsLoss(err) {
		s.damaged("the hourly table is written again", err)
	} else if err != nil {
		return err
	}
	return getRecord(ctx, s.files.Records, archiveRecord, &index)
}
