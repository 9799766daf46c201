// Package ingest takes order events into the log. It hashes buyers' addresses, bounds each request, sends a cluster's
// events to their shards, and keeps the list of imports.
package ingest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/env"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// MaxAhead is how far an event may be ahead of the wall clock.
	MaxAhead = 10 * time.Minute
	// maxBatchBytes bounds what a request's events come to, with the fields that their items share.
	maxBatchBytes = 128 << 20
)

// Log is where accepted events go: a single server's shard, or a cluster's Router.
type Log interface {
	// CheckRoom refuses if no events can be taken now.
	CheckRoom() error
	// Append returns once a batch is durable.
	Append(ctx context.Context, batch storage.Batch) error
	// Newest returns the time of the newest event that this server knows of.
	Newest() order.Time
}

// Service takes one server's events.
type Service struct {
	Env      *env.Env
	Log      Log
	BuyerKey *BuyerKey

	accepted atomic.Int64
	late     atomic.Int64
}

// Counts returns how many events the process has accepted, and how many of those were too old to be ranked.
func (s *Service) Counts() (accepted, late int64) { return s.accepted.Load(), s.late.Load() }

// NeedsAmounts reports whether any board depends on the sales' amounts.
func (s *Service) NeedsAmounts() bool {
	return slices.ContainsFunc(s.Env.Settings().SortedBoards(), (*board.Board).NeedsAmounts)
}

// NeedsTraits reports whether any board leaves orders out by their traits.
func (s *Service) NeedsTraits() bool {
	return slices.ContainsFunc(s.Env.Settings().SortedBoards(), (*board.Board).NeedsTraits)
}

// Intake collects events that are accepted or refused together.
type Intake struct {
	// Latest is the latest time that an event may have. The caller checks it, and validates the events.
	Latest order.Time
	// Labels, if not nil, is shown each event, for the caller to judge.
	Labels *LabelCheck
	// ImportID, if set, names the import that all the events belong to.
	ImportID string
	// Flags and Unflags count the events of those types.
	Flags, Unflags int

	batch   order.Batch
	hasher  *BuyerHasher
	records int
	oldest  order.Time
	newest  order.Time
}

// NewIntake returns an empty intake, or refuses if the log has no room.
func (s *Service) NewIntake() (*Intake, error) {
	if err := s.Log.CheckRoom(); err != nil {
		return nil, err
	}
	// While the clock is in doubt, the later reading holds.
	latest := s.Env.WallTime() + order.Millis(max(s.Env.Clock.Jump(), 0)+MaxAhead)
	return &Intake{Latest: latest, hasher: s.BuyerKey.NewHasher(), oldest: order.MaxTime}, nil
}

// Add takes an event, and keeps none of its strings.
func (in *Intake) Add(event *order.Event) error {
	// The event is changed in place and then put back, since copying each one is slower.
	buyer := event.BuyerID
	importID := event.ImportID
	event.BuyerID = in.hasher.StoredID(buyer)
	event.ImportID = in.ImportID
	in.batch.Add(event)
	event.BuyerID = buyer
	event.ImportID = importID

	in.oldest = min(in.oldest, event.Time)
	in.newest = max(in.newest, event.Time)
	if !event.Continues {
		in.records++
	}
	if event.Type == order.Flag {
		in.Flags++
	}
	if event.Type == order.Unflag {
		in.Unflags++
	}
	if in.Labels != nil {
		in.Labels.Add(event)
	}
	return in.checkSize()
}

// Len returns the number of events, as they were sent.
func (in *Intake) Len() int { return in.records }

// Describe takes what a sale says of its product.
func (in *Intake) Describe(description *order.Description) error {
	own := *description
	own.ImportID = in.ImportID
	in.batch.Describe(&own)
	return in.checkSize()
}

func (in *Intake) checkSize() error {
	if in.batch.Size() > maxBatchBytes {
		return refusal.New(refusal.OverLimit, "the events come to more than the limit of 128 MiB; send fewer at a time")
	}
	return nil
}

// Receipt says what has become of some events. It counts them as they were sent: a row or an object is one.
type Receipt struct {
	Accepted int
	// Late counts those of them that are before Horizon, and so not ranked.
	Late int
	// At is the time of a ranking made now.
	At      order.Time
	Horizon order.Time
}

// Accept stores the intake's events, and returns once they are durable. After an error they may be sent again.
func (s *Service) Accept(ctx context.Context, in *Intake) (_ Receipt, err error) {
	newest := max(s.Log.Newest(), in.newest)
	receipt := Receipt{Accepted: in.records, At: s.Env.RankingTime(newest)}
	receipt.Horizon = s.Env.Settings().Horizon(receipt.At)
	if in.batch.Size() == 0 {
		return receipt, nil
	}
	batch := storage.Batch{Stored: s.Env.WallTime(), Newest: in.newest, Data: in.batch.Bytes()}
	if in.oldest < receipt.Horizon {
		receipt.Late, err = countExpired(batch.Data, receipt.Horizon)
		if err != nil {
			return Receipt{}, err
		}
	}
	if err := s.Log.Append(ctx, batch); err != nil {
		return Receipt{}, err
	}
	s.accepted.Add(int64(receipt.Accepted))
	s.late.Add(int64(receipt.Late))
	return receipt, nil
}

func countExpired(batch []byte, horizon order.Time) (expired int, err error) {
	onEvent := func(event *order.Event) error {
		if !event.Continues && count.IsExpired(event, horizon) {
			expired++
		}
		return nil
	}
	err = order.ReadBatch(batch, onEvent, func(*order.Description) error { return nil })
	return expired, err
}
