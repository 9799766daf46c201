package ranking

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

const (
	archiveFolder, hourlyFolder, lastingFolder = "archive", "sales_hourly", "lasting"
	// TablePrefix begins the name of each Parquet file.
	TablePrefix = "brisk-"
)

// The folders of blobs. A cluster keeps ShardFolders for each shard, and a single server has OwnFolders. TableFolders are a store of their own.
var (
	ShardFolders    = []string{"state"}
	SharedFolders   = []string{"catalog", "runs"}
	HandoverFolders = []string{"handovers"}
	TableFolders    = []string{archiveFolder, hourlyFolder, lastingFolder}
	OwnFolders      = slices.Concat(ShardFolders, SharedFolders)
	Folders         = slices.Concat(OwnFolders, TableFolders)
)

func partitionOf(shard int) string { return fmt.Sprint("shard=", shard) }

// TableFoldersOf returns a shard's share of TableFolders.
func TableFoldersOf(shard int) (folders []string) {
	for _, folder := range TableFolders {
		folders = append(folders, folder+"/"+partitionOf(shard))
	}
	return folders
}

// The records. Each names files of its own folder, and a run's those of its catalog too.
const (
	checkpointRecord = "checkpoint"
	archiveRecord    = "archive"
	hourlyRecord     = "hourly"
	auditRecord      = "audit"
	// CatalogRecord is changed by work that may take many minutes.
	CatalogRecord = "catalog"
	runsRecord    = "runs"
)

// FilesInUse returns the names of the blobs that the records refer to, each with what checks its content.
func FilesInUse(ctx context.Context, records storage.Records) (map[string]func([]byte) error, error) {
	var index archiveIndex
	var hourly hourlyTable
	own, err := ownFilesInUse(ctx, records)
	err = errors.Join(err, getRecord(ctx, records, archiveRecord, &index), getRecord(ctx, records, hourlyRecord, &hourly))
	checks := map[string]func([]byte) error{}
	for _, name := range own {
		checks[name] = stored.Verify
	}
	for _, file := range index.all() {
		checks[file.Name] = file.verify
	}
	for _, file := range hourly.Days {
		// One that is being written for the first time is not there yet.
		if file.Digest != 0 {
			checks[file.Name] = func(data []byte) error {
				_, err := archivefile.Open(bytes.NewReader(data), int64(len(data)))
				return err
			}
		}
	}
	return checks, err
}

func ownFilesInUse(ctx context.Context, records storage.Records) ([]string, error) {
	var (
		state   checkpoint
		catalog catalogState
		history run.History
	)
	err := errors.Join(getRecord(ctx, records, checkpointRecord, &state), getRecord(ctx, records, CatalogRecord, &catalog), getRecord(ctx, records, runsRecord, &history))
	return slices.Concat(state.files(), catalog.files(), history.Files()), err
}

// A write of a record that fails may have been made all the same. So a file stays while either the records or this server's memory name it.

func (s *Service) ownInUse(ctx context.Context) ([]string, error) {
	names, err := ownFilesInUse(ctx, s.files.Records)
	s.counter.mutex.Lock()
	defer s.counter.mutex.Unlock()
	return slices.Concat(names, s.counter.saved.files(), s.catalogs.current.Load().files(), s.History().Files()), err
}

// tablesInUse needs archive.working.
func (s *Service) tablesInUse(ctx context.Context) ([]string, error) {
	var index archiveIndex
	var hourly hourlyTable
	err := errors.Join(getRecord(ctx, s.files.Records, archiveRecord, &index), getRecord(ctx, s.files.Records, hourlyRecord, &hourly))
	return slices.Concat(namesOf(index.all()), hourly.files(), namesOf(s.archive.index.Load().all()), s.archive.hourly.files()), err
}

// IsLoss reports whether an error says that stored data is gone for good, so that trying again is of no use.
func IsLoss(err error) bool {
	return errors.Is(err, stored.ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

// files makes and deletes blobs. A blob is written first and named in a record
// after, so a crash leaves at worst one that nothing names, which sweep deletes.
type files struct {
	Stores
	inUse func(context.Context) ([]string, error)
	mutex sync.Mutex
	held  map[string]int
	// A file is deleted once it has been unused for grace.
	grace       time.Duration
	unusedSince map[string]time.Time
	now         func() time.Time
	// totals has the bytes in each folder, as of the last sweep.
	totals atomic.Pointer[map[string]int64]
}

// hold keeps some files from being swept, whatever the records say, until release.
func (f *files) hold(names ...string) (release func()) {
	add := func(count int) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		for _, name := range names {
			if f.held[name] += count; f.held[name] == 0 {
				delete(f.held, name)
			}
		}
	}
	add(1)
	return func() { add(-1) }
}

// holds is some holds that end together.
type holds []func()

func (h *holds) release() {
	for _, release := range *h {
		release()
	}
	*h = nil
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

func newFileName(prefix string) string { return prefix + "-" + randomName(16) }

// put writes a file, and holds it. Writing stops when the context ends.
func (f *files) put(ctx context.Context, name string, held *holds, write func(io.Writer) error) error {
	*held = append(*held, f.hold(name))
	return f.Blobs.Put(name, func(out io.Writer) error { return write(contextWriter{ctx, out}) })
}

func writeAll(data []byte) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	}
}

type contextWriter struct {
	ctx context.Context
	out io.Writer
}

func (w contextWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(data)
}

// openAs opens a file and reads it. Its errors name the file.
func openAs[T any](blobs storage.Blobs, name string, read func(*stored.File) (T, error)) (value T, err error) {
	file, err := blobs.Open(name)
	if err != nil {
		return value, err
	}
	if value, err = read(file); err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// sweep deletes the files that are neither named in a record nor held. It returns the bytes that stay, by folder.
func (f *files) sweep(ctx context.Context) (map[string]int64, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// The list comes first: if the records can then still be read under a lease, it has none of a successor's files.
	sizes, err := f.Blobs.List()
	if err != nil {
		return nil, err
	}
	used, err := f.inUse(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(used)
	var unused []string
	totals, unusedSince, now := map[string]int64{}, map[string]time.Time{}, f.now()
	for name, size := range sizes {
		if _, isUsed := slices.BinarySearch(used, name); isUsed || f.held[name] > 0 {
			folder, _, _ := strings.Cut(name, "/")
			totals[folder] += size
		} else if unusedSince[name] = cmp.Or(f.unusedSince[name], now); now.Sub(unusedSince[name]).Abs() >= f.grace {
			unused = append(unused, name)
		}
	}
	if f.unusedSince = unusedSince; len(unused) == 0 {
		return totals, nil
	}
	return totals, f.Blobs.Delete(unused)
}
