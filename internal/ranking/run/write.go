package run

import (
	"io"
	"slices"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Views returns all that a run needs counted for a board.
func Views(rules *board.Board, regions []string) (views []count.View) {
	for _, region := range append([]string{""}, regions...) {
		views = append(views, viewsIn(rules, region)...)
	}
	return views
}

// viewsIn returns a region's views: the main one first, and the earlier one last.
func viewsIn(rules *board.Board, region string) []count.View {
	request := rank.Request{Board: rules}
	return append(request.Steps(region), request.EarlierView(region))
}

// Counted is a board's rules, and the shards' partial scores for its Views.
type Counted struct {
	Rules    *board.Board
	Partials []*count.PartialScores
	// Changes say, where a delta is to be written, how those differ from the ones of the run before.
	Changes []*count.Changes
}

// Writer writes a base, and then any number of deltas. The zero value is ready.
type Writer struct {
	// Draft is set where a batch job has counted. Its totals do not tell one product's buyers from another's,
	// so the run that gave the job its inputs says which regions have enough.
	Draft *Run

	// boards has what the last run has left for the next.
	boards []*boardState
}

// boardState is one board's share of a Writer.
type boardState struct {
	// members has the ids that have been counted, by the id that they are ranked under.
	members intern.Groups
	// rolledUp, if not nil, has the totals of the deferred lines.
	rolledUp *count.PartialScores
}

func (s *boardState) rollUp(request *rank.Request, regions []string, counted *Counted) {
	job := count.Job{Rules: request.Board, At: request.At, Views: Views(request.Board, regions)}
	s.rolledUp = nil
	if all := count.RollUp(job, request.Families(), counted.Partials...); len(all) > len(counted.Partials) {
		s.rolledUp = all[len(all)-1]
	}
}

// partials returns all that add up to the board's totals.
func (s *boardState) partials(counted *Counted) []*count.PartialScores {
	if s.rolledUp == nil {
		return counted.Partials
	}
	return append(slices.Clip(counted.Partials), s.rolledUp)
}

// WriteBase ranks every product of the manifest's boards, and writes a run that builds on no other.
func (w *Writer) WriteBase(out io.Writer, manifest Manifest, c *catalog.Catalog, boards []Counted) error {
	base := &baseWriter{encoder: newEncoder(out, manifest, nil), draft: w.Draft}
	w.boards = nil
	for i := range boards {
		state := &boardState{}
		w.boards = append(w.boards, state)
		base.board = &base.contents.Boards[i]
		base.board.Withheld = withheld(boards[i].Rules, base.board.Unrated)
		if base.board.Withheld != "" {
			continue
		}
		base.request = &rank.Request{Board: boards[i].Rules, Catalog: c, At: manifest.At, Members: &state.members}
		state.rollUp(base.request, manifest.Regions, &boards[i])
		base.partials = state.partials(&boards[i])
		for _, region := range append([]string{""}, manifest.Regions...) {
			if err := base.out.Err(); err != nil {
				return err
			}
			base.writeRegion(region)
		}
	}
	return base.close()
}

// withheld says why a board has no lists, if it has none.
func withheld(rules *board.Board, unrated []string) string {
	if !rules.CannotAdd(unrated) {
		return ""
	}
	mixed := &rank.MixedCurrenciesError{Currencies: unrated}
	return mixed.Error() + "; give each a rate under ranking.rates"
}

// baseWriter ranks and writes one view at a time, in the same memory.
type baseWriter struct {
	*encoder
	draft     *Run
	workspace rank.Workspace
	data      tableData

	// These are of the current board.
	board    *BoardManifest
	request  *rank.Request
	partials []*count.PartialScores
}

func (w *baseWriter) writeRegion(region string) {
	var main, last *rank.Standings
	summaries := map[count.View]summary{}
	for i, view := range viewsIn(w.request.Board, region) {
		last = w.workspace.Standings(w.request, view, w.partials)
		if i == 0 {
			main = last
		}
		summaries[view] = w.writeStandings(last)
	}
	w.writeMovers(main, last)
	if region == "" {
		overall := summaries[w.request.ChooseStep("", func(view count.View) rank.Volume { return summaries[view].Volume })]
		w.board.Products = overall.Count
		w.board.Unlisted = overall.unlisted
	}
}

func (w *baseWriter) writeStandings(s *rank.Standings) (sum summary) {
	if s.Len() == 0 {
		return sum
	}
	d := &w.data
	d.reset(tableName{board: w.board.Name, view: s.View})
	d.hasEnoughBuyers = s.HasEnoughBuyers() || w.draft.isPublic(w.board.Name, s.View)
	d.keys = intern.Sized(d.keys, s.Len())
	for i := range d.totals {
		d.totals[i] = intern.Sized(d.totals[i], s.Len())
	}
	clear(d.totals[scoreHighColumn])
	var sums [intern.Parts]summary
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) { sums[part] = w.fillPart(s, part) })
	w.write(d)
	for _, own := range sums {
		sum.Add(own.Volume)
		sum.unlisted += own.unlisted
	}
	return sum
}

// fillPart puts the products of one part in their rows.
func (w *baseWriter) fillPart(s *rank.Standings, part int) (sum summary) {
	d := &w.data
	s.EachIn(part, func(id string, entry *rank.Entry, position uint32) {
		sum.Add(w.request.VolumeOf(entry.Units))
		if entry.Product == catalog.Unlisted {
			sum.unlisted++
		}
		d.keys[position] = w.keyOf(Product{ID: id, Listed: entry.Product})
		d.totals[unitsColumn][position] = uint64(entry.Units)
		d.totals[scoreLowColumn][position] = entry.Score.Lo
		d.totals[buyersColumn][position] = uint64(entry.Buyers)
		if entry.Score.Hi != 0 {
			d.totals[scoreHighColumn][position] = uint64(entry.Score.Hi)
		}
	})
	return sum
}

func (w *baseWriter) writeMovers(main, earlier *rank.Standings) {
	movers := w.request.FindMovers(main, earlier)
	if len(movers) == 0 {
		return
	}
	w.data.reset(tableName{board: w.board.Name, view: earlier.View, isMovers: true})
	for _, mover := range movers {
		own := totalsOf(mover.Entry)
		own.oldScore = mover.OldScore
		w.data.add(w.keyOf(Product{ID: mover.ID, Listed: mover.Entry.Product}), own)
	}
	w.write(&w.data)
}

func totalsOf(entry *rank.Entry) totals {
	return totals{units: entry.Units, score: entry.Score, buyers: int(entry.Buyers)}
}
