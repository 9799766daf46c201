package serving_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servicetest"
)

// runCounter counts the runs' files that are open.
type runCounter struct {
	storage.Blobs
	open atomic.Int64
}

func (c *runCounter) Open(name string, scope *refcount.Scope) (*stored.File, error) {
	if strings.HasPrefix(name, storage.RunsFolder) {
		c.open.Add(1)
		scope.Defer(func() { c.open.Add(-1) })
	}
	return c.Blobs.Open(name, scope)
}

func TestRunsThatAnExplanationHasOpenedAreClosedAgain(t *testing.T) {
	shop := servicetest.NewShop(t)
	files := &runCounter{Blobs: shop.Stores.Blobs}
	shop.Restart(func() { shop.Stores.Blobs = files })
	for i := range 8 {
		shop.Wait(time.Minute)
		shop.Send(shop.Sale(fmt.Sprint(i), "mug", 1))
		shop.Run()
	}
	usual := files.open.Load()

	standings, err := shop.Explainer.Standings("", "", "mug")
	testenv.Must(t, err)
	if len(standings) < 8 {
		t.Fatalf("the explanation covers only %d runs", len(standings))
	}
	shop.Send(shop.Sale("one more", "mug", 1))
	shop.Run()
	testenv.Same(t, files.open.Load(), usual)

	shop.Restart(func() { testenv.Same(t, files.open.Load(), 0) })
}
