package rankings

import (
	"net/http"
	"runtime"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/run"
)

// reading is a call with the one run, board and region that all of its reply comes from.
type reading struct {
	call *route.Call
	*run.BoardView
	served *ranking.Served
	board  *ranking.ServedBoard
}

// runChoice picks the run to read a board's lists from. It may return nil.
type runChoice func(*ranking.Served, *ranking.ServedBoard) *run.Run

// read runs work on the lists that a run serves, which it keeps mapped until then. live may be nil.
func (h *Handler) read(c *route.Call, id string, live *ranking.Served, work func(*reading) error) error {
	visible := func(_ *ranking.Served, board *ranking.ServedBoard) *run.Run { return board.Visible }
	return h.readFrom(c, id, live, visible, work)
}

func (h *Handler) readFrom(c *route.Call, id string, live *ranking.Served, choose runChoice, work func(*reading) error) (err error) {
	served := live
	if served == nil || id != "" {
		if served, err = h.service.Open(id); err != nil {
			return err
		}
	}
	defer runtime.KeepAlive(served)
	if served.State == run.Held && !c.Scope.Covers(config.ScopeRead) {
		return route.NewProblem(http.StatusNotFound, string(refusal.UnknownRun), "the run has not been published; reading it needs a token for read")
	}
	board := served.Board(c.Query.Get("board"))
	if board == nil {
		return route.NewProblem(http.StatusNotFound, "unknown_board", "there is no such board; there are %s", strings.Join(served.BoardNames(), ", "))
	}
	chosen := choose(served, board)
	if chosen == nil {
		return boardWithheld(board.Fault)
	}
	openSheet := chosen.PublicView
	if c.Scope.Covers(config.ScopeRead) {
		openSheet = chosen.View
	}
	sheet, err := openSheet(board.Name, cell.Trim(c.Query.Get("region")))
	if err != nil {
		return route.NewProblem(http.StatusNotFound, "unknown_region", "the region has no lists of its own; name it in the config, under ranking.regions")
	}
	if sheet.Board.Withheld != "" {
		return boardWithheld(sheet.Board.Withheld)
	}
	return work(&reading{c, sheet, served, board})
}

func boardWithheld(fault string) *types.Problem {
	return route.NewProblem(http.StatusServiceUnavailable, "board_withheld", "the board has no lists: %s", fault)
}

func (r *reading) category(id string) (catalog.Category, error) {
	category, found := r.Run.Tree().Find(id)
	if !found {
		return 0, route.NewProblem(http.StatusNotFound, "unknown_category", "there is no category %q; /v1/categories lists them, and \"all\" holds every product", table.Shorten(id))
	}
	return category, nil
}

func (r *reading) product(id string) (run.Product, error) {
	if len(id) > order.MaxIDBytes {
		return run.Product{}, route.BadParameter("a product's id has %d bytes, past the limit of %d", len(id), order.MaxIDBytes)
	}
	return r.Run.Find(cell.Trim(id)), nil
}

func (r *reading) showsCounts() bool {
	return r.call.Policy.PublicCounts || r.call.Scope.Covers(config.ScopeRead)
}
