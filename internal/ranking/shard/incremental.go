package shard

import (
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
)

// incremental counts the live lines again and again, each time from what it has counted before. It has no lock.
type incremental struct {
	env  *env.Env
	last *count.Result
	// scope keeps the layers and the catalog of the last count mapped.
	scope refcount.Scope
	// fullCountTook is how long every line last took to net.
	fullCountTook time.Duration
	// next is nil until the end of a bucket is near.
	next *precount
}

// reset makes the next count net every line.
func (c *incremental) reset() {
	c.last = nil
	c.scope.Release()
	c.dropNext()
}

func (c *incremental) dropNext() {
	if c.next != nil {
		c.next.discard()
		c.next = nil
	}
}

// count returns a result whose changes, if it has any, are since the last one.
func (c *incremental) count(taken *snapshot, at order.Time, jobs []count.Job) *count.Result {
	var scope refcount.Scope
	defer scope.Release()
	if !taken.isFreshWhole {
		c.reset()
	}
	// The count goes on from an earlier result, with the layers that this lacks.
	earlier := c.last
	fresh := taken.fresh
	precounting := c.next
	scope.Adopt(&c.scope)
	// A panic must leave nothing that lacks the fresh layers.
	c.last = nil
	c.next = nil
	if precounting != nil {
		precounting.pending = append(precounting.pending, taken.fresh...)
	}
	isPrecounted := precounting != nil && at >= precounting.at
	if isPrecounted {
		earlier, fresh = precounting.take(&scope)
		precounting = nil
	}
	started := c.env.Now()
	result := taken.Recount(worthRecounting(earlier, taken.Stack, fresh), fresh, jobs)
	if result.Changes == nil {
		c.fullCountTook = c.env.Now().Sub(started)
	}
	// Its changes are since the precount, which the coordinator has never seen.
	if isPrecounted {
		result.Changes = nil
	}
	c.last = result
	c.next = precounting
	c.scope.Retain(taken.references)
	return result
}

// prepare takes the next step of a precount, if the end of a bucket is near. horizon returns that at a time.
func (c *incremental) prepare(
	taken *snapshot, boards []*board.Board, request *CountRequest, horizon func(order.Time) order.Time,
) {
	start, length := nextBucket(boards, request.At)
	lead := min(max(leadFactor*c.fullCountTook, leastLead), length/2)
	if c.next != nil && c.next.at != start {
		c.dropNext()
	}
	switch {
	case c.next == nil && (start-request.At > order.Millis(lead) || c.last.Totals() > maxPrecountTotals):
		return
	case c.next == nil:
		c.next = &precount{at: start}
	case !c.next.isIdle():
		return
	}
	stack := taken.Stack
	stack.Since = horizon(start)
	c.next.step(c.env, stack, taken.references, jobsOf(boards, start, request.Regions))
}
