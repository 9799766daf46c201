// Package blob keeps immutable files in a folder.
package blob

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// A smaller file is read, since a process may have only so many mappings.
	leastMappedBytes = 1 << 20
	// Syncing as it goes keeps a large file from holding up the log's next sync.
	syncEveryBytes = 8 << 20
)

// Folder is a storage.Blobs. It leaves alone all but its own files in its own subfolders.
type Folder struct {
	path       string
	subfolders []string
}

// NewFolder returns the blobs in the given subfolders of a folder that exists.
func NewFolder(path string, subfolders []string) *Folder { return &Folder{path, subfolders} }

func (f *Folder) pathOf(name string) string {
	return filepath.Join(f.path, filepath.FromSlash(fileOf(name)))
}

// makeFolder makes a folder and those above it, durably.
func makeFolder(path string) error {
	err := os.Mkdir(path, 0o700)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = os.Mkdir(path, 0o700)
		}
	}
	if err == nil {
		return Sync(filepath.Dir(path))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Put implements storage.Blobs.
func (f *Folder) Put(name string, write func(io.Writer) error) error {
	path := f.pathOf(name)
	err := makeFolder(filepath.Dir(path))
	if err == nil {
		err = WriteFile(path, write)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", storage.ErrNoSpace, err)
	}
	return err
}

// WriteFile makes a file, durably, that holds all that write writes or does not exist.
func WriteFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(unfinishedOf(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(&syncing{file: file}, 256<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return Sync(filepath.Dir(path))
}

type syncing struct {
	file     *os.File
	unsynced int
}

func (s *syncing) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = s.file.Write(data[written:min(len(data), written+syncEveryBytes-s.unsynced)])
		written += n
		s.unsynced += n
		if err == nil && s.unsynced == syncEveryBytes {
			s.unsynced, err = 0, s.file.Sync()
		}
	}
	return written, err
}

// Sync makes a file, or a folder's list of files, durable.
func Sync(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it syncs nothing that is open only for reading
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Open implements storage.Blobs.
func (f *Folder) Open(name string, scope *refcount.Scope) (*stored.File, error) {
	file, err := os.Open(f.pathOf(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < leastMappedBytes {
		content := make([]byte, info.Size())
		_, err = io.ReadFull(file, content)
		return &stored.File{Bytes: content}, err
	}
	mapped, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", file.Name(), err)
	}
	scope.Defer(func() {
		// Unmapping a large file that has been deleted takes long, and the last to release it may be a reader.
		go mapped.Unmap() //nolint:errcheck // a failure only wastes addresses
	})
	return &stored.File{Bytes: mapped}, nil
}

// List implements storage.Blobs. A file that is being written, or was left by a crash, has the name that it was to get.
func (f *Folder) List() (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, subfolder := range f.subfolders {
		if err := f.list(subfolder, sizes); err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func (f *Folder) list(folder string, sizes map[string]int64) error {
	entries, err := os.ReadDir(filepath.Join(f.path, filepath.FromSlash(folder)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if path := folder + "/" + entries[i].Name(); entries[i].IsDir() && isPartition(path) {
			err = f.list(path, sizes)
		} else if name, isOurs := nameOf(path); isOurs {
			if info, err := entries[i].Info(); err == nil && info.Mode().IsRegular() {
				sizes[name] = info.Size()
			}
		}
	}
	return err
}

// deletionMutex lets one goroutine at a time try a deletion lock. Otherwise one deletion would take another for a
// backup, and delete nothing. It is not a Folder's own, since several areas share a folder.
var deletionMutex sync.Mutex

func (f *Folder) deletionLock() *flock.Flock { return flock.New(filepath.Join(f.path, "backup.lock")) }

// Delete implements storage.Blobs. It deletes nothing while any process is in Keep.
func (f *Folder) Delete(names []string) error {
	deletionMutex.Lock()
	defer deletionMutex.Unlock()
	lock := f.deletionLock()
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	var failures []error
	for _, name := range names {
		for _, file := range []string{f.pathOf(name), unfinishedOf(f.pathOf(name))} {
			if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
			}
		}
		// A partition goes with its last file. A shard's own stays, since others share its parent.
		for folder := path.Dir(name); isPartition(folder) &&
			!slices.Contains(f.subfolders, folder); folder = path.Dir(folder) {
			if os.Remove(filepath.Join(f.path, filepath.FromSlash(folder))) != nil {
				break
			}
		}
	}
	return errors.Join(append(failures, lock.Unlock())...)
}

// Keep runs work while no file is deleted.
func (f *Folder) Keep(work func() error) error {
	lock := f.deletionLock()
	if err := lock.RLock(); err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}
