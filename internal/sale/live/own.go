package live

import (
	"context"
	"errors"

	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// ownDirectory is for a server that has the stores to itself.
// It holds Sales.defining while it changes the loaded sales.
type ownDirectory struct{ sales *Sales }

func (d ownDirectory) load(ctx context.Context) error {
	ids, err := d.sales.Stores.Ledger.Sales(ctx)
	if err != nil {
		return err
	}
	loaded := map[string]*Sale{}
	for _, id := range ids {
		state, rules, err := LoadSale(ctx, d.sales.Ledger, id)
		if err != nil {
			d.sales.setAside(id, err)
			continue
		}
		loaded[id] = d.sales.newSale(state, rules)
	}
	d.sales.byID.Store(&loaded)
	return nil
}

func (ownDirectory) refresh() error { return nil }

// define reads the sale back even after an error, since a commit that seems to have failed may have been made.
func (d ownDirectory) define(ctx context.Context, id string, change func() error) error {
	err := change()
	d.reread(context.WithoutCancel(ctx), id, err == nil)
	return err
}

// reread takes whether the sale is known to be stored, unless it has just been deleted.
func (d ownDirectory) reread(ctx context.Context, id string, isStored bool) {
	switch err := d.sales.read(ctx, id); {
	case err == nil:
	case errors.Is(err, ledger.ErrUnknownSale):
		d.sales.forget(id)
	case isStored && d.sales.Known(id) == nil:
		d.sales.setAside(id, err)
	default:
		d.sales.Logger.Warn("a sale cannot be read back after a change", "sale", id, "error", err)
	}
}

func (d ownDirectory) follow(ctx context.Context) {
	for wait.Sleep(ctx, RestEvery) {
		d.retryUnreadable(ctx)
	}
}

func (d ownDirectory) retryUnreadable(ctx context.Context) {
	ids := d.sales.unreadable.ids()
	if len(ids) == 0 || !d.sales.defining.TryLock() {
		return
	}
	defer d.sales.defining.Unlock()
	for _, id := range ids {
		if d.sales.unreadable.isDue(id, d.sales.Now()) {
			d.reread(ctx, id, true)
		}
	}
}
