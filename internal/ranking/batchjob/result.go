package batchjob

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/decimal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Folders are those of a job's output, in the order in which Result reads their files.
var Folders = []string{"batch", "totals", "lists"}

// The limits of a result.
const (
	maxTotals    = 200_000_000
	maxLineBytes = 1 << 20
)

// Fault is what is wrong with a result.
type Fault struct{ error }

// Result reads a job's output: first NewResult, then Totals, then CompareLists.
type Result struct {
	Head
	lines *bufio.Scanner
}

// Head is the first line.
type Head struct {
	Version int    `json:"version"`
	RunID   string `json:"run_id"`
	// Top is the length at which the lists were cut, or 0.
	Top int `json:"top"`
	// These count the lines that follow.
	TotalCount int `json:"totals"`
	ListCount  int `json:"lists"`
}

// row is a line of totals, with View, or of lists, with List.
type row struct {
	Board      string      `json:"board"`
	Region     string      `json:"region"`
	ProductID  string      `json:"product_id"`
	Units      json.Number `json:"units"`
	Score      json.Number `json:"score"`
	View       string      `json:"view"`
	Buyers     int         `json:"buyers"`
	List       string      `json:"list"`
	CategoryID string      `json:"category_id"`
	Rank       int         `json:"rank"`
	OldRank    int         `json:"old_rank"`
	NewRank    int         `json:"new_rank"`
}

func faultf(format string, args ...any) error { return Fault{error: fmt.Errorf(format, args...)} }

// NewResult reads the head.
func NewResult(in io.Reader) (*Result, error) {
	r := &Result{lines: bufio.NewScanner(in)}
	r.lines.Buffer(nil, maxLineBytes)
	switch err := r.next(&r.Head); {
	case errors.Is(err, io.EOF) || err == nil && (r.RunID == "" || r.Version < 1 ||
		min(r.Top, r.TotalCount, r.ListCount) < 0):
		return nil, faultf("it does not begin with the line of batch/, which has version and run_id")
	case err != nil:
		return nil, err
	case r.Version > Version:
		return nil, faultf("it has version %d, above %d; run the job that came with this release of Brisk", r.Version,
			Version)
	case r.TotalCount > maxTotals:
		return nil, faultf("it has more than the limit of %d totals", maxTotals)
	}
	return r, nil
}

func (r *Result) next(value any) error {
	for r.lines.Scan() {
		if line := bytes.TrimSpace(r.lines.Bytes()); len(line) == 0 {
			continue
		} else if err := json.Unmarshal(line, value); err != nil && r.lines.Err() == nil {
			return faultf("the line that begins %.80q cannot be read: %w", line, err)
		}
		return r.lines.Err()
	}
	if err := r.lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return faultf("a line is past the limit of 1 MiB")
	} else if err != nil {
		return err
	}
	return io.EOF
}

// each reads so many rows, of totals or else of lists.
func (r *Result) each(rows int, areTotals bool, visit func(*row, run.Entry) error) error {
	for range rows {
		var line row
		if err := r.next(&line); errors.Is(err, io.EOF) || err == nil && (line.View != "") != areTotals {
			return r.miscounted()
		} else if err != nil {
			return err
		}
		units, err := decimal.Parse(string(line.Units), order.UnitsPlaces)
		score, isScore := parseScore(string(line.Score))
		if err != nil || !isScore || line.ProductID == "" || len(line.ProductID) > order.MaxIDBytes {
			return faultf("the line that begins %.80q lacks product_id, units or score, or one is past its limit",
				r.lines.Bytes())
		}
		if err := visit(&line, run.Entry{
			ProductID: line.ProductID,
			Rank:      line.Rank,
			Units:     order.Units(units),
			Score:     score,
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) miscounted() error {
	return faultf("it does not have the %d totals and %d rows of lists that its job wrote; "+
		"copy all of the job's output, and nothing else, to an empty folder", r.TotalCount, r.ListCount)
}

var plainNumber = regexp.MustCompile(`^-?\d{1,27}(\.\d{1,30})?([eE]-\d{1,2})?$`)

func parseScore(text string) (score count.Score, isScore bool) {
	if small, err := decimal.Parse(text, count.ScorePlaces); err == nil {
		return decimal.Widen(small), true
	}
	if !plainNumber.MatchString(text) {
		return score, false
	}
	exact, _ := new(big.Rat).SetString(text)
	exact.Mul(exact, big.NewRat(decimal.Pow10[count.ScorePlaces], 1))
	if !exact.IsInt() {
		return score, false
	}
	high, low := new(big.Int).DivMod(exact.Num(), new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
	return count.Score{Hi: high.Int64(), Lo: low.Uint64()}, true
}

// Totals returns partial scores for each board of the run that gave the job its inputs.
func (r *Result) Totals(from *run.Run, boards []*board.Board) (partials [][]*count.PartialScores, _ error) {
	for _, rules := range boards {
		partials = append(partials, []*count.PartialScores{count.NewPartialScores(run.Views(rules, from.Regions))})
	}
	return partials, r.each(r.TotalCount, true, func(line *row, entry run.Entry) error {
		at := slices.IndexFunc(from.Boards, func(b run.BoardManifest) bool { return b.Name == line.Board })
		if at < 0 {
			return faultf("run %s has no board %.80q", from.ID, line.Board)
		}
		request := rank.Request{Board: boards[at]}
		view, isKnown := viewNamed(&request, line.View, line.Region)
		if isKnown && line.View != "main" && view == request.MainView(line.Region) {
			// A fallback window may be the board's own, whose totals must not be added twice.
			return nil
		}
		if !isKnown || partials[at][0].Views[view] == nil {
			return faultf("the board %q has no view %.80q in the region %.80q", line.Board, line.View, line.Region)
		}
		if ranked, _ := from.Edition.Catalog.Ranked(entry.ProductID); ranked != entry.ProductID {
			return faultf("%q has totals of its own, though it is ranked as %q; add its sales to that product's",
				entry.ProductID, ranked)
		}
		partials[at][0].Add(boards[at], view, entry.ProductID, entry.Units, entry.Score, line.Buyers)
		return nil
	})
}

// viewNamed finds the view that a line of totals names: main, earlier, fallback, fallback2, fallback3 and so on.
func viewNamed(request *rank.Request, name, region string) (view count.View, isKnown bool) {
	switch name {
	case "main":
		return request.MainView(region), true
	case "earlier":
		return request.EarlierView(region), true
	case "fallback":
		name = "fallback1"
	}
	for i, window := range request.Board.FallbackWindows() {
		if name == "fallback"+strconv.Itoa(i+1) {
			return rank.FallbackView(window, region), true
		}
	}
	return view, false
}
