// Package files writes the service's files, and deletes those that are no longer needed.
//
// # The life of a file
//
// A file is pinned, then written, then named in a record, and only then unpinned. It is never changed. When a later
// record no longer names it, a sweep deletes it.
//
// The invariant is that every file which a record names exists. A sweep keeps all files that are pinned or named, and
// a file is one or the other from before it exists. So a crash leaves at worst a file that nothing names, which the
// next sweep deletes. Two cases need more care:
//
//   - A write of a record that seems to fail may have been made. So a file stays while either the stored record or
//     this server's memory names it.
//   - Pins are not seen by other servers. So a cluster deletes a file only after it has been unused for a grace period.
//
// Deleting a file does not disturb those who have it open. Package refcount says how long its bytes stay mapped.
package files

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/storage"
)

// Options describe a Set.
type Options struct {
	Blobs storage.Blobs
	// Folders are those of the blobs that belong to the set.
	Folders []string
	// InUse returns the files that the stored records name, and those that this server's copies of the records name.
	InUse func(context.Context) ([]string, error)
	// Grace is how long a file must have been unused before a sweep deletes it.
	Grace time.Duration
	Now   func() time.Time
}

// Set is the files in some folders, which one server at a time sweeps.
type Set struct {
	options Options
	// bytesByFolder is as of the last sweep.
	bytesByFolder atomic.Pointer[map[string]int64]

	// mutex is held throughout a sweep, so that no file is pinned or unpinned between its steps.
	mutex       sync.Mutex
	pins        map[string]int
	unusedSince map[string]time.Time
}

// NewSet reads nothing.
func NewSet(options Options) *Set {
	s := &Set{options: options, pins: map[string]int{}}
	s.bytesByFolder.Store(&map[string]int64{})
	return s
}

// Blobs returns the store that has the files.
func (s *Set) Blobs() storage.Blobs { return s.options.Blobs }

// Pin keeps some files from being swept, whatever the records say, until the scope is released.
func (s *Set) Pin(scope *refcount.Scope, names ...string) {
	s.addPins(names, 1)
	scope.Defer(func() { s.addPins(names, -1) })
}

func (s *Set) addPins(names []string, change int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, name := range names {
		s.pins[name] += change
		if s.pins[name] == 0 {
			delete(s.pins, name)
		}
	}
}

// Put pins a file and writes it. Writing stops when the context ends.
func (s *Set) Put(ctx context.Context, name string, scope *refcount.Scope, write func(io.Writer) error) error {
	s.Pin(scope, name)
	return Put(ctx, s.options.Blobs, name, write)
}

// list returns the sizes of the set's files.
func (s *Set) list() (map[string]int64, error) {
	sizes, err := s.options.Blobs.List()
	maps.DeleteFunc(sizes, func(name string, _ int64) bool {
		return !slices.Contains(s.options.Folders, folderOf(name))
	})
	return sizes, err
}

func folderOf(name string) string {
	folder, _, _ := strings.Cut(name, "/")
	return folder
}

// findUnused returns the files that are neither named nor pinned, and notes the sizes of the others.
func (s *Set) findUnused(ctx context.Context) ([]string, error) {
	// The list comes first. If the records can then still be read under a lease, it has none of a successor's files.
	sizes, err := s.list()
	if err != nil {
		return nil, err
	}
	used, err := s.options.InUse(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(used)
	var unused []string
	bytesByFolder := map[string]int64{}
	for name, size := range sizes {
		if _, isUsed := slices.BinarySearch(used, name); isUsed || s.pins[name] > 0 {
			bytesByFolder[folderOf(name)] += size
		} else {
			unused = append(unused, name)
		}
	}
	s.bytesByFolder.Store(&bytesByFolder)
	return unused, nil
}

// Sweep deletes the files that have been unused for the grace period. It reports whether it has found none unused.
func (s *Set) Sweep(ctx context.Context) (isClean bool, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	unused, err := s.findUnused(ctx)
	if err != nil {
		return false, err
	}
	now := s.options.Now()
	unusedSince := map[string]time.Time{}
	var due []string
	for _, name := range unused {
		unusedSince[name] = cmp.Or(s.unusedSince[name], now)
		if now.Sub(unusedSince[name]).Abs() >= s.options.Grace {
			due = append(due, name)
		}
	}
	s.unusedSince = unusedSince
	if len(due) == 0 {
		return len(unused) == 0, nil
	}
	return false, s.options.Blobs.Delete(due)
}

// SweepNow deletes the unused files without a grace period. It returns how many of them are still there,
// as they are while a backup is being made.
func (s *Set) SweepNow(ctx context.Context) (left int, _ error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	unused, err := s.findUnused(ctx)
	if err != nil || len(unused) == 0 {
		return 0, err
	}
	if err := s.options.Blobs.Delete(unused); err != nil {
		return 0, err
	}
	present, err := s.list()
	for _, name := range unused {
		if _, isThere := present[name]; isThere {
			left++
		}
	}
	return left, err
}

// AddSizes adds the bytes in each folder, as of the last sweep, to some totals.
func (s *Set) AddSizes(totals map[string]int64) {
	for folder, size := range *s.bytesByFolder.Load() {
		totals[folder] += size
	}
}
