package api

import (
	"net/http"
	"runtime"
	"strings"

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
	*call
	*run.Sheet
	served *ranking.Served
	board  *ranking.ServedBoard
}

// runChoice picks the run to read a board's lists from. It may return nil.
type runChoice func(*ranking.Served, *ranking.ServedBoard) *run.Run

// read runs work on the lists that a run serves, which it keeps mapped until then. live may be nil.
func (a *API) read(c *call, id string, live *ranking.Served, work func(*reading) error) error {
	visible := func(_ *ranking.Served, board *ranking.ServedBoard) *run.Run { return board.Visible }
	return a.readFrom(c, id, live, visible, work)
}

func (a *API) readFrom(c *call, id string, live *ranking.Served, choose runChoice, work func(*reading) error) (err error) {
	served := live
	if served == nil || id != "" {
		if served, err = a.service.Open(id); err != nil {
			return err
		}
	}
	defer runtime.KeepAlive(served)
	if served.State == run.Held && !c.scope.Covers(config.ScopeRead) {
		return problemOf(http.StatusNotFound, string(refusal.UnknownRun), "the run has not been published; reading it needs a token for read")
	}
	board := served.Board(c.query.Get("board"))
	if board == nil {
		return problemOf(http.StatusNotFound, "unknown_board", "there is no such board; there are %s", strings.Join(served.BoardNames(), ", "))
	}
	chosen := choose(served, board)
	if chosen == nil {
		return boardWithheld(board.Fault)
	}
	openSheet := chosen.PublicSheet
	if c.scope.Covers(config.ScopeRead) {
		openSheet = chosen.Sheet
	}
	sheet, err := openSheet(board.Name, cell.Trim(c.query.Get("region")))
	if err != nil {
		return problemOf(http.StatusNotFound, "unknown_region", "the region has no lists of its own; name it in the config, under ranking.regions")
	}
	if sheet.Board.Withheld != "" {
		return boardWithheld(sheet.Board.Withheld)
	}
	return work(&reading{c, sheet, served, board})
}

func boardWithheld(fault string) *Problem {
	return problemOf(http.StatusServiceUnavailable, "board_withheld", "the board has no lists: %s", fault)
}

// serveRead answers a public route. A reply for no token is kept until the next run, or until a product is hidden.
func (a *API) serveRead(c *call) error {
	cache, key := a.currentCache(), c.cacheKey()
	isPublic := c.request.Header["Authorization"] == nil
	var made *reply
	if c.policy = cache.policy; isPublic {
		made = cache.get(key)
	}
	if made == nil {
		return a.serveUncached(c, cache, key, isPublic)
	}
	c.status = made.write(c.writer, c.request, c.policy)
	return nil
}

// render needs of a call only its route, subject, query, policy and scope, and for an older run its request.
func (a *API) render(c *call, live *ranking.Served, isPublic bool) (made *reply, err error) {
	cacheControl := c.policy.cacheControl
	if !isPublic {
		cacheControl = noStore
	}
	err = a.readInTurn(c, live, func(r *reading) error {
		value, err := c.route.render(r)
		if err != nil {
			return err
		}
		body, err := encode(value)
		made = newReply(body, cacheControl, c)
		return err
	})
	return made, err
}

// cacheKey is the request's URI without the parameters that mean nothing, which would get past the cache.
func (c *call) cacheKey() string {
	if !c.hasIgnoredParameters {
		return c.request.RequestURI
	}
	return c.request.URL.EscapedPath() + "?" + c.query.Encode()
}

func (r *reading) category(id string) (catalog.Category, error) {
	category, found := r.Run.Tree().Find(id)
	if !found {
		return 0, problemOf(http.StatusNotFound, "unknown_category", "there is no category %q; /v1/categories lists them, and \"all\" holds every product", table.Shorten(id))
	}
	return category, nil
}

func (r *reading) product(id string) (run.Product, error) {
	if len(id) > order.MaxIDBytes {
		return run.Product{}, badParameter("a product's id has %d bytes, past the limit of %d", len(id), order.MaxIDBytes)
	}
	return r.Run.Find(cell.Trim(id)), nil
}

// timeOf returns the time that a run ranks at. One with no event to take it from has the wall clock's.
func timeOf(m *run.Manifest) string {
	if m.At == 0 {
		return m.Created.String()
	}
	return m.At.String()
}

func (r *reading) showsCounts() bool {
	return r.policy.PublicCounts || r.scope.Covers(config.ScopeRead)
}
