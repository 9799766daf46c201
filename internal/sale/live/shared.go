package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// logRefreshEvery spaces the log's lines about a store that stays away.
const logRefreshEvery = 30 * time.Second

// sharedDirectory is for a server with peers. It compares each stored sale's mark with the one that it has loaded.
type sharedDirectory struct {
	sales     *Sales
	refreshes parallel.Fresh

	// mutex lets one refresh change the loaded sales at a time. It guards loaded.
	mutex  sync.Mutex
	loaded map[string]ledger.Mark
}

// load reads nothing, since the stores may be away. Each sale is loaded once they are back.
func (*sharedDirectory) load(context.Context) error { return nil }

func (*sharedDirectory) retryUnreadable(context.Context) {}

func (d *sharedDirectory) refresh() error {
	return d.refreshes.Do(func() error { return d.refreshSome(context.Background(), nil) })
}

func (d *sharedDirectory) define(ctx context.Context, _ string, change func() error) error {
	return d.sales.Stores.Peers.Define(ctx, func() error {
		if err := d.refresh(); err != nil {
			return err
		}
		err := change()
		// The change stands even if this fails, and follow tries again.
		if failure := d.refresh(); failure != nil {
			d.sales.Logger.Warn("a change to a sale cannot be read back yet", "error", failure)
		}
		return err
	})
}

// follow takes on changes within a step for the sales that are going on, and within a second for the rest.
func (d *sharedDirectory) follow(ctx context.Context) {
	ticker := time.NewTicker(StepEvery)
	defer ticker.Stop()
	var loggedAt time.Time
	for tick := 0; ctx.Err() == nil; tick++ {
		goingOn := d.sales.GoingOn()
		var err error
		if tick%int(RestEvery/StepEvery) == 0 {
			err = d.refresh()
		} else if len(goingOn) > 0 {
			err = d.refreshSome(ctx, goingOn)
		}
		if now := d.sales.Now(); err != nil && ctx.Err() == nil && HasPassed(logRefreshEvery, loggedAt, now) {
			loggedAt = now
			d.sales.Logger.Error("the sales cannot be read, so changes by other servers are missed", "error", err)
		}
		for _, r := range goingOn {
			d.sales.Failed(r, err)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// refreshSome takes nil for all sales, new ones included.
func (d *sharedDirectory) refreshSome(ctx context.Context, some []*Sale) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var ids []string
	for _, r := range some {
		ids = append(ids, r.ID)
	}
	marks, err := d.sales.Stores.Peers.Marks(ctx, ids)
	if err != nil {
		return err
	}
	if some == nil {
		ids = slices.AppendSeq(d.sales.unreadable.ids(), maps.Keys(marks))
		ids = slices.AppendSeq(ids, maps.Keys(*d.sales.byID.Load()))
	}
	slices.Sort(ids)
	var failures []error
	for _, id := range slices.Compact(ids) {
		mark, isStored := marks[id]
		if !isStored {
			d.sales.forget(id)
			delete(d.loaded, id)
			continue
		}
		if !d.sales.unreadable.isDue(id, d.sales.Now()) {
			continue
		}
		switch err := d.catchUp(ctx, id, mark); {
		case IsUnreadable(err):
			d.sales.setAside(id, err)
		case err != nil && !errors.Is(err, ledger.ErrUnknownSale):
			failures = append(failures, fmt.Errorf("sale %s: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

// catchUp reads as much of a sale as its mark shows to have changed.
func (d *sharedDirectory) catchUp(ctx context.Context, id string, mark ledger.Mark) error {
	r := d.sales.Known(id)
	loaded := d.loaded[id]
	switch {
	case r == nil || r.State().QueueKey != mark.QueueKey || loaded.RulesVersion != mark.RulesVersion:
		if err := d.sales.read(ctx, id); err != nil {
			return err
		}
	case loaded.Version < mark.Version:
		state, err := d.sales.Ledger.State(ctx, id)
		// With yet another queue, the next mark leads to a whole read.
		if err != nil || state.QueueKey != mark.QueueKey {
			return err
		}
		d.sales.NoteChange(state)
	}
	d.loaded[id] = mark
	return nil
}
