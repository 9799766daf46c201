package rankings

import (
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// reading is a call with the one run, board and region that all of its reply comes from.
type reading struct {
	call *route.Call
	*run.BoardView
	served *serving.Served
	board  *serving.Board
	names  *categoryNames
}

// runChoice picks the run to read a board's lists from. It may return nil.
type runChoice func(*serving.Served, *serving.Board) *run.Run

// read runs work on the lists that a run serves, which it keeps mapped until then. live may be nil.
func (h *Handler) read(c *route.Call, id string, live *serving.Served, work func(*reading) error) error {
	visible := func(_ *serving.Served, board *serving.Board) *run.Run { return board.Visible }
	return h.readFrom(c, id, live, visible, work)
}

func (h *Handler) readFrom(
	c *route.Call, id string, live *serving.Served, choose runChoice, work func(*reading) error,
) (err error) {
	var scope refcount.Scope
	defer scope.Release()
	served := live
	// If live has been closed, its generation is over, so a reply from a newer run can do no harm in the cache.
	if served == nil || id != "" || !served.TryRetain(&scope) {
		served, err = h.service.Runs.Open(id, &scope)
		if err != nil {
			return err
		}
	}
	if served.State == run.Held && !c.Scope.Covers(config.ScopeRead) {
		return route.NewProblem(http.StatusNotFound, string(refusal.UnknownRun),
			"the run has not been published; reading it needs a token for read")
	}
	board := served.Board(c.Query.Get("board"))
	if board == nil {
		return route.NewProblem(http.StatusNotFound, "unknown_board", "there is no such board; there are %s",
			strings.Join(served.BoardNames(), ", "))
	}
	chosen := choose(served, board)
	if chosen == nil {
		return boardWithheld(board.Fault)
	}
	openView := chosen.PublicView
	if c.Scope.Covers(config.ScopeRead) {
		openView = chosen.View
	}
	view, err := openView(board.Name, cell.Trim(c.Query.Get("region")))
	if err != nil {
		return route.NewProblem(http.StatusNotFound, "unknown_region",
			"the region has no lists of its own; name it in the config, under ranking.regions")
	}
	if view.Board.Withheld != "" {
		return boardWithheld(view.Board.Withheld)
	}
	return work(&reading{c, view, served, board, &h.names})
}

func boardWithheld(fault string) *types.Problem {
	return route.NewProblem(http.StatusServiceUnavailable, "board_withheld", "the board has no lists: %s", fault)
}

// category takes an id, or else a name.
func (r *reading) category(id string) (catalog.Category, error) {
	category, err := findCategory(r.Run.Tree(), id)
	if err == nil {
		return category, nil
	}
	if named, found := r.names.find(r.Run.Tree(), id); found {
		return named, nil
	}
	return 0, err
}

func (r *reading) product(id string) (run.Product, error) {
	if len(id) > order.MaxIDBytes {
		return run.Product{}, route.BadParameter("a product's id has %d bytes, past the limit of %d", len(id),
			order.MaxIDBytes)
	}
	return r.Run.Find(cell.Trim(id)), nil
}

func (r *reading) showsCounts() bool {
	return r.call.Policy.PublicCounts || r.call.Scope.Covers(config.ScopeRead)
}
