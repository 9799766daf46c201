package ranking

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Explanation is what has become of one product's sales over the window of a sheet's list of all products.
type Explanation struct {
	Variants []string
	Entry    rank.Entry
	Buckets  []count.Bucket
	// HasLaterEvents is set where the sales are as they are known now, which is more than the run knew.
	HasLaterEvents bool
}

// Explain nets a product's lines again, by the rules and at the time of a sheet's run.
func (s *Service) Explain(ctx context.Context, sheet *run.BoardView, product run.Product) (*Explanation, error) {
	if s.member != nil {
		return s.explainAcross(ctx, sheet, product)
	}
	stack, err := s.stackFor(sheet.Run.Position, sheet.Run.At)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(stack)
	e, request := &Explanation{HasLaterEvents: stack.position != sheet.Run.Position}, sheet.Request
	var keys []string
	e.Variants, keys = request.Catalog.Kin(product.ID, stack.LineKeys())
	ids := slices.Concat(e.Variants, keys, []string{product.ID})
	e.addUp(sheet, product, ids, stack.Evidence(explainedJob(sheet), ids))
	return e, nil
}

func explainedJob(sheet *run.BoardView) count.Job {
	request := sheet.Request
	return jobOf(request.Board, request.At, []count.View{sheet.OverallView()})
}

// addUp fills in the buckets and the entry from every shard's evidence on a product's ids.
func (e *Explanation) addUp(sheet *run.BoardView, product run.Product, ids []string, evidence ...count.Evidence) {
	job := explainedJob(sheet)
	var total *count.PartialScores
	e.Buckets, total = count.Explain(job, product.ID, ids, evidence...)
	e.Entry = sheet.Request.EntryOf(sheet.Request.Standings(job.Views[0], total), product.ID, product.Listed)
}

// stackFor returns all that is counted, up to a position at least, for a run of the given time.
func (s *Service) stackFor(position int64, at order.Time) (*positionedStack, error) {
	if last := s.maker.lastStack.Load(); last != nil && last.position >= position {
		return last, nil
	}
	c := &s.counter
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.isLoaded || c.position < position {
		return nil, refusal.New(refusal.Recovering, "counting has not caught up since the start; ask again shortly")
	}
	err := c.seal()
	stack := &positionedStack{count.Stack{Layers: layersOf(c.layers), Labels: c.labels, Since: s.settings.Load().Horizon(at)}, c.position}
	s.maker.lastStack.CompareAndSwap(nil, stack)
	return stack, err
}

// Standing is a product's place among all in one run.
type Standing struct {
	Record *run.Record
	// Rank is 0 where it was not ranked.
	Rank  int
	Units order.Units
	Score count.Score
}

// Standings returns a product's standing in each kept run that has the board and the region, newest first.
func (s *Service) Standings(board, region, productID string) (standings []Standing, _ error) {
	records := s.History().Runs
	for i := range records {
		opened, err := s.openRun(records[i].ID)
		if IsLoss(err) || errors.Is(err, stored.ErrUnreachable) {
			continue
		} else if err != nil {
			return nil, err
		}
		if sheet, err := opened.View(board, region); err == nil {
			place, item := sheet.Overall(opened.Find(productID))
			standings = append(standings, Standing{&records[i], place, item.Units, item.Score})
		}
		runtime.KeepAlive(opened)
	}
	return standings, nil
}

// explainAcross is Explain, by asking every shard.
func (s *Service) explainAcross(ctx context.Context, sheet *run.BoardView, product run.Product) (*Explanation, error) {
	const patience = 20 * time.Second
	replies, errs := s.askShards(ctx, patience, func(int) *shardRequest { return &shardRequest{LineKeys: true} })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	var keys []string
	for _, reply := range replies {
		keys = append(keys, reply.LineKeys...)
	}
	e, request := &Explanation{}, sheet.Request
	e.Variants, keys = request.Catalog.Kin(product.ID, slices.Compact(slices.Sorted(slices.Values(keys))))
	ask := &explainRequest{request.Board.Rules(), request.At, sheet.OverallView(), slices.Concat(e.Variants, keys, []string{strings.Clone(product.ID)})}
	if replies, errs = s.askShards(ctx, patience, func(int) *shardRequest { return &shardRequest{Explain: ask} }); cmp.Or(errs...) != nil {
		return nil, cmp.Or(errs...)
	}
	var evidence []count.Evidence
	var position int64
	for _, reply := range replies {
		opened, err := count.OpenPartialScores(&stored.File{Bytes: reply.Handover})
		if err != nil {
			return nil, err
		}
		evidence = append(evidence, count.Evidence{Buckets: reply.Buckets, Lines: opened[0]})
		position += reply.Position
	}
	e.HasLaterEvents = position != sheet.Run.Position
	e.addUp(sheet, product, ask.Products, evidence...)
	return e, nil
}
