package sale

import (
	"context"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

// Stores are where sales are kept. Package storetest has a conformance suite for each.
type Stores struct {
	Intake  Intake
	Ledger  ledger.Store
	Limiter Limiter
	// Peers is nil for a server that has the stores to itself.
	Peers Peers
	// LeftBehind, unless it is nil, has the sales from before a move to other stores. They are only ever erased.
	LeftBehind *Stores
}

// Peers is what servers that share the stores need of each other.
type Peers interface {
	// Marks returns those of some sales, or of all for nil.
	Marks(ctx context.Context, ids []string) (map[string]Mark, error)
	// Define runs work while no other server is in Define.
	Define(ctx context.Context, work func() error) error
}

// Mark tells cheaply whether a sale has changed. RulesEdition changes with its document.
type Mark struct{ Version, Line, RulesEdition int64 }

// Intake takes the rush. Each line that it keeps has a key.
type Intake interface {
	// Open returns a line's book, which has only what is durable. It serves until Unload or Delete.
	Open(ctx context.Context, key int64) (*queue.Book, error)
	// Sync brings the book up to date with all that any server has acknowledged. An entry before the draw is sure to be there only for the given account.
	Sync(ctx context.Context, key int64, account string) error
	// Submit carries out an act atomically and durably, and returns the shopper as they then stand.
	// An act that changes nothing touches no storage.
	Submit(ctx context.Context, key int64, act *queue.Act) (queue.Shopper, error)
	// Unload frees a line's memory until it is next needed.
	Unload(key int64)
	// Reload drops a line's book even while it is in use, since batches of its journal have been replaced or lost.
	Reload(key int64)
	// DropCopies deletes what is kept of some accounts' entries outside the journal and the books.
	DropCopies(ctx context.Context, key int64, accounts []string) error
	Delete(ctx context.Context, key int64) error
	// Journal returns the record behind the intake, for reading.
	Journal() Line
}

// Line is the record behind an Intake: for each key, a journal of batches at positions from 1.
type Line interface {
	// AppendBatch returns once the batch is durable. It fails unless the position is the next one, which fences a second writer.
	AppendBatch(ctx context.Context, key, position int64, batch []byte) error
	// ReadBatches returns those that follow a position, up to MaxBatchesRead. A gap is an error.
	ReadBatches(ctx context.Context, key, after int64) ([][]byte, error)
	DeleteBatches(ctx context.Context, key int64) error
	// LineKeys returns the keys that have batches, sorted.
	LineKeys(ctx context.Context) ([]int64, error)
}

// MaxBatchesRead bounds one read of a Line.
const MaxBatchesRead = 256

// SharedLine is a Line that several servers write to.
type SharedLine interface {
	Line
	// AppendNext returns the position that it gives a batch, once that is durable. It refuses a line that has been deleted.
	AppendNext(ctx context.Context, key int64, batch []byte) (int64, error)
}

// LimitWindow is how long a Limiter remembers.
const LimitWindow = time.Minute

// Limiter counts distinct members under keys, within a sliding LimitWindow. A wait of 0 means that there is room.
type Limiter interface {
	// Add notes a member, unless so many others are there: then it returns the wait for room. An empty member is always a new one.
	Add(ctx context.Context, key, member string, limit int, now time.Time) (wait time.Duration, _ error)
	// Wait returns the wait for room for a new member.
	Wait(ctx context.Context, key string, limit int, now time.Time) (time.Duration, error)
}
