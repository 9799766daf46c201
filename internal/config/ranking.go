package config

import (
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/run"
)

// MaxRankedRegions is the most regions that have lists of their own.
const MaxRankedRegions = 300

// Ranking are those that may change while the service runs. They are not changed once it has them.
type Ranking struct {
	Boards map[string]*board.Board
	// Regions are those to rank. Nil is every one that has sales.
	Regions []string
	// Facets are those that have lists beside the tree of categories.
	Facets catalog.Facets
	// Every is the time between runs. 0 makes them only on demand.
	Every, Compare, LagDeadline, StaleAfter time.Duration
	Gate                                    run.Gate
	HoldFor                                 time.Duration
	RunsMaxBytes, MaxBacklogBytes           int64

	CheckpointEvery, ArchiveEvery, ArchiveKeep time.Duration
	// AuditAt is the time of day, in UTC, of the nightly audit. Below 0 there is none.
	AuditAt time.Duration
	// MaxDrift is the share of products that may differ in it without an alert.
	MaxDrift float64
}

// BoardNames returns the names of the boards, sorted.
func (s *Ranking) BoardNames() []string { return slices.Sorted(maps.Keys(s.Boards)) }

// SortedBoards returns them in the order of their names.
func (s *Ranking) SortedBoards() (boards []*board.Board) {
	for _, name := range s.BoardNames() {
		boards = append(boards, s.Boards[name])
	}
	return boards
}

// horizonMargin covers the day before that movers need, and the start of the day that caps count from.
const horizonMargin = 2 * board.Day

// HorizonOf returns the time from which a window needs events kept. It moves once an hour.
func HorizonOf(window board.Window, at order.Time) order.Time {
	if window == board.All {
		return 0
	}
	start := max(at-at%order.Millis(time.Hour)-order.Millis(time.Duration(window)+horizonMargin), 0)
	return start - start%order.Millis(time.Hour)
}

// Horizon returns the time from which events are kept.
func (s *Ranking) Horizon(at order.Time) order.Time {
	return HorizonOfAll(maps.Values(s.Boards), at)
}

// HorizonOfAll returns the time from which some boards need events, for a ranking at a time.
func HorizonOfAll(boards iter.Seq[*board.Board], at order.Time) order.Time {
	since := at
	for rules := range boards {
		since = min(since, HorizonOf(rules.Reach(), at))
	}
	return since
}

// Digest returns a number that is the same for settings with the same boards and regions, and never 0.
func (s *Ranking) Digest() uint32 {
	// Maps are printed in the order of their keys.
	text := fmt.Sprintf("%q %q %q", s.BoardNames(), board.RulesOf(s.SortedBoards()), s.Regions)
	return crc32.ChecksumIEEE([]byte(text)) | 1
}

// Describes reports whether a run was made by these boards.
func (s *Ranking) Describes(manifest *run.Manifest) bool {
	return len(manifest.Boards) == len(s.Boards) && !slices.ContainsFunc(manifest.Boards, func(b run.BoardManifest) bool {
		rules := s.Boards[b.Name]
		return rules == nil || !maps.Equal(run.NewBoardManifest(b.Name, rules).Rules, b.Rules)
	})
}
