//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// shrinkMachine holds all memory beyond so many bytes until undo, so that the server, the load and the page cache share
// the rest.
func shrinkMachine(size int) (undo func(), err error) {
	var machine unix.Sysinfo_t
	if err := unix.Sysinfo(&machine); err != nil {
		return nil, err
	}
	excess := int(machine.Totalram)*int(machine.Unit) - size
	if excess <= 0 {
		return func() {}, nil
	}
	held, err := unix.Mmap(-1, 0, excess, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err == nil && machine.Totalswap > 0 {
		err = unix.Mlock(held)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot hold %.1f GB of memory: %w; turn swap off, or give -memory the machine's size",
			float64(excess)/1e9, err)
	}
	// This is what the server would choose on a machine of that size.
	err = os.Setenv("GOMEMLIMIT", fmt.Sprint(size*6/10))
	return func() { _, _ = unix.Munmap(held), os.Unsetenv("GOMEMLIMIT") }, err
}

// uncache drops a folder's files from the page cache, as a reboot does.
func uncache(folder string) error {
	unix.Sync()
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
	})
}
