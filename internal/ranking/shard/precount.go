package shard

import (
	"time"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
)

const (
	// A precount begins leadFactor times as long before its bucket as the last full count took, and at least leastLead.
	leadFactor = 4
	leastLead  = time.Minute
	// maxPrecountTotals bounds the memory of a precount, to about 2.5 GB.
	maxPrecountTotals = 40_000_000
)

// precount counts for the next bucket in the background, shortly before that begins. Every total changes with a new
// bucket, and its first run would otherwise wait for every line to be netted.
//
// It works in steps. Each brings its result up to date with the lines as they were at one count.
type precount struct {
	// done is closed at the end of the current step, which has result to itself until then.
	done   chan struct{}
	result *count.Result
	// scope keeps the layers and the catalog of the current step mapped.
	scope refcount.Scope
	// pending has the layers that were sealed after those.
	pending []*count.Layer
	// at is the start of the bucket.
	at order.Time
}

// nextBucket returns when the first of some boards begins a new bucket, and the length of the shortest bucket.
func nextBucket(boards []*board.Board, at order.Time) (start order.Time, length time.Duration) {
	start = order.MaxTime
	length = time.Hour
	for _, rules := range boards {
		start = min(start, JobOf(rules, at, nil).At+1)
		length = min(length, rules.Bucket)
	}
	return start, length
}

func (p *precount) isIdle() bool {
	select {
	case <-p.done:
		return true
	default:
		return p.done == nil
	}
}

// step needs the last one to have ended. The references are those of the stack.
func (p *precount) step(e *env.Env, stack count.Stack, references *refcount.Count, jobs []count.Job) {
	previous := worthRecounting(p.result, stack, p.pending)
	fresh := p.pending
	done := make(chan struct{})
	p.result = nil
	p.pending = nil
	p.done = done
	var before refcount.Scope
	before.Adopt(&p.scope)
	p.scope.Retain(references)
	go func() {
		defer close(done)
		defer before.Release()
		defer e.BeginHeavyWork()()
		e.ReportFailure(env.CountTask, supervise.Catch(func() error {
			p.result = stack.Recount(previous, fresh, jobs)
			return nil
		}))
	}()
}

// take waits for the current step, and returns its result with the layers that it lacks. The result may be nil.
func (p *precount) take(scope *refcount.Scope) (*count.Result, []*count.Layer) {
	<-p.done
	scope.Adopt(&p.scope)
	return p.result, p.pending
}

// discard does not wait.
func (p *precount) discard() {
	go func() {
		<-p.done
		p.scope.Release()
	}()
}

// worthRecounting returns a result, or nil where netting all lines is as quick as finding what the fresh ones touch.
func worthRecounting(previous *count.Result, stack count.Stack, fresh []*count.Layer) *count.Result {
	if rowsIn(fresh) > rowsIn(stack.Layers)/16+smallLayerRows {
		return nil
	}
	return previous
}
