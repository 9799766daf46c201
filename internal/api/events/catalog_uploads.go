package events

import (
	"sync/atomic"

	"github.com/brisk/brisk/internal/api/route"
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
	reading route.Semaphore
	// spooledBytes counts the bodies that are in memory.
	spooledBytes atomic.Int64
}

func newCatalogUploads() *catalogUploads {
	return &catalogUploads{
		slots:   make(chan struct{}, maxCatalogUploads),
		reading: make(route.Semaphore, maxCatalogReaders),
	}
}
