package run

import (
	"io"
	"slices"
	"sync"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
)

// The columns of a table's totals.
const (
	unitsColumn = iota
	scoreLowColumn
	scoreHighColumn
	buyersColumn
	totalColumns
)

// tableData is a table on its way to a file.
type tableData struct {
	name            tableName
	hasEnoughBuyers bool
	keys            []key
	totals          [totalColumns][]uint64
	// oldScores has the low and the high words, in a table of movers.
	oldScores [2][]uint64
	// above and removed go by level.
	above, removed [maxLevels][]uint32
}

func (d *tableData) add(k key, t totals) {
	d.keys = append(d.keys, k)
	for i, value := range [...]uint64{uint64(t.units), t.score.Lo, uint64(t.score.Hi), uint64(t.buyers)} {
		d.totals[i] = append(d.totals[i], value)
	}
	if d.name.isMovers {
		d.oldScores[0] = append(d.oldScores[0], t.oldScore.Lo)
		d.oldScores[1] = append(d.oldScores[1], uint64(t.oldScore.Hi))
	}
}

// reset empties the table, and keeps its memory for another.
func (d *tableData) reset(name tableName) {
	d.name = name
	d.hasEnoughBuyers = false
	d.keys = d.keys[:0]
	for _, columns := range [][][]uint64{d.totals[:], d.oldScores[:]} {
		for i := range columns {
			columns[i] = columns[i][:0]
		}
	}
	for level := range maxLevels {
		d.above[level] = d.above[level][:0]
		d.removed[level] = d.removed[level][:0]
	}
}

// encoder writes one segment. Goroutines may share it.
type encoder struct {
	contents contents
	unlisted [intern.Parts]struct {
		sync.Mutex
		ids intern.Table
	}

	// mutex guards the rest, and the tables of the contents.
	mutex   sync.Mutex
	out     *stored.Writer
	columns []byte
}

// newEncoder takes the segments that the new one builds on.
func newEncoder(out io.Writer, manifest Manifest, parents []*segment) *encoder {
	manifest.Boards = append([]BoardManifest{}, manifest.Boards...)
	manifest.Parents = nil
	manifest.ParentCatalogs = nil
	for _, parent := range parents {
		manifest.Parents = append(manifest.Parents, parent.manifest.ID)
		for _, name := range parent.manifest.Catalog.Files() {
			if !slices.Contains(manifest.CatalogFiles(), name) {
				manifest.ParentCatalogs = append(manifest.ParentCatalogs, name)
			}
		}
	}
	return &encoder{contents: contents{Manifest: manifest}, out: stored.NewWriter(out, format)}
}

// keyOf takes a product of the new segment's catalog.
func (e *encoder) keyOf(p Product) key {
	if p.Listed != catalog.Unlisted {
		return p.Listed
	}
	hash := intern.HashOf(p.ID)
	part := &e.unlisted[hash.Part()]
	part.Lock()
	defer part.Unlock()
	number, _ := part.ids.Add(p.ID, hash)
	return intern.RefOf(hash.Part(), number|unlistedBit)
}

func (e *encoder) write(d *tableData) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.contents.Tables = append(e.contents.Tables, d.name.stored(d.hasEnoughBuyers))
	e.out.Section(stored.Bytes(d.keys))
	for _, columns := range [][][]uint64{d.totals[:], d.oldScores[:]} {
		e.columns = stored.AppendColumns(e.columns[:0], columns)
		e.out.Section(e.columns)
	}
	for level := range e.contents.Parents {
		e.out.Section(stored.Bytes(d.above[level]))
		e.out.Section(stored.Bytes(d.removed[level]))
	}
}

func (e *encoder) close() error {
	for i := range e.unlisted {
		e.unlisted[i].ids.Store(e.out)
	}
	text, err := json.Marshal(e.contents)
	if err != nil {
		return err
	}
	e.out.Section(text)
	return e.out.Close()
}
