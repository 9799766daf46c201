package storage

import (
	"context"
	"sync"
	"sync/atomic"
)

// SharedRecords are Records that several servers change.
// Those that come with a lease fail once it has passed to another.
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

// Unshared returns the records of a single server as SharedRecords. Exclusive then only keeps out the server's other
// goroutines, and is no transaction. The records with the given names are kept in memory alone.
func Unshared(records Records, inMemory ...string) SharedRecords {
	u := &unshared{Records: records, inMemory: map[string]*atomic.Pointer[[]byte]{}}
	for _, name := range inMemory {
		u.inMemory[name] = new(atomic.Pointer[[]byte])
		u.inMemory[name].Store(new([]byte))
	}
	return u
}

type unshared struct {
	Records
	inMemory map[string]*atomic.Pointer[[]byte]
	// locks has a *sync.Mutex for each name that Exclusive has been given.
	locks sync.Map
}

func (u *unshared) Exclusive(_ context.Context, name string, work func(Records) error) error {
	found, _ := u.locks.LoadOrStore(name, new(sync.Mutex))
	lock := found.(*sync.Mutex)
	lock.Lock()
	defer lock.Unlock()
	return work(u)
}

func (u *unshared) Get(ctx context.Context, name string) ([]byte, error) {
	if value := u.inMemory[name]; value != nil {
		return *value.Load(), nil
	}
	return u.Records.Get(ctx, name)
}

func (u *unshared) Put(ctx context.Context, name string, data []byte) error {
	if value := u.inMemory[name]; value != nil {
		value.Store(&data)
		return nil
	}
	return u.Records.Put(ctx, name, data)
}
