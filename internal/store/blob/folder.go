// Package blob keeps immutable files in a folder.
package blob

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"

	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/stored"
)

const (
	extension  = ".brisk"
	unfinished = ".unfinished"
	// A smaller file is read, since a process may have only so many mappings.
	leastMappedBytes = 1 << 20
	// Syncing as it goes keeps a large file from holding up the log's next sync.
	syncEveryBytes = 8 << 20
)

// Folder is a ranking.Blobs. It leaves alone all but the .brisk files in its own subfolders.
type Folder struct {
	path       string
	subfolders []string
}

// NewFolder returns the blobs in the given subfolders of a folder that exists.
func NewFolder(path string, subfolders []string) *Folder { return &Folder{path, subfolders} }

func (f *Folder) pathOf(name string) string {
	return filepath.Join(f.path, filepath.FromSlash(name)) + extension
}

// Put implements ranking.Blobs.
func (f *Folder) Put(name string, write func(io.Writer) error) error {
	path := f.pathOf(name)
	err := os.Mkdir(filepath.Dir(path), 0o700)
	if err == nil {
		err = Sync(f.path)
	} else if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	if err == nil {
		err = WriteFile(path, write)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ranking.ErrNoSpace, err)
	}
	return err
}

// WriteFile makes a file, durably, that holds all that write writes or does not exist.
func WriteFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path+unfinished, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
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
		if written, s.unsynced = written+n, s.unsynced+n; err == nil && s.unsynced == syncEveryBytes {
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

// Open implements ranking.Blobs.
func (f *Folder) Open(name string) (*stored.File, error) {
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
	opened := &stored.File{Bytes: mapped}
	runtime.AddCleanup(opened, func(mapped mmap.MMap) { _ = mapped.Unmap() }, mapped) // a failure only wastes addresses
	return opened, nil
}

// List implements ranking.Blobs. A file that is being written, or was left by a crash, has the name that it was to get.
func (f *Folder) List() (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, subfolder := range f.subfolders {
		entries, err := os.ReadDir(filepath.Join(f.path, subfolder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			name, isOurs := strings.CutSuffix(strings.TrimSuffix(entry.Name(), unfinished), extension)
			if info, err := entry.Info(); isOurs && err == nil && info.Mode().IsRegular() {
				sizes[subfolder+"/"+name] = info.Size()
			}
		}
	}
	return sizes, nil
}

func (f *Folder) deletionLock() *flock.Flock { return flock.New(filepath.Join(f.path, "backup.lock")) }

// Delete implements ranking.Blobs. It deletes nothing while any process is in Keep.
func (f *Folder) Delete(names []string) error {
	lock := f.deletionLock()
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	var failures []error
	for _, name := range names {
		for _, path := range []string{f.pathOf(name), f.pathOf(name) + unfinished} {
			if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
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
