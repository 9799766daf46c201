package coordinator

import (
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
)

// chain is what lets a term's next run be a delta on its last.
type chain struct {
	writer run.Writer
	// last is nil if the next run must be a base.
	last *link
	// scope keeps the last run open, and its files from being swept.
	scope refcount.Scope
}

// link is a run that has been written, and what was so then.
type link struct {
	run      *run.Run
	record   *run.Record
	settings *config.Ranking
	// live and isPinned are as the run has left the history.
	live     string
	isPinned bool

	references *refcount.Count
}

func (c *chain) reset() {
	c.last = nil
	c.scope.Release()
}

// take returns the last run, or nil, which is valid until the scope is released. The chain then has none.
func (c *chain) take(scope *refcount.Scope) *link {
	last := c.last
	c.last = nil
	scope.Adopt(&c.scope)
	return last
}

// put needs a link that some scope still holds.
func (c *chain) put(last *link) {
	c.last = last
	c.scope.Retain(last.references)
}

// extend makes a run that has just been written the last.
func (c *chain) extend(in *Coordinator, made *run.Record, settings *config.Ranking) error {
	var scope refcount.Scope
	defer scope.Release()
	opened, err := in.Runs.OpenFile(made.ID, &scope)
	if err != nil {
		return err
	}
	in.Files.Pin(&scope, made.Files()...)
	history := in.Runs.History()
	c.put(&link{
		run:        opened,
		record:     made,
		settings:   settings,
		live:       history.Live,
		isPinned:   history.Pinned,
		references: scope.Share(),
	})
	return nil
}

// deltaTo returns what a new run adds to the link's, or nil if every product may have moved. The link may be nil.
func (l *link) deltaTo(manifest run.Manifest, edition *run.Edition, counted *counted) *run.Delta {
	if l == nil || counted.isWhole {
		return nil
	}
	changed, areKnown := edition.Catalog.ChangesSince(l.run.Edition.Catalog)
	delta := &run.Delta{
		Previous:        l.run,
		Manifest:        manifest,
		Edition:         edition,
		Boards:          counted.boards,
		ChangedProducts: changed,
	}
	if !areKnown || !delta.IsPossible() {
		return nil
	}
	return delta
}

// isCurrent reports whether a new run would change nothing, given that the scores are those of the last.
func (t *Term) isCurrent(last *link, delta *run.Delta, settings *config.Ranking) bool {
	history := t.Runs.History()
	isNewest := len(history.Runs) > 0 && history.Runs[0].ID == last.record.ID
	if !isNewest || last.record.IsDraft() || history.Live != last.live || history.Pinned != last.isPinned {
		return false
	}
	// A shift is let through once it has lasted, and a run that is never renewed would pass for a stale one.
	age := t.Env.WallTime() - last.record.Created
	if len(history.Shifted) > 0 || age < 0 || age >= order.Millis(settings.StaleAfter/2) {
		return false
	}
	return settings == last.settings && delta.IsEmpty()
}
