package ranking

import (
	"context"
	"errors"
	"io"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/stored"
)

// ErrNoSpace is wrapped by a store's error when its disk is full.
var ErrNoSpace = errors.New("the disk is full")

// Batch is an entry of the log: the events of one request.
type Batch struct {
	// Position counts from 1, and is never used twice.
	Position int64
	// Stored is when the batch was accepted, and Newest the time of its newest event.
	Stored, Newest order.Time
	// Data is an order.Batch.
	Data []byte
}

// LogState sums up a log.
type LogState struct {
	// Last is the last position that was ever given.
	Last int64
	// The rest is about the batches that have not been trimmed.
	Bytes                int64
	OldestStored, Newest order.Time
}

// Log keeps accepted batches in order.
type Log interface {
	// Append returns the batch's position once it is durable.
	Append(ctx context.Context, batch Batch) (int64, error)
	// Read returns the next batches after a position: at least one if there is any, and about maxBytes at most.
	// A batch without data stands for those up to its position that the log has lost.
	Read(ctx context.Context, after int64, maxBytes int) ([]Batch, error)
	// Trim drops the batches up to a position.
	Trim(ctx context.Context, through int64) error
	State(ctx context.Context) (LogState, error)
}

// Records keeps small documents: a few that say what the files mean, and the listings.
type Records interface {
	// Get returns nil for a name that was never put.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put replaces a document, atomically and durably.
	Put(ctx context.Context, name string, data []byte) error
	// Each visits the documents whose names have a prefix.
	Each(ctx context.Context, prefix string, visit func(name string, data []byte) error) error
}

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

// Stores are all that the service keeps its data in.
type Stores struct {
	Log     Log
	Records Records
	// Blobs has OwnFolders, and Tables has TableFolders, which other programs read too.
	Blobs, Tables Blobs
}
