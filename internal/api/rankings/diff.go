package rankings

import (
	"cmp"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// usualCounterpart returns the live run, or for that one the run that was published before it. Where the board is held
// in the live run, the lists that it has failed with are compared with those that it serves.
func usualCounterpart(history *run.History, id, board string) string {
	live := history.Find(history.Live)
	if live == nil || id != live.ID || live.SourceOf(board).Run != id {
		return history.Live
	}
	isOlder := false
	for _, record := range history.Runs {
		if isOlder && record.State == run.Published {
			return record.ID
		}
		isOlder = isOlder || record.ID == id
	}
	return id
}

func (h *Handler) diffRuns(c *route.Call) error {
	top, err := c.Number("limit", 20, 1, MaxLimit)
	if err != nil {
		return err
	}
	id := types.ResolveRunID(c.ID, h.service.Runs.History())
	categoryID := cmp.Or(c.Query.Get("category"), catalog.RootID)
	// Like the shift check, a diff looks at the run's own lists and leaves hidden products in.
	own := func(served *serving.Served, _ *serving.Board) *run.Run { return served.Run }
	source := func(_ *serving.Served, board *serving.Board) *run.Run { return board.Source }
	return h.readFrom(c, id, nil, own, func(after *reading) error {
		against := c.Query.Get("against")
		if against == "" {
			against = usualCounterpart(h.service.Runs.History(), id, after.Board.Name)
		}
		return h.readFrom(c, against, nil, source, func(before *reading) error {
			_, unknownAfter := after.category(categoryID)
			if _, unknownBefore := before.category(categoryID); unknownBefore != nil && unknownAfter != nil {
				return unknownAfter
			}
			diff := types.Diff{
				RunID:      after.Run.ID,
				Against:    before.Run.ID,
				Board:      after.Board.Name,
				CategoryID: categoryID,
				Items:      []types.DiffItem{},
				Left:       []types.DiffItem{},
			}
			after.compareTop(before, categoryID, top, func(p run.Product, rank, oldRank int) {
				diff.Items = append(diff.Items, types.DiffItem{
					ProductID: p.ID,
					Name:      after.Run.Name(p),
					Rank:      &rank,
					OldRank:   report.OrNull(oldRank),
				})
			})
			before.compareTop(after, categoryID, top, func(p run.Product, oldRank, rank int) {
				if rank == 0 || rank > top {
					diff.Left = append(diff.Left, types.DiffItem{
						ProductID: p.ID,
						Name:      before.Run.Name(p),
						Rank:      report.OrNull(rank),
						OldRank:   &oldRank,
					})
				}
			})
			return c.Reply(diff)
		})
	})
}

func (r *reading) compareTop(
	other *reading, categoryID string, top int, visit func(p run.Product, rank, otherRank int),
) {
	category, err := r.category(categoryID)
	if err != nil {
		return
	}
	list := r.Best(category)
	otherRank := r.ranksIn(other.Run, (*run.BoardView).Best, category)
	for item := range list.Items(0, top) {
		visit(item.Product, item.Rank, otherRank(item.Product))
	}
}
