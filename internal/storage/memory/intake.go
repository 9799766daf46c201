// Package memory has the stores of a flash sale that a server keeps in its own memory: the states of queues, and
// limits.
package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/groupcommit"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/queue"
)

// maxWaitingRecords bounds the records that wait for a queue's next commit.
const maxWaitingRecords = 16_384

var errOverloaded = refusal.After(time.Second, refusal.Overloaded,
	"more than the limit of %d requests wait to be stored; try again shortly", maxWaitingRecords)

// Intake is a queue.Intake that journals records in groups, and applies them only then. So a state never has
// what a crash could lose, a failed write needs no undoing, and a replay gives the same answers.
type Intake struct {
	journal queue.Journal
	// shared is the same journal if other servers write to it too, and otherwise nil.
	shared queue.SharedJournal

	mutex    sync.RWMutex
	replicas map[int64]*replica
}

// NewIntake returns an intake that must be the journal's only writer.
func NewIntake(journal queue.Journal) *Intake {
	return &Intake{journal: journal, replicas: map[int64]*replica{}}
}

// NewSharedIntake returns one of several intakes on a journal.
func NewSharedIntake(journal queue.SharedJournal) *Intake {
	return &Intake{journal: journal, shared: journal, replicas: map[int64]*replica{}}
}

func (in *Intake) open(ctx context.Context, key int64) (*replica, error) {
	in.mutex.RLock()
	r := in.replicas[key]
	in.mutex.RUnlock()
	if r == nil {
		r = in.add(key)
	}
	if r.isCurrent.Load() {
		return r, nil
	}
	return r, r.sync(ctx)
}

func (in *Intake) add(key int64) *replica {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.replicas[key] == nil {
		in.replicas[key] = newReplica(in.journal, in.shared, key)
	}
	return in.replicas[key]
}

// Open implements queue.Intake.
func (in *Intake) Open(ctx context.Context, key int64) (*queue.State, error) {
	r, err := in.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return r.state, nil
}

// Sync implements queue.Intake.
func (in *Intake) Sync(ctx context.Context, key int64, _ string) error {
	r, err := in.open(ctx, key)
	if err != nil || in.shared == nil {
		return err
	}
	return r.sync(ctx)
}

// Submit implements queue.Intake.
func (in *Intake) Submit(ctx context.Context, key int64, record *queue.Record) (queue.Shopper, error) {
	for {
		r, err := in.open(ctx, key)
		if err != nil {
			return queue.Shopper{}, err
		}
		shopper, changes, err := r.check(ctx, record)
		if !changes {
			return shopper, err
		}
		done, err := r.submit(*record)
		if errors.Is(err, groupcommit.ErrClosed) {
			continue // the queue has just been unloaded
		}
		if err != nil {
			return queue.Shopper{}, err
		}
		return done.shopper, done.refusal
	}
}

// Copy journals those of some records that change anything. It does not report their refusals.
func (in *Intake) Copy(ctx context.Context, key int64, records []queue.Record) error {
	for {
		r, err := in.open(ctx, key)
		if err != nil {
			return err
		}
		missing := slices.DeleteFunc(slices.Clone(records), func(record queue.Record) bool {
			_, changes, refused := r.state.Check(&record)
			return !changes && refused == nil
		})
		if len(missing) == 0 {
			return nil
		}
		if _, err := r.submit(missing...); !errors.Is(err, groupcommit.ErrClosed) {
			return err
		}
	}
}

// Fence implements queue.Intake.
func (in *Intake) Fence(ctx context.Context, key int64) error {
	if in.shared == nil {
		return nil
	}
	_, err := in.Submit(ctx, key, &queue.Record{Kind: queue.Seal})
	return err
}

// Unload implements queue.Intake. It leaves a queue that is being written to.
func (in *Intake) Unload(key int64) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	r := in.replicas[key]
	if r == nil {
		return
	}
	isClosed := r.commits.CloseIfIdle()
	if isClosed {
		delete(in.replicas, key)
	}
}

// Reload implements queue.Intake. A commit that is under way goes on, and the next state finds it in the journal.
func (in *Intake) Reload(key int64) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if r := in.replicas[key]; r != nil {
		r.commits.Close()
		delete(in.replicas, key)
	}
}

// Delete implements queue.Intake. Nothing may be submitted to the queue meanwhile.
func (in *Intake) Delete(ctx context.Context, key int64) error {
	err := in.journal.DeleteBatches(ctx, key)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	delete(in.replicas, key)
	return err
}

// DropCopies implements queue.Intake. This intake keeps entries only in the journal and in the states.
func (in *Intake) DropCopies(context.Context, int64, []string) error { return nil }

// Journal implements queue.Intake.
func (in *Intake) Journal() queue.Journal { return in.journal }
