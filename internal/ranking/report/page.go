// Package report writes a ranking for people and for programs.
package report

import (
	"fmt"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Kind is a kind of list.
type Kind string

// The kinds of list.
const (
	Best   Kind = "best"
	Movers Kind = "movers"
	New    Kind = "new"
)

var titles = map[Kind]string{Best: "Best sellers", Movers: "Movers", New: "New releases"}

// Page is a ranking's lists, ready to be written.
type Page struct {
	*rank.Ranking
	Kind Kind
	// Lists go by category.
	Lists []rank.List
	// Only, if not nil, is the one category to write, even if its list is empty.
	Only *catalog.Category
	// SpareNames, if not nil, supplies the names that the ranking's catalog lacks.
	SpareNames *catalog.Catalog
}

// categories returns those to write, in the order that the tree's method gives.
func (p *Page) categories(inOrder func(*catalog.Tree) []catalog.Category) (shown []catalog.Category) {
	if p.Only != nil {
		return []catalog.Category{*p.Only}
	}
	for _, category := range inOrder(p.Catalog.Tree) {
		if p.Lists[category].Len() > 0 {
			shown = append(shown, category)
		}
	}
	return shown
}

func (p *Page) name(id string, product catalog.Product) string {
	return p.Catalog.NameOr(p.SpareNames, id, product)
}

// Rules describes what a ranking was made by, a phrase for each rule that is on.
func Rules(request *rank.Request) []string {
	rules := request.Board
	phrases := []string{
		"by " + rules.Metric.String(),
		windowPhrase(rules.Window) + " up to " + request.At.UTC().Format("2006-01-02 15:04:05 UTC"),
	}
	if request.Period != nil {
		phrases[1] = request.Period.String()
	}
	add := func(on bool, format string, args ...any) {
		if on {
			phrases = append(phrases, fmt.Sprintf(format, args...))
		}
	}
	add(rules.Bucket != board.Default().Bucket, "%s buckets", board.Window(rules.Bucket))
	add(request.Region != "", "in %s", request.Region)
	add(rules.Decay != board.NoDecay, "decay %s an hour", rules.Decay)
	add(rules.BuyerCap > 0, "at most %s a buyer a day", rules.BuyerCap)
	add(rules.MinBuyers > 1, "at least %d buyers", rules.MinBuyers)
	add(rules.InStockOnly, "in stock only")
	add(len(rules.LeaveOut.Channels) > 0, "without the channels %s", strings.Join(rules.LeaveOut.Channels, " and "))
	add(len(rules.LeaveOut.Tags) > 0, "without the tags %s", strings.Join(rules.LeaveOut.Tags, " and "))
	add(rules.LeaveOut.Renewals, "without renewals")
	add(rules.LeaveOut.FreeLines, "without free lines")
	add(rules.Fallback.BelowUnits > 0, "%s for a category %s", stepsPhrase(rules.Fallback.Windows),
		thinPhrase(&rules.Fallback))
	add(request.Region != "" && rules.RegionFallbackBelow > 0, "all regions for a category under %s units",
		rules.RegionFallbackBelow)
	return phrases
}

func windowPhrase(window board.Window) string {
	if window == board.All {
		return "all time"
	}
	return "the last " + window.String()
}

func stepsPhrase(windows board.Windows) string {
	phrases := make([]string, len(windows))
	for i, window := range windows {
		phrases[i] = windowPhrase(window)
	}
	return strings.Join(phrases, " and then ")
}

// thinPhrase says which categories fall back.
func thinPhrase(fallback *board.Fallback) string {
	inAll := fmt.Sprintf("under %s units", fallback.BelowUnits)
	byTop := fmt.Sprintf("with no product at %s units", fallback.BelowTopUnits)
	switch {
	case fallback.BelowTopUnits == 0:
		return inAll
	case fallback.BelowTopUnits >= fallback.BelowUnits:
		return byTop
	}
	return inAll + " or " + byTop
}

// fallbackPhrase says how a list differs from what was asked for, or is empty.
func (p *Page) fallbackPhrase(list *rank.List) string {
	var changes []string
	if view := list.Standings.View; view.Window != p.Board.Window {
		changes = append(changes, windowPhrase(view.Window))
	}
	if list.Standings.View.Region != p.Region {
		changes = append(changes, "all regions")
	}
	if len(changes) == 0 {
		return ""
	}
	return "few sales, so " + strings.Join(changes, " in ")
}

// showsScore reports whether scores say more than units do.
func (p *Page) showsScore() bool {
	return p.Board.Metric != board.Units || p.Board.Decay != board.NoDecay
}

// shownRow is an item as people read it.
type shownRow struct {
	Rank                   int
	ID, Name, Units, Score string
	Gain, Ranks            string
	// Share is the item's size beside the first of its list, from 0 to 1.
	Share float64
}

func (p *Page) shownRows(list *rank.List) []shownRow {
	items := list.Items(nil, 0, list.Len())
	rows := make([]shownRow, len(items))
	for i, item := range items {
		row := shownRow{
			Rank:  i + 1,
			ID:    cell.Text(item.ID),
			Name:  p.name(item.ID, item.Product),
			Units: Grouped(item.Units.String()),
			Score: shownScore(item.Score),
		}
		if row.Name == row.ID || row.Name == "" {
			row.Name = row.ID
			row.ID = ""
		}
		size := item.Score.Float64()
		first := items[0].Score.Float64()
		if p.Kind == Movers {
			move := list.Moves[i]
			size = move.Gain.Float64()
			first = list.Moves[0].Gain.Float64()
			row.Gain = "+" + Grouped(fmt.Sprintf("%.0f", 100*size)) + "%"
			row.Ranks = fmt.Sprintf("#%d → #%d", move.OldRank, move.NewRank)
			if move.OldRank == 0 {
				row.Ranks = fmt.Sprintf("new → #%d", move.NewRank)
			}
		}
		if first > 0 {
			row.Share = size / first
		}
		rows[i] = row
	}
	return rows
}

// shownScore rounds a score to two decimals.
func shownScore(score count.Score) string {
	const places = 2
	text := string(score.MulDiv(1, 1e8).Append(nil, places))
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) < places {
		text = strings.TrimSuffix(text, "."+fraction) + "." + (fraction + "00")[:places]
	}
	return Grouped(text)
}

// Grouped puts commas between the thousands of a number.
func Grouped(number string) string {
	end := strings.IndexByte(number, '.')
	if end < 0 {
		end = len(number)
	}
	for end -= 3; end > 0 && number[end-1] != '-'; end -= 3 {
		number = number[:end] + "," + number[end:]
	}
	return number
}

// Count writes a number of things, as "1 row" or "2,000 rows".
func Count[N int | int64](n N, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Grouped(fmt.Sprint(n)) + " " + thing
}
