package checkout

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/payment"
)

const shortestRest, longestRest = 2 * time.Second, time.Minute

// pacer paces the work on checkouts. None of it needs to outlive the process. The zero value is ready.
type pacer struct {
	mutex sync.Mutex
	// busy has a channel for each hold that is being worked on, which is closed when that ends.
	busy  map[string]chan struct{}
	rests map[string]rest
	// sweptAt is when old rests were last dropped.
	sweptAt time.Time

	failures   atomic.Int64
	failureLog throttle.Throttle
}

type rest struct {
	since time.Time
	span  time.Duration
}

// withHold lets a double click, a webhook and the shopper's return take turns.
func (c *pacer) withHold(ctx context.Context, id string, work func() error) error {
	for {
		c.mutex.Lock()
		other := c.busy[id]
		if other == nil {
			break
		}
		c.mutex.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return payment.ErrBusy
		}
	}
	if c.busy == nil {
		c.busy = map[string]chan struct{}{}
	}
	c.busy[id] = make(chan struct{})
	c.mutex.Unlock()
	defer func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		close(c.busy[id])
		delete(c.busy, id)
	}()
	return work()
}

// rest spares the provider questions about a checkout for a while, and for longer each time that it is stuck.
func (c *pacer) rest(id string, now time.Time, isStuck bool) {
	span := shortestRest
	if isStuck {
		c.mutex.Lock()
		span = min(max(2*c.rests[id].span, span), longestRest)
		c.mutex.Unlock()
	}
	c.restFor(id, now, span)
}

func (c *pacer) restFor(id string, now time.Time, span time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.rests == nil {
		c.rests = map[string]rest{}
	}
	// A checkout that another server settles is never forgotten here.
	if live.HasPassed(longestRest, c.sweptAt, now) {
		maps.DeleteFunc(c.rests, func(_ string, old rest) bool {
			return live.HasPassed(max(old.span, longestRest)+longestRest, old.since, now)
		})
		c.sweptAt = now
	}
	c.rests[id] = rest{now, span}
}

func (c *pacer) isResting(id string, now time.Time) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return !live.HasPassed(c.rests[id].span, c.rests[id].since, now)
}

func (c *pacer) forget(id string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.rests, id)
}
