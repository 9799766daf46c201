package connector

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/ranking/serving"
)

// liveLists are one board's lists in the live run, without the products that are hidden.
type liveLists struct {
	*run.BoardView
	served *serving.Served
}

// openLists refuses lists that lack sales, since the shop would be sorted by them. They are valid while the scope is.
func (c *Connector) openLists(boardName string, scope *refcount.Scope) (*liveLists, error) {
	served, err := c.options.Service.Runs.Open("", scope)
	if err != nil {
		return nil, err
	}
	board := served.Board(boardName)
	if board == nil {
		return nil, refusal.New(refusal.InvalidBody, "there is no board %q; there are %s", boardName,
			strings.Join(served.BoardNames(), ", "))
	}
	if board.Visible == nil {
		return nil, refusal.New(refusal.NoRun, "the board has no lists: %s", board.Fault)
	}
	view, err := board.Visible.View(board.Name, "")
	if err != nil {
		return nil, err
	}
	if view.Run.Partial || view.Board.Incomplete {
		return nil, refusal.New(refusal.Recovering, "the live run lacks some orders; try again when counting has caught up")
	}
	return &liveLists{BoardView: view, served: served}, nil
}

// loaded is connected for a caller who needs the shop's history too.
func (c *Connector) loaded(ctx context.Context) (*storedConnection, error) {
	stored, progress, err := c.connected(ctx)
	if err == nil && progress.LastGood == 0 {
		err = refusal.New(refusal.Recovering, "the shop's orders are still being loaded; brisk sync waits for that")
	}
	return stored, err
}

// checkWriting refuses keys that may only read.
func (c *Connector) checkWriting(ctx context.Context, stored *storedConnection) error {
	access, err := c.clientOf(stored).Check(ctx)
	if err == nil && access.ReadOnly != "" {
		err = errors.New(access.ReadOnly)
	}
	if err != nil {
		return shopRefuses(err)
	}
	return nil
}

// push does all that the owner has switched on or off. Each part fails by itself.
// After a failure to read, the lists may be behind the shop, so it only puts things back.
func (p *pass) push(ctx context.Context, readErr error) {
	progress := p.progress
	attempt := func(what string, isEnding bool, write func() (int, error)) Push {
		changes := 0
		err := p.begin(ctx, what)
		switch {
		case err != nil:
		case readErr != nil && !isEnding:
			err = fmt.Errorf("the sync before it has failed: %w", readErr)
		case p.access.ReadOnly != "":
			err = errors.New(p.access.ReadOnly)
		default:
			changes, err = write()
		}
		if err == nil {
			return Push{At: p.now(), Changes: changes}
		}
		if readErr == nil && ctx.Err() == nil {
			p.options.Logger.Error("writing to the shop has failed", "step", what, "error", err)
		}
		return Push{At: p.now(), Error: err.Error()}
	}
	sorted := map[string]Push{}
	maps.Copy(sorted, progress.Sorted)
	maps.DeleteFunc(sorted, func(collection string, _ Push) bool { return p.connection.sortOf(collection) == nil })
	progress.Sorted = sorted
	for _, sort := range p.connection.Sorts {
		sorted[sort.Collection] = attempt("Sorting "+sort.Collection, sort.IsEnding, func() (int, error) {
			if sort.IsEnding {
				return 0, p.restore(ctx, sort)
			}
			return p.sort(ctx, sort)
		})
	}
	if badges := p.connection.Badges; badges != nil {
		progress.BadgesWritten = attempt("Writing badges", badges.IsEnding, func() (int, error) {
			return p.writeBadges(ctx, badges)
		})
	}
}
