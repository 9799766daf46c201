package storage

import (
	"context"
)

// SharedRecords are Records that several servers change. Those that come with a lease fail once it has passed to another.
type SharedRecords interface {
	Records
	// Exclusive runs work as one transaction, while no other server runs any under that name.
	Exclusive(ctx context.Context, name string, work func(Records) error) error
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
