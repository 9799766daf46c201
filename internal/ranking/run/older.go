package run

import "github.com/brisk/brisk/internal/base/stored"

// readOlderView reads a view in version 1 or 2 of the format.
//
// Version 1 has no buyers. In both, an earlier view has no totals. It holds the movers, as positions in the main view.
func (s *segment) readOlderView(described storedTable, sections *stored.Sections) {
	t := s.addTable(described, stored.Array[key](sections.Next()))
	totals := []*stored.Column{&t.units, &t.scoresLow, &t.scoresHigh, &t.buyers}
	if s.version == 1 {
		stored.ReadColumns(stored.AppendColumns(nil, make([][]uint64, 1)), &t.buyers)
		totals = totals[:3]
	}
	stored.ReadColumns(sections.Next(), totals...)

	var positions, oldPlaces, oldScoresLow, oldScoresHigh stored.Column
	count, _ := stored.ReadColumns(sections.Next(), &positions, &oldPlaces, &oldScoresLow, &oldScoresHigh)
	if count == 0 {
		return
	}
	name := described.name()
	name.view.Ago = 0
	main := s.tables[name]
	var data tableData
	for i := range count {
		position := uint32(positions.At(i))
		data.add(main.keys[position], main.totalsAt(position))
	}
	described.IsMovers = true
	movers := s.addTable(described, data.keys)
	encoded := stored.AppendColumns(nil, data.totals[:])
	stored.ReadColumns(encoded, &movers.units, &movers.scoresLow, &movers.scoresHigh, &movers.buyers)
	movers.oldScoresLow = oldScoresLow
	movers.oldScoresHigh = oldScoresHigh
}
