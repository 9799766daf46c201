package refcount

import (
	"sync"

	"golang.org/x/sync/singleflight"
)

// Cache shares one value for each key, for as long as any scope holds it. The zero value is empty.
type Cache[V any] struct {
	loading singleflight.Group

	mutex   sync.Mutex
	entries map[string]*entry[V]
}

type entry[V any] struct {
	value V
	count *Count
}

// Get returns a key's value, which is valid until the scope is released. If nobody holds the value, load makes it,
// and puts what it needs into the scope that it is given. Callers that come meanwhile share that load.
func (c *Cache[V]) Get(key string, scope *Scope, load func(*Scope) (V, error)) (V, error) {
	found := c.retain(key, scope)
	for found == nil {
		_, err, _ := c.loading.Do(key, func() (_ any, err error) {
			found, err = c.load(key, scope, load)
			return nil, err
		})
		if err != nil {
			var none V
			return none, err
		}
		if found == nil {
			// Another caller has loaded the value, and may have released it again by now.
			found = c.retain(key, scope)
		}
	}
	return found.value, nil
}

func (c *Cache[V]) retain(key string, scope *Scope) *entry[V] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found := c.entries[key]
	if found == nil || !scope.TryRetain(found.count) {
		return nil
	}
	return found
}

func (c *Cache[V]) load(key string, scope *Scope, load func(*Scope) (V, error)) (*entry[V], error) {
	// An earlier load may have ended since the caller looked.
	if found := c.retain(key, scope); found != nil {
		return found, nil
	}
	var resources Scope
	defer resources.Release()
	value, err := load(&resources)
	if err != nil {
		return nil, err
	}
	loaded := &entry[V]{value: value}
	resources.Defer(func() { c.remove(key, loaded) })
	loaded.count = resources.Share()
	scope.Adopt(&resources)

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		c.entries = map[string]*entry[V]{}
	}
	c.entries[key] = loaded
	return loaded, nil
}

func (c *Cache[V]) remove(key string, freed *entry[V]) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries[key] == freed {
		delete(c.entries, key)
	}
}
