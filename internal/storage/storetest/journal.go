// Package storetest has the conformance suites that every store of a kind must pass.
package storetest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

// Opener returns a store on one test's data. Each further call is a restart, after which the earlier store is not used.
type Opener[Store any] func() Store

// Journal checks a queue.Journal.
func Journal(t *testing.T, open Opener[queue.Journal]) {
	ctx := t.Context()
	store := open()
	readAll := func(key, after int64) (all []string) {
		for {
			batches, err := store.ReadBatches(ctx, key, after+int64(len(all)))
			testenv.Must(t, err)
			if len(batches) == 0 {
				return all
			}
			for _, batch := range batches {
				all = append(all, string(batch))
			}
		}
	}
	var want []string
	for position := int64(1); position <= 300; position++ {
		want = append(want, fmt.Sprint("batch\x00\xff", position))
		testenv.Must(t, store.AppendBatch(ctx, 1<<62, position, []byte(want[position-1])))
	}
	for _, position := range []int64{0, 1, 300, 302} {
		if store.AppendBatch(ctx, 1<<62, position, []byte("out of turn")) == nil {
			t.Fatalf("a batch is taken at position %d, after 300", position)
		}
	}
	var winners atomic.Int32
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if store.AppendBatch(ctx, 2, 1, []byte("first")) == nil {
				winners.Add(1)
			}
		})
	}
	writers.Wait()
	testenv.Same(t, winners.Load(), 1)

	store = open()
	testenv.Same(t, readAll(1<<62, 0), want)
	testenv.Same(t, readAll(1<<62, 298), want[298:])
	keys, err := store.QueueKeys(ctx)
	testenv.Must(t, err)
	testenv.Same(t, keys, []int64{2, 1 << 62})
	testenv.Must(t, store.DeleteBatches(ctx, 1<<62))
	testenv.Same(t, readAll(1<<62, 0), nil)
	testenv.Same(t, readAll(2, 0), []string{"first"})
}
