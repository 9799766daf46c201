// Package explain says why a product has its rank: what has become of its sales, and how it stood in earlier runs.
package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
	"github.com/brisk/brisk/internal/ranking/shard"
	"github.com/brisk/brisk/internal/storage"
)

// Explainer answers from the shards' lines and the kept runs.
type Explainer struct {
	Shards []shard.Shard
	Runs   *serving.Store
}

// Explanation is what has become of one product's sales, over the window of a board's list of all products.
type Explanation struct {
	Variants []string
	Entry    rank.Entry
	Buckets  []count.Bucket
	// HasLaterEvents is set where the sales are as they are known now, which is more than the run knew.
	HasLaterEvents bool
}

// Explain nets a product's lines again, by the rules and at the time of a view's run.
// The result is valid while that is.
func (e *Explainer) Explain(ctx context.Context, view *run.BoardView, product run.Product) (*Explanation, error) {
	ranking := view.Request
	positions := view.Run.ShardPositions(len(e.Shards))
	if positions == nil {
		positions = make([]int64, len(e.Shards))
	}
	asOf := func(i int) shard.AsOf { return shard.AsOf{Position: positions[i], At: ranking.At} }
	allKeys, err := shard.AllLineKeys(ctx, e.Shards, asOf)
	if err != nil {
		return nil, err
	}
	variants, keys := ranking.Catalog.Kin(product.ID, allKeys)
	ids := slices.Concat(variants, keys, []string{product.ID})
	job := shard.JobOf(ranking.Board, ranking.At, []count.View{view.OverallView()})
	replies, errs := shard.Each(e.Shards, func(i int, s shard.Shard) (*shard.Evidence, error) {
		return s.Explain(ctx, &shard.ExplainRequest{
			AsOf:     asOf(i),
			Board:    job.Rules.Rules(),
			View:     job.Views[0],
			Products: ids,
		})
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	var evidence []count.Evidence
	var position int64
	for _, reply := range replies {
		evidence = append(evidence, reply.Evidence)
		position += reply.Position
	}
	buckets, total := count.Explain(job, product.ID, ids, evidence...)
	return &Explanation{
		Variants:       variants,
		Entry:          ranking.EntryOf(ranking.Standings(job.Views[0], total), product.ID, product.Listed),
		Buckets:        buckets,
		HasLaterEvents: position != view.Run.Position,
	}, nil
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
func (e *Explainer) Standings(board, region, productID string) (standings []Standing, _ error) {
	var scope refcount.Scope
	defer scope.Release()
	records := e.Runs.History().Runs
	for i := range records {
		// Only one run is held at a time, since all of them may not fit in memory.
		scope.Release()
		opened, err := e.Runs.OpenFile(records[i].ID, &scope)
		if storage.IsLoss(err) || errors.Is(err, stored.ErrUnreachable) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if view, err := opened.View(board, region); err == nil {
			item := view.Overall(opened.Find(productID))
			standings = append(standings, Standing{Record: &records[i], Rank: item.Rank, Units: item.Units, Score: item.Score})
		}
	}
	return standings, nil
}
