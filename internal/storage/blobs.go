package storage

import (
	"io"

	"github.com/brisk/brisk/internal/base/stored"
)

// Blobs keeps files, under names of the form folder/name, or with partitions between for Parquet. Only the hourly table's are ever put again.
type Blobs interface {
	// Put makes a file, durably, that holds all that write writes or does not exist.
	Put(name string, write func(io.Writer) error) error
	// Open's error wraps fs.ErrNotExist for a file that is not there.
	Open(name string) (*stored.File, error)
	// List returns the size of each file.
	List() (map[string]int64, error)
	// Delete may leave files for a later call. Those that are open stay readable.
	Delete(names []string) error
}
