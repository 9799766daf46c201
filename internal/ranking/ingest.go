package ranking

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/storage"
)

const (
	// MaxAhead is how far an event may be ahead of the wall clock.
	MaxAhead = 10 * time.Minute
	// maxBatchBytes bounds what a request's events come to, with the fields that their items share.
	maxBatchBytes = 128 << 20
)

// intakeState is what taking events needs, apart from counting them.
type intakeState struct {
	last, newest atomic.Int64
	// backlogBytes counts what has been accepted since the start, at lastAtStart, and is not yet counted.
	backlogBytes atomic.Int64
	lastAtStart  int64
	// backlogSince is when the backlog last began.
	backlogSince atomic.Int64
}

func raise(value *atomic.Int64, to int64) {
	for old := value.Load(); old < to && !value.CompareAndSwap(old, to); {
		old = value.Load()
	}
}

func (s *Service) loadIntake(ctx context.Context) error {
	log, err := s.files.Log.State(ctx)
	s.intake.lastAtStart = log.Last
	s.intake.last.Store(log.Last)
	s.intake.newest.Store(int64(max(log.Newest, s.counter.newest, s.archive.index.Load().newest())))
	return err
}

// Intake collects events that are accepted or refused together.
type Intake struct {
	// Latest is the latest time that an event may have. The caller checks it, and validates the events.
	Latest order.Time
	// Labels, if not nil, is shown each event, for the caller to judge.
	Labels *LabelCheck
	// ImportID, if set, names the import that all the events belong to.
	ImportID string

	batch          order.Batch
	veil           veil
	records        int
	oldest, newest order.Time
}

// NewIntake returns an empty intake, or refuses if counting has fallen too far behind.
func (s *Service) NewIntake() (*Intake, error) {
	if s.off != nil {
		return nil, s.off
	}
	if limit := s.settings.Load().MaxBacklogBytes; s.intake.backlogBytes.Load() > limit {
		return nil, refusal.New(refusal.Overloaded, "more than the limit of %d bytes of events wait to be counted; send these again shortly", limit)
	}
	return &Intake{Latest: s.latestAccepted(), veil: veil{key: s.buyerKey.use()}, oldest: order.MaxTime}, nil
}

// Add takes an event, and keeps none of its strings.
func (in *Intake) Add(event *order.Event) error {
	buyer, importID := event.BuyerID, event.ImportID
	event.BuyerID, event.ImportID = in.veil.cover(buyer), in.ImportID
	in.batch.Add(event)
	event.BuyerID, event.ImportID = buyer, importID
	in.oldest, in.newest = min(in.oldest, event.Time), max(in.newest, event.Time)
	if !event.Continues {
		in.records++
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

// RanksRevenue reports whether any board depends on the sales' amounts.
func (s *Service) RanksRevenue() bool {
	return slices.ContainsFunc(s.settings.Load().SortedBoards(), func(b *board.Board) bool { return b.Metric == board.Revenue })
}

// Receipt says what has become of some events. It counts them as they were sent: a row or an object is one.
type Receipt struct {
	// Late counts those of the accepted events that are before Horizon, and so not ranked.
	Accepted, Late int
	// At is the time of a ranking made now.
	At, Horizon order.Time
}

// Accept stores the intake's events, and returns once they are durable. After an error they may be sent again.
func (s *Service) Accept(ctx context.Context, in *Intake) (Receipt, error) {
	at := s.timeOf(max(order.Time(s.intake.newest.Load()), in.newest))
	receipt := Receipt{Accepted: in.records, At: at, Horizon: s.settings.Load().Horizon(at)}
	if in.batch.Size() == 0 {
		return receipt, nil
	}
	batch := storage.Batch{Stored: s.wallTime(), Newest: in.newest, Data: in.batch.Bytes()}
	if in.oldest < receipt.Horizon {
		err := order.ReadBatch(batch.Data, func(event *order.Event) error {
			if !event.Continues && count.IsExpired(event, receipt.Horizon) {
				receipt.Late++
			}
			return nil
		}, func(*order.Description) error { return nil })
		if err != nil {
			return Receipt{}, err
		}
	}
	if err := s.append(ctx, batch); err != nil {
		return Receipt{}, err
	}
	s.tally.update(func(status *Status) {
		status.Accepted += int64(receipt.Accepted)
		status.Late += int64(receipt.Late)
	})
	return receipt, nil
}

func (s *Service) append(ctx context.Context, batch storage.Batch) error {
	if s.member != nil {
		err := sendPieces(ctx, s.member.Cluster, &batch)
		if err == nil {
			raise(&s.intake.newest, int64(batch.Newest))
		}
		return err
	}
	position, err := s.files.Log.Append(ctx, batch)
	if err != nil {
		return err
	}
	if size := int64(len(batch.Data)); s.counter.placement.Shards == 0 && s.intake.backlogBytes.Add(size) == size {
		s.intake.backlogSince.Store(int64(batch.Stored))
	}
	raise(&s.intake.newest, int64(batch.Newest))
	raise(&s.intake.last, position)
	s.appended.send()
	return nil
}

// split returns each shard's share of a batch, in pieces of about pieceBytes. A larger record is a piece by itself.
func split(batch *storage.Batch, placement count.Placement, pieceBytes int) (pieces []storage.ShardBatch, _ error) {
	if placement.Shards <= 1 && len(batch.Data) <= pieceBytes {
		return []storage.ShardBatch{{Batch: *batch}}, nil
	}
	filling := make([]struct {
		order.Batch
		newest order.Time
	}, placement.Len())
	cut := func(shard int, at order.Time, leastBytes int) {
		f := &filling[shard]
		if f.newest = max(f.newest, at); f.Size() >= leastBytes {
			pieces = append(pieces, storage.ShardBatch{Shard: shard, Batch: storage.Batch{Stored: batch.Stored, Newest: f.newest, Data: f.Bytes()}})
			f.Batch, f.newest = order.Batch{}, 0
		}
	}
	err := order.ReadBatch(batch.Data, func(event *order.Event) error {
		first, shards := placement.Of(event)
		for i := range shards {
			shard := (first + i) % len(filling)
			cut(shard, 0, max(pieceBytes-itemBytes(event), 1))
			filling[shard].Add(event)
			cut(shard, event.Time, pieceBytes)
		}
		return nil
	}, func(said *order.Description) error {
		shard := placement.Home(said.ProductID)
		cut(shard, 0, max(pieceBytes-len(said.Name)-len(said.Category), 1))
		filling[shard].Describe(said)
		cut(shard, min(said.Time, batch.Newest), pieceBytes)
		return nil
	})
	for shard := range filling {
		cut(shard, 0, 1)
	}
	return pieces, err
}
