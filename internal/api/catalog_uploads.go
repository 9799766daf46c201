package api

import (
	"context"
	"sync/atomic"
)

const (
	// maxCatalogUploads may be under way at once. Most of them only receive a body, which costs little.
	maxCatalogUploads = 256
	// maxCatalogReaders of those are read at once, which costs memory.
	maxCatalogReaders = 8
)

// catalogUploads is what the routes that change the catalog share. An upload takes its turn to be read only once its
// whole body is here, so a slow sender keeps nobody waiting.
type catalogUploads struct {
	slots   chan struct{}
	reading turns
	// spooledBytes counts the bodies that are in memory.
	spooledBytes atomic.Int64
}

func newCatalogUploads() *catalogUploads {
	return &catalogUploads{slots: make(chan struct{}, maxCatalogUploads), reading: make(turns, maxCatalogReaders)}
}

// turns lets as many requests do something at once as it has room for. The others wait for as long as their callers do.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turns) release() { <-t }
