// Package memory has the stores of a flash sale that one server keeps in memory.
package memory

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/queue"
)

// maxWaitingActs bounds those that wait for a line's next commit.
const maxWaitingActs = 16_384

var errOverloaded = refusal.After(time.Second, refusal.Overloaded, "more than the limit of %d requests wait to be stored; try again shortly", maxWaitingActs)

// Intake is a sale.Intake that journals acts in groups, and applies them only then. So a book never has
// what a crash could lose, a failed write needs no undoing, and a replay gives the same answers.
type Intake struct {
	journal sale.Line
	shared  sale.SharedLine
	mutex   sync.RWMutex
	desks   map[int64]*desk
}

// desk is one line.
type desk struct {
	journal sale.Line
	// shared is the journal, if other servers write to it too.
	shared sale.SharedLine
	synced parallel.Fresh
	key    int64
	book   *queue.Book

	// writing is held to read or write the journal. isCurrent is unset while the journal may have more than the book.
	writing   sync.Mutex
	position  int64
	isCurrent atomic.Bool

	// mutex is held for the rest.
	mutex                  sync.Mutex
	waiting                *group
	isCommitting, isClosed bool
}

// group is the acts of one commit.
type group struct {
	acts    []queue.Act
	results []result
	err     error
	done    chan struct{}
}

type result struct {
	shopper queue.Shopper
	err     error
}

// NewIntake returns an intake that must be the journal's only writer.
func NewIntake(journal sale.Line) *Intake { return &Intake{journal: journal, desks: map[int64]*desk{}} }

// NewSharedIntake returns one of several intakes on a journal.
func NewSharedIntake(journal sale.SharedLine) *Intake {
	return &Intake{journal: journal, shared: journal, desks: map[int64]*desk{}}
}

func (in *Intake) open(ctx context.Context, key int64) (*desk, error) {
	in.mutex.RLock()
	d := in.desks[key]
	in.mutex.RUnlock()
	if d == nil {
		in.mutex.Lock()
		if d = in.desks[key]; d == nil {
			d = &desk{journal: in.journal, shared: in.shared, key: key, book: queue.NewBook()}
			in.desks[key] = d
		}
		in.mutex.Unlock()
	}
	if d.isCurrent.Load() {
		return d, nil
	}
	return d, d.sync(ctx)
}

func (d *desk) sync(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	return d.synced.Do(func() error {
		d.writing.Lock()
		defer d.writing.Unlock()
		return d.catchUp(ctx, math.MaxInt64)
	})
}

// Sync implements sale.Intake.
func (in *Intake) Sync(ctx context.Context, key int64, _ string) error {
	d, err := in.open(ctx, key)
	if err != nil || d.shared == nil {
		return err
	}
	return d.sync(ctx)
}

// Open implements sale.Intake.
func (in *Intake) Open(ctx context.Context, key int64) (*queue.Book, error) {
	d, err := in.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return d.book, nil
}

// Submit implements sale.Intake.
func (in *Intake) Submit(ctx context.Context, key int64, act *queue.Act) (queue.Shopper, error) {
	for {
		d, err := in.open(ctx, key)
		if err != nil {
			return queue.Shopper{}, err
		}
		shopper, changes, err := d.book.Check(act)
		if !changes && d.shared != nil {
			if err := d.sync(ctx); err != nil {
				return queue.Shopper{}, err
			}
			shopper, changes, err = d.book.Check(act)
		}
		if !changes {
			return shopper, err
		}
		g, index, err := d.join(*act)
		if err != nil {
			return queue.Shopper{}, err
		} else if g == nil {
			continue
		}
		if <-g.done; g.err != nil {
			return queue.Shopper{}, g.err
		}
		return g.results[index].shopper, g.results[index].err
	}
}

// Copy journals those of some acts that change anything, and says nothing of refusals.
func (in *Intake) Copy(ctx context.Context, key int64, acts []queue.Act) error {
	for {
		d, err := in.open(ctx, key)
		if err != nil {
			return err
		}
		news := slices.DeleteFunc(slices.Clone(acts), func(act queue.Act) bool {
			_, changes, refused := d.book.Check(&act)
			return !changes && refused == nil
		})
		if len(news) == 0 {
			return nil
		}
		if g, _, err := d.join(news...); err != nil {
			return err
		} else if g != nil {
			<-g.done
			return g.err
		}
	}
}

// join returns no group if the desk has been unloaded.
func (d *desk) join(acts ...queue.Act) (_ *group, index int, _ error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isClosed {
		return nil, 0, nil
	}
	if d.waiting == nil {
		d.waiting = &group{done: make(chan struct{})}
	}
	if len(d.waiting.acts) >= maxWaitingActs && acts[0].Kind != queue.Draw {
		return nil, 0, errOverloaded
	}
	if d.waiting.acts = append(d.waiting.acts, acts...); !d.isCommitting {
		d.isCommitting = true
		go d.commitAll()
	}
	return d.waiting, len(d.waiting.acts) - 1, nil
}

func (d *desk) commitAll() {
	for {
		// Requests that are ready to run get into this commit, whose cost they then share.
		runtime.Gosched()
		d.mutex.Lock()
		g := d.waiting
		d.waiting, d.isCommitting = nil, g != nil
		d.mutex.Unlock()
		if g == nil {
			return
		}
		g.err = supervise.Catch(func() error { return d.commit(context.Background(), g) })
		close(g.done)
	}
}

func (d *desk) commit(ctx context.Context, g *group) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := d.append(ctx, queue.Encode(g.acts)); err != nil {
		return err
	}
	d.position, g.results = d.position+1, make([]result, len(g.acts))
	for i := range g.acts {
		g.results[i].shopper, g.results[i].err = d.book.Apply(&g.acts[i])
	}
	return nil
}

// append leaves the book just before the batch. It needs writing.
func (d *desk) append(ctx context.Context, batch []byte) error {
	if d.shared != nil {
		position, err := d.shared.AppendNext(ctx, d.key, batch)
		if err == nil {
			err = d.catchUp(ctx, position-1)
		}
		if err == nil && d.position != position-1 {
			return fmt.Errorf("the journal %w: it has lost batches that this server has read; restart the server", stored.ErrDamaged)
		}
		return err
	}
	var err error
	if !d.isCurrent.Load() {
		err = d.catchUp(ctx, math.MaxInt64)
	}
	if err == nil {
		err = d.journal.AppendBatch(ctx, d.key, d.position+1, batch)
	}
	// After a failure the batch may have been written all the same.
	d.isCurrent.Store(err == nil)
	return err
}

// catchUp reads the journal up to a position, or to its end. It needs writing.
func (d *desk) catchUp(ctx context.Context, through int64) error {
	for d.position < through {
		batches, err := d.journal.ReadBatches(ctx, d.key, d.position)
		if err != nil {
			return err
		}
		for _, batch := range batches[:min(int64(len(batches)), through-d.position)] {
			acts, err := queue.Decode(batch)
			if err != nil {
				return fmt.Errorf("batch %d %w", d.position+1, err)
			}
			for i := range acts {
				_, _ = d.book.Apply(&acts[i]) // what it refuses now, it refused then
			}
			d.position++
		}
		if len(batches) < sale.MaxBatchesRead {
			d.isCurrent.Store(true)
			break
		}
	}
	return nil
}

// Unload implements sale.Intake. It leaves a line that is being written to.
func (in *Intake) Unload(key int64) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if d := in.desks[key]; d != nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.isClosed = !d.isCommitting; d.isClosed {
			delete(in.desks, key)
		}
	}
}

// Delete implements sale.Intake. Nothing may be submitted to the line meanwhile.
func (in *Intake) Delete(ctx context.Context, key int64) error {
	err := in.journal.DeleteBatches(ctx, key)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	delete(in.desks, key)
	return err
}
