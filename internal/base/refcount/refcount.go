// Package refcount frees a resource, such as a mapped file, when its last user is done.
//
// Every reference belongs to a Scope. A function that returns bytes of a mapped file, or anything that points into
// them, takes its caller's Scope, and the result is valid until the caller releases that. A type that keeps such a
// value has a Scope of its own, and a Count through which it hands out further references.
package refcount

import (
	"slices"
	"sync/atomic"
)

// Scope holds references that are released together. The zero value is empty. It is for one goroutine at a time.
type Scope struct {
	releases []func()
}

// Defer makes Release call a function.
func (s *Scope) Defer(release func()) { s.releases = append(s.releases, release) }

// Release gives up all references, the newest first. The scope is then empty, and can be used again.
func (s *Scope) Release() {
	releases := s.releases
	s.releases = nil
	for _, release := range slices.Backward(releases) {
		release()
	}
}

// Adopt moves all references of another scope into this one.
func (s *Scope) Adopt(other *Scope) {
	s.releases = append(s.releases, other.releases...)
	other.releases = nil
}

// Replace releases this scope's references, and takes over those of another.
func (s *Scope) Replace(other *Scope) {
	s.Release()
	s.Adopt(other)
}

// Count counts the scopes that share some resources. A nil Count stands for ordinary memory, which needs no counting.
type Count struct {
	references atomic.Int64
	resources  Scope
}

// Share puts all that the scope holds under a new Count, to which the scope then has the first reference.
func (s *Scope) Share() *Count {
	c := &Count{}
	c.resources.Adopt(s)
	c.references.Store(1)
	s.Defer(c.release)
	return c
}

// TryRetain adds a reference, and reports false if the resources have been freed already.
func (s *Scope) TryRetain(c *Count) bool {
	if c == nil {
		return true
	}
	for {
		references := c.references.Load()
		if references == 0 {
			return false
		}
		if c.references.CompareAndSwap(references, references+1) {
			s.Defer(c.release)
			return true
		}
	}
}

// Retain adds a reference. The caller must know that another one is held meanwhile.
func (s *Scope) Retain(c *Count) {
	if !s.TryRetain(c) {
		panic("refcount: retained after the last release")
	}
}

func (c *Count) release() {
	if c.references.Add(-1) == 0 {
		c.resources.Release()
	}
}
