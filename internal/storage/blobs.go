package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
)

// Blobs keeps files, under names of the form folder/name. Parquet files have partitions between the two.
// Only the files of the hourly table are ever put again.
type Blobs interface {
	// Put makes a file, durably. The file holds all that write writes, or does not exist.
	Put(name string, write func(io.Writer) error) error
	// Open returns a file's bytes, which are valid until the scope is released.
	// Its error wraps fs.ErrNotExist for a file that is not there.
	Open(name string, scope *refcount.Scope) (*stored.File, error)
	// List returns the size of each file.
	List() (map[string]int64, error)
	// Delete may leave files for a later call. Those that are open stay readable.
	Delete(names []string) error
}

// OpenAs opens a file and parses it. Errors from parsing name the file.
func OpenAs[T any](blobs Blobs, name string, scope *refcount.Scope, parse func(*stored.File) (T, error)) (T, error) {
	var none T
	file, err := blobs.Open(name, scope)
	if err != nil {
		return none, err
	}
	value, err := parse(file)
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// OpenChecked opens a file whose bytes pass a check.
func OpenChecked(blobs Blobs, name string, scope *refcount.Scope, check func([]byte) error) (*stored.File, error) {
	return OpenAs(blobs, name, scope, func(file *stored.File) (*stored.File, error) {
		return file, check(file.Bytes)
	})
}

// WriteBytes returns the argument of Put for content that is in memory.
func WriteBytes(data []byte) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	}
}

// IsLoss reports whether an error says that stored data is gone for good, so that trying again is of no use.
func IsLoss(err error) bool {
	return errors.Is(err, stored.ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}
