package run

import (
	"encoding/json"
	"io"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/intern"
	"github.com/brisk/brisk/internal/parallel"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/stored"
)

var format = stored.Format{Kind: "rank", Version: 1}

// A key names a ranked product: its number in the catalog or, with unlistedBit,
// in the run's own table. A part of the largest catalog is far from that bit.
type key = intern.Ref

const unlistedBit = 1 << 23

// contents is a run's last section. Before it lie viewSections for each view, and the tables of unlisted ids.
type contents struct {
	Manifest
	Views []storedView `json:"views"`
}

const viewSections = 3

type storedView struct {
	Board         string `json:"board"`
	Region        string `json:"region"`
	WindowMinutes int64  `json:"window_minutes"`
	AgoMinutes    int64  `json:"ago_minutes"`
	Decay         int64  `json:"decay"`
}

func (v storedView) view() count.View {
	return count.View{
		Window: board.Window(time.Duration(v.WindowMinutes) * time.Minute), Decay: board.Decay(v.Decay),
		Region: v.Region, Ago: time.Duration(v.AgoMinutes) * time.Minute,
	}
}

// Views returns all that a run needs counted for a board.
func Views(rules *board.Board, regions []string) (views []count.View) {
	for _, region := range append([]string{""}, regions...) {
		for _, view := range (&rank.Request{Board: rules, Region: region, WithMovers: true}).Views() {
			if view.Region == region {
				views = append(views, view)
			}
		}
	}
	return views
}

// Counted is a board's rules, and the shards' hand-overs for its Views.
type Counted struct {
	Rules     *board.Board
	Handovers []*count.Handover
}

// Workspace is the memory that writing a run takes, to be kept for the next. The zero value is ready.
type Workspace struct {
	ranking rank.Workspace
	keys    []key
	columns [3][]uint64
	encoded []byte
}

// writer ranks and writes one view at a time, so that few are in memory at once.
type writer struct {
	*Workspace
	out      *stored.Writer
	contents contents
	unlisted [intern.Parts]intern.Table
}

// Write ranks the manifest's boards and writes them as a run.
func (space *Workspace) Write(out io.Writer, manifest Manifest, c *catalog.Catalog, boards []Counted) error {
	w := &writer{Workspace: space, out: stored.NewWriter(out, format), contents: contents{Manifest: manifest}}
	w.contents.Boards = append([]BoardManifest{}, manifest.Boards...)
	for i, counted := range boards {
		w.board(&w.contents.Boards[i], &rank.Request{Board: counted.Rules, Catalog: c, At: manifest.At}, counted.Handovers)
	}
	for i := range w.unlisted {
		w.unlisted[i].Store(w.out)
	}
	text, err := json.Marshal(w.contents)
	if err != nil {
		return err
	}
	w.out.Section(text)
	return w.out.Close()
}

func (w *writer) board(manifest *BoardManifest, request *rank.Request, handovers []*count.Handover) {
	if request.Board.CannotAdd(manifest.Unrated) {
		manifest.Withheld = (&rank.MixedCurrenciesError{Currencies: manifest.Unrated}).Error() + "; give each a rate under ranking.rates"
		return
	}
	var main *rank.Standings
	for _, view := range Views(request.Board, w.contents.Regions) {
		if w.out.Err() != nil {
			return
		}
		standings := w.ranking.Standings(request, view, handovers)
		var risers []rank.Riser
		switch view {
		case request.MainView(view.Region):
			main = standings
		case request.EarlierView(view.Region):
			// The earlier order serves only to give the movers their old ranks.
			if risers = request.Risers(main, standings); len(risers) == 0 {
				continue
			}
		}
		if standings.Len() == 0 && len(risers) == 0 {
			continue
		}
		unlisted := w.standings(standings, view.Ago == 0)
		w.risers(risers)
		w.contents.Views = append(w.contents.Views, storedView{
			manifest.Name, view.Region, int64(time.Duration(view.Window) / time.Minute), int64(view.Ago / time.Minute), int64(view.Decay),
		})
		if view == request.MainView("") {
			manifest.Products, manifest.Unlisted = standings.Len(), unlisted
		}
	}
}

// standings writes the products in rank order, and returns how many the catalog lacks.
func (w *writer) standings(s *rank.Standings, withTotals bool) int {
	w.keys = intern.Sized(w.keys, s.Len())
	for i := range w.columns {
		if w.columns[i] = w.columns[i][:0]; withTotals {
			w.columns[i] = intern.Sized(w.columns[i], s.Len())
		}
	}
	clear(w.columns[2])
	var unlisted atomic.Int64
	parallel.Each(intern.Parts, func(_ *struct{}, part int) {
		var lacking int64
		s.EachIn(part, func(id string, entry *rank.Entry, position uint32) {
			if w.keys[position] = entry.Product; entry.Product == catalog.Unlisted {
				number, _ := w.unlisted[part].Add(id, intern.HashOf(id))
				w.keys[position] = intern.RefOf(uint8(part), number|unlistedBit)
				lacking++
			}
			if !withTotals {
				return
			}
			if w.columns[0][position], w.columns[1][position] = uint64(entry.Units), entry.Score.Lo; entry.Score.Hi != 0 {
				w.columns[2][position] = uint64(entry.Score.Hi)
			}
		})
		unlisted.Add(lacking)
	})
	w.out.Section(stored.Bytes(w.keys))
	w.table(w.columns[:])
	return int(unlisted.Load())
}

func (w *writer) risers(risers []rank.Riser) {
	columns := make([][]uint64, 4)
	for _, r := range risers {
		for i, value := range [...]uint64{uint64(r.Position), uint64(r.OldPlace), r.OldScore.Lo, uint64(r.OldScore.Hi)} {
			columns[i] = append(columns[i], value)
		}
	}
	w.table(columns)
}

func (w *writer) table(columns [][]uint64) {
	w.encoded = stored.AppendColumns(w.encoded[:0], columns)
	w.out.Section(w.encoded)
}
