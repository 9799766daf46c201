package run

import (
	"fmt"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

var format = stored.Format{Kind: "rank", Version: 3}

// A key names a ranked product in one segment: its number in that segment's catalog or, with unlistedBit,
// in the segment's own table. A part of the largest catalog is far from that bit.
type key = intern.Ref

const unlistedBit = 1 << 23

// contents is a file's last section. Before it lie the sections of each table, and those of the unlisted ids.
type contents struct {
	Manifest
	Tables []storedTable `json:"views"`
}

// tableName tells the tables of a segment apart. The movers from an earlier view have that view.
type tableName struct {
	board    string
	view     count.View
	isMovers bool
}

type storedTable struct {
	Board         string `json:"board"`
	Region        string `json:"region"`
	WindowMinutes int64  `json:"window_minutes"`
	AgoMinutes    int64  `json:"ago_minutes"`
	Decay         int64  `json:"decay"`
	IsMovers      bool   `json:"movers,omitempty"`
	// HasEnoughBuyers lets a caller without a token read a region's view.
	HasEnoughBuyers bool `json:"has_enough_buyers"`
}

func (n tableName) stored(hasEnoughBuyers bool) storedTable {
	return storedTable{
		Board:           n.board,
		Region:          n.view.Region,
		WindowMinutes:   int64(time.Duration(n.view.Window) / time.Minute),
		AgoMinutes:      int64(n.view.Ago / time.Minute),
		Decay:           int64(n.view.Decay),
		IsMovers:        n.isMovers,
		HasEnoughBuyers: hasEnoughBuyers,
	}
}

func (t storedTable) name() tableName {
	view := count.View{
		Window: board.Window(time.Duration(t.WindowMinutes) * time.Minute),
		Decay:  board.Decay(t.Decay),
		Region: t.Region,
		Ago:    time.Duration(t.AgoMinutes) * time.Minute,
	}
	return tableName{board: t.Board, view: view, isMovers: t.IsMovers}
}

// segment is the file of one run, and what has been derived of it. The runs that build on it share it.
type segment struct {
	manifest Manifest
	version  uint64
	catalog  *catalog.Catalog
	// requests has each board's rules, with the segment's catalog and time.
	requests map[string]*rank.Request
	// parents are the segments that it builds on, the base first. Their number is its level.
	parents  []*segment
	tables   map[tableName]*table
	unlisted [intern.Parts]intern.Table
	// size counts the rows that it adds, and those that it removes.
	size   int
	hidden hiddenCache
	// hasNoReaders is set during Run.BeforeReaders.
	hasNoReaders atomic.Bool
}

// readContents checks a run's file, and returns its contents and its other sections.
func readContents(file *stored.File) (c contents, _ stored.Sections, _ error) {
	sections, err := stored.Open(file.Bytes, format)
	if err != nil {
		return c, nil, err
	}
	const leastTableSections = 3
	if len(sections) == 0 || json.Unmarshal(sections[len(sections)-1], &c) != nil ||
		len(sections) < leastTableSections*len(c.Tables) {
		return c, nil, fmt.Errorf("%w: its contents cannot be read", stored.ErrDamaged)
	}
	return c, sections, nil
}

func (s *segment) read(c *contents, sections stored.Sections) error {
	s.manifest = c.Manifest
	s.requests = map[string]*rank.Request{}
	s.tables = map[tableName]*table{}
	for i := range c.Boards {
		rules, err := board.FromRules(c.Boards[i].CountingRules())
		if err != nil {
			return err
		}
		s.requests[c.Boards[i].Name] = &rank.Request{Board: rules, Catalog: s.catalog, At: c.At}
	}
	for _, described := range c.Tables {
		if s.version < format.Version {
			s.readOlderView(described, &sections)
		} else {
			s.readTable(described, &sections)
		}
	}
	for i := range s.unlisted {
		s.unlisted[i].Load(&sections)
	}
	return nil
}

func (s *segment) addTable(described storedTable, keys []key) *table {
	t := &table{
		segment:         s,
		level:           len(s.parents),
		request:         s.requests[described.Board],
		hasEnoughBuyers: described.HasEnoughBuyers,
		keys:            keys,
	}
	t.all = &subset{table: t, role: added}
	s.tables[described.name()] = t
	s.size += len(keys)
	return t
}

func (s *segment) readTable(described storedTable, sections *stored.Sections) {
	t := s.addTable(described, stored.Array[key](sections.Next()))
	stored.ReadColumns(sections.Next(), &t.units, &t.scoresLow, &t.scoresHigh, &t.buyers)
	stored.ReadColumns(sections.Next(), &t.oldScoresLow, &t.oldScoresHigh)
	for _, parent := range s.parents {
		t.above = append(t.above, stored.Array[uint32](sections.Next()))
		if positions := stored.Array[uint32](sections.Next()); len(positions) > 0 {
			older := parent.tables[described.name()]
			t.removals = append(t.removals, &subset{table: older, role: removed, positions: positions})
			s.size += len(positions)
		}
	}
}

func listedAs(k key) catalog.Product {
	if k&unlistedBit != 0 {
		return catalog.Unlisted
	}
	return k
}

func (s *segment) idOf(k key) string {
	if listedAs(k) == catalog.Unlisted {
		return s.unlisted[k.Part()].At(k.Number() &^ unlistedBit)
	}
	return s.catalog.ID(k)
}

// productOf returns a ranked product as a run with some catalog knows it.
func (s *segment) productOf(k key, in *catalog.Catalog) Product {
	id := s.idOf(k)
	return Product{ID: id, Listed: in.Same(s.catalog, id, listedAs(k))}
}

// keyOf is the reverse of productOf. It returns intern.NoRef for an unlisted product that the segment lacks.
func (s *segment) keyOf(p Product, in *catalog.Catalog) key {
	if listed := s.catalog.Same(in, p.ID, p.Listed); listed != catalog.Unlisted {
		return listed
	}
	hash := intern.HashOf(p.ID)
	if number, found := s.unlisted[hash.Part()].Find(p.ID, hash); found {
		return intern.RefOf(hash.Part(), number|unlistedBit)
	}
	return intern.NoRef
}
