package refcount_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAScopeReleasesTheNewestFirstAndOnlyOnce(t *testing.T) {
	var released []string
	var scope, other refcount.Scope
	scope.Defer(func() { released = append(released, "file") })
	other.Defer(func() { released = append(released, "view") })
	scope.Adopt(&other)

	other.Release()
	testenv.Same(t, len(released), 0)
	scope.Release()
	scope.Release()
	testenv.Same(t, released, []string{"view", "file"})
}

func TestSharedResourcesAreFreedByTheLastRelease(t *testing.T) {
	freed := 0
	var owner, reader, latecomer refcount.Scope
	owner.Defer(func() { freed++ })
	count := owner.Share()
	reader.Retain(count)

	owner.Release()
	if freed != 0 {
		t.Fatal("the resource was freed while a reader held it")
	}
	reader.Release()
	testenv.Same(t, freed, 1)
	if latecomer.TryRetain(count) {
		t.Error("a freed resource was retained again")
	}
}

func TestACacheSharesAValueWhileItIsHeld(t *testing.T) {
	var cache refcount.Cache[int]
	loads := 0
	get := func(scope *refcount.Scope) int {
		value, err := cache.Get("run", scope, func(*refcount.Scope) (int, error) {
			loads++
			return loads, nil
		})
		testenv.Must(t, err)
		return value
	}
	var first, second refcount.Scope
	testenv.Same(t, []int{get(&first), get(&second)}, []int{1, 1})
	first.Release()
	testenv.Same(t, get(&first), 1)

	first.Release()
	second.Release()
	testenv.Same(t, get(&first), 2)
}

func TestAFailedLoadFreesWhatItHadOpened(t *testing.T) {
	var cache refcount.Cache[int]
	var scope refcount.Scope
	damaged := errors.New("damaged")
	isFreed := false
	_, err := cache.Get("run", &scope, func(resources *refcount.Scope) (int, error) {
		resources.Defer(func() { isFreed = true })
		return 0, damaged
	})
	if !errors.Is(err, damaged) || !isFreed {
		t.Errorf("got the error %v, and freed is %t", err, isFreed)
	}
}

func TestConcurrentReadersNeverGetAFreedValue(t *testing.T) {
	var cache refcount.Cache[*atomic.Bool]
	var open atomic.Int64
	get := func(scope *refcount.Scope) (*atomic.Bool, error) {
		return cache.Get("run", scope, func(resources *refcount.Scope) (*atomic.Bool, error) {
			isFreed := new(atomic.Bool)
			open.Add(1)
			resources.Defer(func() {
				isFreed.Store(true)
				open.Add(-1)
			})
			return isFreed, nil
		})
	}
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			for range 2000 {
				var scope refcount.Scope
				isFreed, err := get(&scope)
				if err != nil || isFreed.Load() {
					t.Errorf("a reader got a freed value, or the error %v", err)
				}
				scope.Release()
			}
		})
	}
	readers.Wait()
	testenv.Same(t, open.Load(), 0)
}
