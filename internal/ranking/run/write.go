package run

import (
	"io"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Version 1 lacks the column of buyers, and marks no region's view as having enough of them.
var format = stored.Format{Kind: "rank", Version: 2}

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

// The columns of a view's totals.
const (
	unitsColumn = iota
	scoreLowColumn
	scoreHighColumn
	buyersColumn
	totalColumns
)

type storedView struct {
	Board         string `json:"board"`
	Region        string `json:"region"`
	WindowMinutes int64  `json:"window_minutes"`
	AgoMinutes    int64  `json:"ago_minutes"`
	Decay         int64  `json:"decay"`
	// HasEnoughBuyers lets a caller without a token read a region's view.
	HasEnoughBuyers bool `json:"has_enough_buyers"`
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

// Counted is a board's rules, and the shards' partial scores for its Views.
type Counted struct {
	Rules    *board.Board
	Partials []*count.PartialScores
}

// Workspace is the memory that writing a run takes, to be kept for the next. The zero value is ready.
type Workspace struct {
	// Draft is set where a batch job has counted. Its totals do not tell one product's buyers from another's,
	// so the run that gave the job its inputs says which regions have enough.
	Draft *Run

	ranking rank.Workspace
	thin    rank.ThinCategories
	keys    []key
	columns [totalColumns][]uint64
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
		request := &rank.Request{Board: counted.Rules, Catalog: c, At: manifest.At}
		(&boardWriter{writer: w, Counted: counted, manifest: &w.contents.Boards[i], request: request}).write()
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

// boardWriter writes the views of one board.
type boardWriter struct {
	*writer
	Counted
	manifest *BoardManifest
	request  *rank.Request
}

func (w *boardWriter) write() {
	if w.Rules.CannotAdd(w.manifest.Unrated) {
		mixed := &rank.MixedCurrenciesError{Currencies: w.manifest.Unrated}
		w.manifest.Withheld = mixed.Error() + "; give each a rate under ranking.rates"
		return
	}
	job := count.Job{Rules: w.Rules, At: w.request.At, Views: Views(w.Rules, w.contents.Regions)}
	w.Partials = count.RollUp(job, w.request.Families(), w.Partials...)
	for _, region := range append([]string{""}, w.contents.Regions...) {
		if w.out.Err() != nil {
			return
		}
		main := w.writeSteps(region)
		earlier := w.ranking.Standings(w.request, w.request.EarlierView(region), w.Partials, nil)
		// The earlier order serves only to give the movers their old ranks.
		if movers := w.request.FindMovers(main, earlier); len(movers) > 0 {
			w.writeView(earlier, movers)
		}
	}
}

// writeSteps writes a region's own window in full, and of each longer one the products that some list takes from it.
// It returns the standings of the own window.
func (w *boardWriter) writeSteps(region string) (main *rank.Standings) {
	steps := w.request.Steps(region)
	w.thin.Reset(w.request)
	var only *rank.ThinCategories
	for i, view := range steps {
		standings := w.ranking.Standings(w.request, view, w.Partials, only)
		if i == 0 {
			main = standings
		}
		unlisted := 0
		if standings.Len() > 0 {
			unlisted = w.writeView(standings, nil)
		}
		if region == "" && (i == 0 || w.thin.IsThin(catalog.Root)) {
			w.manifest.Products = standings.Len()
			w.manifest.Unlisted = unlisted
		}
		if i == len(steps)-1 {
			break
		}
		// A caller without a token passes over a view with too few buyers, and so needs all of the next.
		if w.hasEnoughBuyers(standings) {
			w.thin.AddAll(standings)
		}
		if !w.thin.EndStep() {
			break
		}
		only = &w.thin
	}
	return main
}

func (w *boardWriter) hasEnoughBuyers(s *rank.Standings) bool {
	return s.HasEnoughBuyers() || w.Draft.isPublic(w.manifest.Name, s.View)
}

// writeView returns how many of the view's products the catalog lacks.
func (w *boardWriter) writeView(s *rank.Standings, movers []rank.Mover) (unlisted int) {
	unlisted = w.writeStandings(s, s.View.Ago == 0)
	w.writeMovers(movers)
	w.contents.Views = append(w.contents.Views, storedView{
		Board: w.manifest.Name, Region: s.View.Region, Decay: int64(s.View.Decay), HasEnoughBuyers: w.hasEnoughBuyers(s),
		WindowMinutes: int64(time.Duration(s.View.Window) / time.Minute), AgoMinutes: int64(s.View.Ago / time.Minute),
	})
	return unlisted
}

// writeStandings writes the products in rank order, and returns how many the catalog lacks.
func (w *writer) writeStandings(s *rank.Standings, withTotals bool) int {
	w.keys = intern.Sized(w.keys, s.Len())
	for i := range w.columns {
		w.columns[i] = w.columns[i][:0]
		if withTotals {
			w.columns[i] = intern.Sized(w.columns[i], s.Len())
		}
	}
	clear(w.columns[scoreHighColumn])
	var unlisted atomic.Int64
	parallel.EachInBackground(intern.Parts, func(_ *struct{}, part int) {
		var lacking int64
		s.EachIn(part, func(id string, entry *rank.Entry, position uint32) {
			w.keys[position] = entry.Product
			if entry.Product == catalog.Unlisted {
				number, _ := w.unlisted[part].Add(id, intern.HashOf(id))
				w.keys[position] = intern.RefOf(uint8(part), number|unlistedBit)
				lacking++
			}
			if !withTotals {
				return
			}
			w.columns[unitsColumn][position] = uint64(entry.Units)
			w.columns[scoreLowColumn][position] = entry.Score.Lo
			w.columns[buyersColumn][position] = uint64(entry.Buyers)
			if entry.Score.Hi != 0 {
				w.columns[scoreHighColumn][position] = uint64(entry.Score.Hi)
			}
		})
		unlisted.Add(lacking)
	})
	w.out.Section(stored.Bytes(w.keys))
	w.writeTable(w.columns[:])
	return int(unlisted.Load())
}

func (w *writer) writeMovers(movers []rank.Mover) {
	columns := make([][]uint64, 4)
	for _, r := range movers {
		for i, value := range [...]uint64{uint64(r.Position), uint64(r.OldPlace), r.OldScore.Lo, uint64(r.OldScore.Hi)} {
			columns[i] = append(columns[i], value)
		}
	}
	w.writeTable(columns)
}

func (w *writer) writeTable(columns [][]uint64) {
	w.encoded = stored.AppendColumns(w.encoded[:0], columns)
	w.out.Section(w.encoded)
}
