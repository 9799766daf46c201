package serving

import (
	"maps"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

// spareWeight bounds the runs that stay open besides the live one and the one read last.
// It counts ranked products, and comes to about 400 MB.
const spareWeight = 10_000_000

// runCache keeps runs open between reads. It is no general cache, since the live run and all that it reads from must
// stay whatever they weigh, and since a run's weight is in lists that it derives after it is opened.
type runCache struct {
	blobs    storage.Blobs
	editions *catalogs.Editions
	shared   refcount.Cache[*run.Run]

	mutex sync.Mutex
	// kept has the cache's own reference to each run.
	kept map[string]*refcount.Scope
	// losses has the error of each damaged run, so that its file is checked only once.
	losses map[string]error
	// read lists the runs in kept, the one that was read last first.
	read []*run.Run
}

// open returns the same value for an id for as long as anybody holds the run.
func (c *runCache) open(id string, scope *refcount.Scope) (*run.Run, error) {
	c.mutex.Lock()
	err := c.losses[id]
	c.mutex.Unlock()
	if err != nil {
		return nil, err
	}
	load := c.loader(id)
	opened, err := c.shared.Get(id, scope, load)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if storage.IsLoss(err) {
		c.losses[id] = err
	}
	if err == nil && c.kept[id] == nil {
		c.kept[id] = &refcount.Scope{}
		c.read = append(c.read, opened)
		// The caller holds the run, so this loads nothing.
		_, err = c.shared.Get(id, c.kept[id], load)
	}
	return opened, err
}

// loader returns what opens a run's file. The run holds its catalog, and the runs that it builds on.
func (c *runCache) loader(id string) func(*refcount.Scope) (*run.Run, error) {
	return func(scope *refcount.Scope) (*run.Run, error) {
		opener := run.Opener{
			Edition: func(version run.CatalogVersion) (*run.Edition, error) { return c.editions.Edition(version, scope) },
			Parent:  func(id string) (*run.Run, error) { return c.shared.Get(id, scope, c.loader(id)) },
		}
		return storage.OpenAs(c.blobs, run.FileName(id), scope, func(file *stored.File) (*run.Run, error) {
			return run.Open(file, opener)
		})
	}
}

// openIfSound returns nil for an empty id or a damaged run. One board's lists, or its changes of rank, are not worth
// the loss of all the rest.
func (c *runCache) openIfSound(id string, scope *refcount.Scope) (*run.Run, error) {
	if id == "" {
		return nil, nil
	}
	opened, err := c.open(id, scope)
	if storage.IsLoss(err) {
		return nil, nil
	}
	return opened, err
}

// drop gives up the cache's reference to a run. The caller holds c.mutex.
func (c *runCache) drop(id string) {
	if scope := c.kept[id]; scope != nil {
		scope.Release()
		delete(c.kept, id)
	}
}

// noteRead keeps some runs, and closes those that were read longest ago and weigh more than spare together.
// So asking for each kept run in turn cannot exhaust memory.
func (c *runCache) noteRead(wanted []*run.Run, spare int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, other := range c.read {
		if slices.Contains(wanted, other) {
			continue
		}
		if weight := other.Weight(wanted); weight <= spare {
			spare -= weight
			wanted = append(wanted, other)
		} else {
			c.drop(other.ID)
		}
	}
	c.read = wanted
}

// keepOnly closes the runs whose files are not among the given ones.
func (c *runCache) keepOnly(names []string) {
	isGone := func(id string) bool { return !slices.Contains(names, run.FileName(id)) }
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for id := range c.kept {
		if isGone(id) {
			c.drop(id)
		}
	}
	c.read = slices.DeleteFunc(c.read, func(other *run.Run) bool { return isGone(other.ID) })
	maps.DeleteFunc(c.losses, func(id string, _ error) bool { return isGone(id) })
}
