package run

import (
	"sync"
	"sync/atomic"
)

// lazy is a value that is derived when first needed. The zero value is ready.
type lazy[T any] struct {
	value atomic.Pointer[T]
	mutex sync.Mutex
}

// get must be given the same work by every caller.
func (l *lazy[T]) get(derive func() *T) *T {
	if value := l.value.Load(); value != nil {
		return value
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	value := l.value.Load()
	if value == nil {
		value = derive()
		l.value.Store(value)
	}
	return value
}
