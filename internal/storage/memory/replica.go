package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/brisk/brisk/internal/base/groupcommit"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/queue"
)

// replica keeps one queue's state in step with its journal.
type replica struct {
	journal queue.Journal
	// shared is the same journal if other servers write to it too, and otherwise nil.
	shared  queue.SharedJournal
	key     int64
	state   *queue.State
	commits groupcommit.Committer[queue.Record, outcome]
	syncs   parallel.Fresh
	// isCurrent is unset before the first replay, and after a write that may have been made although it failed.
	isCurrent atomic.Bool

	// mutex is held to read or write the journal.
	mutex sync.Mutex
	// position is that of the last batch that the state has.
	position int64
}

// outcome is what a record has come to, once it is durable.
type outcome struct {
	shopper queue.Shopper
	refusal error
}

func newReplica(journal queue.Journal, shared queue.SharedJournal, key int64) *replica {
	r := &replica{journal: journal, shared: shared, key: key, state: queue.NewState()}
	r.commits.Commit = r.commit
	return r
}

// sync applies all that the journal had before the call.
func (r *replica) sync(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	return r.syncs.Do(func() error {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		return r.replayAll(ctx)
	})
}

// check is the state's Check. An answer that skips the journal must rest on all that other servers have written.
func (r *replica) check(ctx context.Context, record *queue.Record) (_ queue.Shopper, changes bool, _ error) {
	shopper, changes, err := r.state.Check(record)
	if changes || r.shared == nil {
		return shopper, changes, err
	}
	if err := r.sync(ctx); err != nil {
		return queue.Shopper{}, false, err
	}
	return r.state.Check(record)
}

// submit returns the outcome of the last of some records, once all are durable.
func (r *replica) submit(records ...queue.Record) (outcome, error) {
	limit := maxWaitingRecords
	if records[0].IsOfDraw() {
		// The crowd must not be able to put the draw off.
		limit = groupcommit.NoLimit
	}
	ticket, err := r.commits.Add(limit, records...)
	if errors.Is(err, groupcommit.ErrFull) {
		return outcome{}, errOverloaded
	}
	if err != nil {
		return outcome{}, err
	}
	return ticket.Wait()
}

func (r *replica) commit(records []queue.Record) ([]outcome, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	write := r.appendAlone
	if r.shared != nil {
		write = r.appendShared
	}
	if err := write(context.Background(), queue.Encode(records)); err != nil {
		return nil, err
	}
	r.position++
	outcomes := make([]outcome, len(records))
	for i := range records {
		outcomes[i].shopper, outcomes[i].refusal = r.state.Apply(&records[i])
	}
	return outcomes, nil
}

// appendAlone writes a batch at the position that follows the state's.
func (r *replica) appendAlone(ctx context.Context, batch []byte) error {
	if !r.isCurrent.Load() {
		if err := r.replayAll(ctx); err != nil {
			return err
		}
	}
	err := r.journal.AppendBatch(ctx, r.key, r.position+1, batch)
	r.isCurrent.Store(err == nil)
	return err
}

// appendShared writes a batch, and applies those that other servers have put before it.
func (r *replica) appendShared(ctx context.Context, batch []byte) error {
	position, err := r.shared.AppendNext(ctx, r.key, batch)
	if err != nil {
		return err
	}
	if err := r.replay(ctx, position-1); err != nil {
		return err
	}
	if r.position != position-1 {
		return fmt.Errorf("the journal %w: it has lost batches that this server has read; restart the server",
			stored.ErrDamaged)
	}
	return nil
}

func (r *replica) replayAll(ctx context.Context) error {
	if err := r.replay(ctx, math.MaxInt64); err != nil {
		return err
	}
	r.isCurrent.Store(true)
	return nil
}

func (r *replica) replay(ctx context.Context, through int64) error {
	return queue.Replay(ctx, r.journal, r.key, r.position, through, func(position int64, records []queue.Record) {
		for i := range records {
			_, _ = r.state.Apply(&records[i]) // what it refuses now, it refused when the record was written
		}
		r.position = position
	})
}
