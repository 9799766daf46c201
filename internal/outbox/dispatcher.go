package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/order"
)

const (
	// batchSize is how many messages are read ahead.
	batchSize = 256
	// An attempt that takes longer than slowAttempt suggests that requests are queueing up at the receiver.
	slowAttempt = 5 * time.Second
)

var errPanicked = errors.New("the delivery has run into a bug, which the server's log shows")

// dispatcher is the state of a Relay at work. Only one goroutine uses it.
//
// The store shows a message as pending until its outcome is saved. So refill saves all outcomes before it reads, and
// passes over the messages that are under way. No message is then sent twice, unless the process dies in between.
// While outcomes cannot be saved nothing is read, which bounds the memory to one batch and the attempts under way.
type dispatcher struct {
	*Relay
	// waiting has messages that are due, and mayHaveMore is set if the store had more than were read.
	waiting     []*Message
	mayHaveMore bool
	// running has the numbers of the messages that are under way, and subjects has their subjects.
	running  map[int64]bool
	subjects map[string]bool
	attempts chan attempt
	// unsaved has messages whose outcomes the store has yet to get.
	unsaved []*Message
	// limit is how many may be under way now.
	limit int
}

// attempt is how one delivery has ended.
type attempt struct {
	message *Message
	err     error
	took    time.Duration
}

func newDispatcher(r *Relay) *dispatcher {
	return &dispatcher{
		Relay: r, running: map[int64]bool{}, subjects: map[string]bool{}, limit: max(r.AtOnce, 1),
		attempts: make(chan attempt, max(r.AtOnce, r.MaxAtOnce, 1)),
	}
}

func (d *dispatcher) isIdle() bool      { return len(d.waiting) == 0 && len(d.running) == 0 }
func (d *dispatcher) needsRefill() bool { return len(d.waiting) == 0 && d.mayHaveMore }

// refill saves the outcomes so far, and reads the waiting messages anew, so that none is sent long after its deletion.
func (d *dispatcher) refill(ctx context.Context) error {
	d.waiting, d.mayHaveMore = nil, false
	if err := d.save(ctx); err != nil {
		return err
	}
	filter := Filter{Queue: d.Queue, State: Pending, DueAt: order.TimeOf(d.Now()), Limit: len(d.running) + batchSize}
	due, err := d.Store.Messages(ctx, filter)
	if err != nil {
		return err
	}
	d.mayHaveMore = len(due) == filter.Limit
	d.waiting = slices.DeleteFunc(due, func(m *Message) bool { return d.running[m.Number] })
	if len(d.waiting) == 0 && d.whenIdle != nil {
		return d.whenIdle(ctx)
	}
	return nil
}

func (d *dispatcher) save(ctx context.Context) error {
	if len(d.unsaved) == 0 {
		return nil
	}
	if err := d.Store.PutMessages(context.WithoutCancel(ctx), d.unsaved...); err != nil {
		return err
	}
	d.unsaved = nil
	return nil
}

// work starts messages and takes their outcomes for a span of time, or until isDone.
func (d *dispatcher) work(ctx context.Context, span time.Duration, isDone func() bool) {
	timer := time.NewTimer(span)
	defer timer.Stop()
	for ctx.Err() == nil {
		d.startWaiting(ctx)
		if isDone() {
			return
		}
		select {
		case ended := <-d.attempts:
			d.finish(ctx, ended)
		case <-timer.C:
			return
		case <-ctx.Done():
		}
	}
}

func (d *dispatcher) startWaiting(ctx context.Context) {
	for i := 0; i < len(d.waiting) && len(d.running) < d.limit; {
		message := d.waiting[i]
		if d.Subject != nil && d.subjects[d.Subject(message)] {
			i++
			continue
		}
		d.waiting = slices.Delete(d.waiting, i, i+1)
		d.start(ctx, message)
	}
}

func (d *dispatcher) start(ctx context.Context, message *Message) {
	d.running[message.Number] = true
	if d.Subject != nil {
		d.subjects[d.Subject(message)] = true
	}
	go func() {
		began := d.Now()
		err := errPanicked
		supervise.Once(d.Logger, "a delivery", func() { err = d.Deliver(ctx, message) })
		d.attempts <- attempt{message, err, d.Now().Sub(began)}
	}()
}

func (d *dispatcher) finish(ctx context.Context, ended attempt) {
	d.adjustLimit(ended)
	delete(d.running, ended.message.Number)
	if d.Subject != nil {
		delete(d.subjects, d.Subject(ended.message))
	}
	// An attempt that stopping has cut short does not count.
	if ended.err == nil || ctx.Err() == nil {
		d.note(ended.message, ended.err)
		d.unsaved = append(d.unsaved, ended.message)
	}
}

// adjustLimit doubles a limit that is in use with each round of quick successes, and lowers it as fast with failures
// and slow answers. So a small receiver is not buried, and a few messages that hang do not slow the rest.
func (d *dispatcher) adjustLimit(ended attempt) {
	switch {
	case errors.Is(ended.err, ErrUnwanted):
	case ended.err != nil || ended.took > slowAttempt:
		d.limit = max(d.limit-1, d.AtOnce, 1)
	case d.limit < d.MaxAtOnce && 2*len(d.running) >= d.limit:
		d.limit++
	}
}

// stop waits for the attempts that are under way, and saves their outcomes.
func (d *dispatcher) stop(ctx context.Context) error {
	for len(d.running) > 0 {
		d.finish(ctx, <-d.attempts)
	}
	return d.save(ctx)
}
