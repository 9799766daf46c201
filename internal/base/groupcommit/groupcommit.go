// Package groupcommit lets concurrent callers share the cost of one durable write.
//
// Items that arrive while a commit is under way form the next group. Groups are committed one at a time, in the order
// of arrival, and no item waits for a timer. A goroutine runs only while there is something to commit.
package groupcommit

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/base/supervise"
)

// NoLimit makes Add take items however many are waiting.
const NoLimit = math.MaxInt

// The errors of Add.
var (
	ErrFull   = errors.New("too many are waiting to be committed")
	ErrClosed = errors.New("nothing more is committed")
)

// Committer gathers items into groups, and commits those. Set its exported fields before the first call.
type Committer[Item, Result any] struct {
	// Commit writes a group, and returns one result for each item. Its error or panic fails the whole group.
	Commit func(items []Item) ([]Result, error)
	// MaxItems, unless it is 0, ends a group once it has so many items.
	MaxItems int
	// MaxBytes ends a group once the Bytes of its items come to so many. It has no effect if Bytes is nil.
	MaxBytes int
	Bytes    func(Item) int

	mutex sync.Mutex
	// groups are those that wait for their commit, oldest first.
	groups []*group[Item, Result]
	// waiting counts their items.
	waiting   int
	isRunning bool
	isClosed  bool
	running   sync.WaitGroup
}

type group[Item, Result any] struct {
	items   []Item
	bytes   int
	results []Result
	err     error
	done    chan struct{}
}

// Ticket stands for the items of one call of Add.
type Ticket[Item, Result any] struct {
	group *group[Item, Result]
	last  int
}

// Wait returns the result of the last of the items, once their group has been committed.
func (t Ticket[Item, Result]) Wait() (Result, error) {
	<-t.group.done
	if t.group.err != nil {
		var none Result
		return none, t.group.err
	}
	return t.group.results[t.last], nil
}

// Add puts one or more items into the same group. It returns ErrFull if limit or more items are waiting already.
func (c *Committer[Item, Result]) Add(limit int, items ...Item) (Ticket[Item, Result], error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.isClosed {
		return Ticket[Item, Result]{}, ErrClosed
	}
	if c.waiting >= limit {
		return Ticket[Item, Result]{}, ErrFull
	}
	g := c.openGroup()
	g.items = append(g.items, items...)
	if c.Bytes != nil {
		for _, item := range items {
			g.bytes += c.Bytes(item)
		}
	}
	c.waiting += len(items)
	if !c.isRunning {
		c.isRunning = true
		c.running.Go(c.commitAll)
	}
	return Ticket[Item, Result]{group: g, last: len(g.items) - 1}, nil
}

// openGroup returns the newest group, or a new one if that is full.
func (c *Committer[Item, Result]) openGroup() *group[Item, Result] {
	if len(c.groups) > 0 {
		newest := c.groups[len(c.groups)-1]
		isFull := c.MaxItems > 0 && len(newest.items) >= c.MaxItems || c.Bytes != nil && newest.bytes >= c.MaxBytes
		if !isFull {
			return newest
		}
	}
	g := &group[Item, Result]{done: make(chan struct{})}
	c.groups = append(c.groups, g)
	return g
}

func (c *Committer[Item, Result]) commitAll() {
	for {
		// Callers that are ready to run get into this group, and so share its cost.
		runtime.Gosched()
		g := c.takeGroup()
		if g == nil {
			return
		}
		g.err = supervise.Catch(func() (err error) {
			g.results, err = c.Commit(g.items)
			return err
		})
		close(g.done)
	}
}

// takeGroup returns the oldest group. If there is none, it notes that the goroutine ends, and returns nil.
func (c *Committer[Item, Result]) takeGroup() *group[Item, Result] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.groups) == 0 {
		c.isRunning = false
		return nil
	}
	g := c.groups[0]
	c.groups = slices.Delete(c.groups, 0, 1)
	c.waiting -= len(g.items)
	return g
}

// Close makes Add refuse further items. Those that it has taken are still committed.
func (c *Committer[Item, Result]) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.isClosed = true
}

// CloseIfIdle is Close, unless items are waiting or being committed. It reports whether the committer is closed.
func (c *Committer[Item, Result]) CloseIfIdle() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isRunning {
		c.isClosed = true
	}
	return c.isClosed
}

// Drain is Close, and then waits until all the items that were taken have been committed.
func (c *Committer[Item, Result]) Drain() {
	c.Close()
	c.running.Wait()
}
