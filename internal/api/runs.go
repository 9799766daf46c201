package api

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/ranking/run"
)

// Run is what is known of a run.
type Run struct {
	RunID      string      `json:"run_id"`
	State      run.State   `json:"state" enum:"published,held"`
	Live       bool        `json:"live"`
	Pinned     bool        `json:"pinned"`
	Partial    bool        `json:"partial" doc:"Counting had not reached all that was accepted."`
	ComputedAt string      `json:"computed_at" format:"date-time" doc:"The time that was ranked."`
	CreatedAt  string      `json:"created_at" format:"date-time" doc:"When it was made, by the wall clock."`
	Checks     []run.Check `json:"checks"`
	Position   int64       `json:"log_position"`
	ComparedTo string      `json:"compared_to,omitempty" doc:"The run that its changes of rank are measured against."`
	LoadedFor  string      `json:"loaded_for,omitempty" doc:"In a run that a batch job has counted, the run that gave the job its inputs."`

	HeldBoards map[string]string `json:"held_boards,omitempty" doc:"Each board that has failed a check and is not served from this run, with the run that it is served from. That is empty if it has no lists."`

	Catalog run.CatalogVersion  `json:"catalog_version"`
	Boards  []run.BoardManifest `json:"boards"`
}

// Runs lists the kept runs, newest first.
type Runs struct {
	Runs []Run `json:"runs"`
}

// RunRequest is the body of a request for a run.
type RunRequest struct {
	Force bool `json:"force,omitempty" doc:"Pass the shift check, and lift a pin."`
	Draft bool `json:"draft,omitempty" doc:"Hold the run, for a batch job to take its inputs from."`
}

// NewestRun stands for that run's id, in the path of a route that changes nothing.
const NewestRun = "newest"

func runID(c *call, history *run.History) string {
	id := c.subject
	if id == NewestRun && len(history.Runs) > 0 {
		return history.Runs[0].ID
	}
	return id
}

func runOf(record *run.Record, history *run.History) Run {
	isLive := record.ID == history.Live
	heldBoards := map[string]string{}
	for name, source := range record.Sources {
		if source.Run != record.ID {
			heldBoards[name] = source.Run
		}
	}
	return Run{
		record.ID, record.State, isLive, isLive && history.Pinned, record.Partial, timeOf(&record.Manifest), record.Created.String(),
		record.Checks, record.Position, record.Compare, record.LoadedFor, heldBoards, record.Catalog, record.Boards,
	}
}

func (a *API) listRuns(c *call) error {
	history := a.service.History()
	runs := make([]Run, len(history.Runs))
	for i := range runs {
		runs[i] = runOf(&history.Runs[i], history)
	}
	return c.reply(Runs{runs})
}

func (a *API) getRun(c *call) error {
	history := a.service.History()
	record := history.Find(runID(c, history))
	if record == nil {
		return ranking.ErrUnknownRun
	}
	return c.reply(runOf(record, history))
}

func (a *API) replyWithRun(c *call, record *run.Record, err error) error {
	if err != nil {
		return err
	}
	return c.reply(runOf(record, a.service.History()))
}

func (a *API) makeRun(c *call) error {
	var request RunRequest
	if err := c.readJSON(&request, smallBody, json.JoinOptions(strictly, jsontext.AllowDuplicateNames(true))); err != nil {
		return err
	}
	if request.Draft {
		record, err := a.service.Draft(c.request.Context())
		return a.replyWithRun(c, record, err)
	}
	record, err := a.service.Run(c.request.Context(), request.Force)
	return a.replyWithRun(c, record, err)
}

func (a *API) publishRun(c *call) error {
	c.expectNothing()
	record, err := a.service.Publish(c.request.Context(), c.subject)
	return a.replyWithRun(c, record, err)
}

func (a *API) resumeRuns(c *call) error {
	c.expectNothing()
	if err := a.service.Resume(c.request.Context()); err != nil {
		return err
	}
	record, err := a.service.Run(c.request.Context(), false)
	return a.replyWithRun(c, record, err)
}

// Diff is how the top of one list differs between two runs.
type Diff struct {
	RunID      string     `json:"run_id"`
	Against    string     `json:"against"`
	Board      string     `json:"board"`
	CategoryID string     `json:"category_id"`
	Items      []DiffItem `json:"items" doc:"The run's top, each with its rank in the other run."`
	Left       []DiffItem `json:"left" doc:"Those of the other run's top that are not in the run's."`
}

// DiffItem is one product's two ranks. Either may be null.
type DiffItem struct {
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Rank      *int   `json:"rank"`
	OldRank   *int   `json:"old_rank"`
}

// usualCounterpart returns the live run, or for that one the run that was published before it. Where the board is held
// in the live run, the lists that it has failed with are compared with those that it serves.
func usualCounterpart(history *run.History, id, board string) string {
	live := history.Find(history.Live)
	if live == nil || id != live.ID || live.SourceOf(board).Run != id {
		return history.Live
	}
	isOlder := false
	for _, record := range history.Runs {
		if isOlder && record.State == run.Published {
			return record.ID
		}
		isOlder = isOlder || record.ID == id
	}
	return id
}

func (a *API) diffRuns(c *call) error {
	top, err := c.number("limit", 20, 1, maxLimit)
	if err != nil {
		return err
	}
	id, categoryID := runID(c, a.service.History()), cmp.Or(c.query.Get("category"), catalog.RootID)
	// Like the shift check, a diff looks at the run's own lists and leaves hidden products in.
	own := func(served *ranking.Served, _ *ranking.ServedBoard) *run.Run { return served.Run }
	source := func(_ *ranking.Served, board *ranking.ServedBoard) *run.Run { return board.Source }
	return a.readFrom(c, id, nil, own, func(after *reading) error {
		against := c.query.Get("against")
		if against == "" {
			against = usualCounterpart(a.service.History(), id, after.Board.Name)
		}
		return a.readFrom(c, against, nil, source, func(before *reading) error {
			_, unknownAfter := after.category(categoryID)
			if _, unknownBefore := before.category(categoryID); unknownBefore != nil && unknownAfter != nil {
				return unknownAfter
			}
			diff := Diff{RunID: after.Run.ID, Against: before.Run.ID, Board: after.Board.Name, CategoryID: categoryID, Items: []DiffItem{}, Left: []DiffItem{}}
			after.compareTop(before, categoryID, top, func(p run.Product, rank, oldRank int) {
				diff.Items = append(diff.Items, DiffItem{p.ID, after.Run.Name(p), &rank, report.OrNull(oldRank)})
			})
			before.compareTop(after, categoryID, top, func(p run.Product, oldRank, rank int) {
				if rank == 0 || rank > top {
					diff.Left = append(diff.Left, DiffItem{p.ID, before.Run.Name(p), report.OrNull(rank), &oldRank})
				}
			})
			return c.reply(diff)
		})
	})
}

func (r *reading) compareTop(other *reading, categoryID string, top int, visit func(p run.Product, rank, otherRank int)) {
	category, found := r.Run.Tree().Find(categoryID)
	if !found {
		return
	}
	list, otherRank := r.Best(category), r.ranksIn(other.Run, (*run.Sheet).Best, category)
	for i := range min(top, list.Len()) {
		product := list.Item(i).Product
		visit(product, i+1, otherRank(product))
	}
}
