package queue

import (
	"context"
	"fmt"
)

// Intake takes the records of many shoppers at once, and keeps the State of each queue. A queue is named by its key.
type Intake interface {
	// Open returns a queue's state, which has only what is durable. It serves until Unload, Reload or Delete.
	Open(ctx context.Context, key int64) (*State, error)
	// Sync brings the state up to date with all that any server has acknowledged. Until the list is closed, that is
	// only certain for the entry of the given account.
	Sync(ctx context.Context, key int64, account string) error
	// Submit carries out a record atomically and durably, and returns the shopper as they then stand.
	// A record that changes nothing touches no storage.
	Submit(ctx context.Context, key int64, record *Record) (Shopper, error)
	// Fence keeps other servers from adding to a queue that nobody has entered, by sealing it. An intake that is its
	// journal's only writer has nobody to keep out, and does nothing.
	Fence(ctx context.Context, key int64) error
	// Unload frees a queue's memory until it is next needed.
	Unload(key int64)
	// Reload drops a queue's state even while it is in use, since batches of its journal have been replaced or lost.
	Reload(key int64)
	// DropCopies deletes what is kept of some accounts' entries outside the journal and the states.
	DropCopies(ctx context.Context, key int64, accounts []string) error
	// Delete removes a queue with its journal.
	Delete(ctx context.Context, key int64) error
	// Journal returns the journal behind the intake, for reading.
	Journal() Journal
}

// Journal keeps, for each key, batches of records at positions from 1.
type Journal interface {
	// AppendBatch returns once the batch is durable. It fails unless the position is the next one.
	AppendBatch(ctx context.Context, key, position int64, batch []byte) error
	// ReadBatches returns the batches that follow a position, up to MaxBatchesRead. A gap is an error.
	ReadBatches(ctx context.Context, key, after int64) ([][]byte, error)
	// DeleteBatches deletes all the batches of a key.
	DeleteBatches(ctx context.Context, key int64) error
	// QueueKeys returns the keys that have batches, sorted.
	QueueKeys(ctx context.Context) ([]int64, error)
}

// SharedJournal is a Journal that several servers write to.
type SharedJournal interface {
	Journal
	// AppendNext returns the position that it gives a batch, once that is durable. It refuses a deleted key.
	AppendNext(ctx context.Context, key int64, batch []byte) (int64, error)
}

// MaxBatchesRead bounds one read of a Journal.
const MaxBatchesRead = 256

// Replay visits the batches of a journal that follow one position, up to another position or to the journal's end.
func Replay(ctx context.Context, journal Journal, key, after, through int64, visit func(int64, []Record)) error {
	position := after
	for position < through {
		batches, err := journal.ReadBatches(ctx, key, position)
		if err != nil {
			return err
		}
		for _, batch := range batches[:min(int64(len(batches)), through-position)] {
			position++
			records, err := Decode(batch)
			if err != nil {
				return fmt.Errorf("batch %d %w", position, err)
			}
			visit(position, records)
		}
		if len(batches) < MaxBatchesRead {
			break
		}
	}
	return nil
}
