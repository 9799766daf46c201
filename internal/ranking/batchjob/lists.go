package batchjob

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/run"
)

var listsOf = map[string]func(*run.BoardView, catalog.Category) run.List{
	run.BestList:   (*run.BoardView).Best,
	run.MoversList: (*run.BoardView).Movers,
	run.NewList:    (*run.BoardView).NewReleases,
}

// listName tells the lists of a run apart.
type listName struct {
	board, region, list string
	category            catalog.Category
}

// CompareLists adds how the job's lists differ from a run's, rank by rank.
// It leaves out the boards that already differ.
func (r *Result) CompareLists(with *run.Run, c *run.Comparison) error {
	isCompared := map[string]bool{}
	for _, b := range with.Boards {
		isCompared[b.Name] = c.IsEqual(b.Name) && b.Withheld == ""
	}
	seen := map[listName][]bool{}
	err := r.each(r.ListCount, false, func(line *row, second run.Entry) error {
		category, isKnown := with.Tree().Find(line.CategoryID)
		boardView, err := with.View(line.Board, line.Region)
		if err != nil || !isKnown || line.Board == "" || listsOf[line.List] == nil || line.Rank < 1 {
			return faultf("the line that begins %.80q names a board, region, list, category or rank that the run cannot have",
				r.lines.Bytes())
		}
		if !isCompared[line.Board] {
			return nil
		}
		list := listsOf[line.List](boardView, category)
		name := listName{board: line.Board, region: line.Region, list: line.List, category: category}
		if seen[name] == nil {
			seen[name] = make([]bool, r.cut(&list))
		}
		difference := run.Difference{
			Board:      line.Board,
			Region:     line.Region,
			List:       line.List,
			CategoryID: line.CategoryID,
			Second:     &second,
		}
		c.Compared++
		if line.Rank <= len(seen[name]) && !seen[name][line.Rank-1] {
			difference.Run = new(list.Entry(list.Item(line.Rank - 1)))
			seen[name][line.Rank-1] = true
			// The totals settle the gain and the buyers.
			second.Buyers = difference.Run.Buyers
			second.Move.Gain = difference.Run.Move.Gain
			second.Move.OldRank = line.OldRank
			second.Move.NewRank = line.NewRank
		}
		if difference.Run == nil || *difference.Run != second {
			c.Add(difference)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.next(&row{}); err == nil {
		return r.miscounted()
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	for _, board := range with.BoardNames() {
		for _, region := range append([]string{""}, with.Regions...) {
			if boardView, _ := with.View(board, region); isCompared[board] {
				r.addUnseen(boardView, seen, c)
			}
		}
	}
	return nil
}

func (r *Result) cut(list *run.List) int {
	if r.Top == 0 {
		return list.Len()
	}
	return min(list.Len(), r.Top)
}

func (r *Result) addUnseen(boardView *run.BoardView, seen map[listName][]bool, c *run.Comparison) {
	for _, kind := range slices.Sorted(maps.Keys(listsOf)) {
		for category := range catalog.Category(boardView.Run.Tree().Len()) {
			list := listsOf[kind](boardView, category)
			ranks := seen[listName{
				board:    boardView.Board.Name,
				region:   boardView.Request.Region,
				list:     kind,
				category: category,
			}]
			for item := range list.Items(0, r.cut(&list)) {
				if ranks == nil || !ranks[item.Rank-1] {
					c.Compared++
					c.Add(run.Difference{
						Board:      boardView.Board.Name,
						Region:     boardView.Request.Region,
						List:       kind,
						CategoryID: boardView.Run.Tree().ID(category),
						Run:        new(list.Entry(item)),
					})
				}
			}
		}
	}
}
