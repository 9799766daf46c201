package audit

import (
	"fmt"
	"time"

	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
)

// Restored says what to reconcile in a sale that has come from a backup.
type Restored struct {
	Since  time.Time `json:"since" doc:"The sale has all that happened before this, and may lack what came after."`
	Advice string    `json:"advice" doc:"What to do, for a person."`
}

// restoredOf returns nil for a sale that has nothing to reconcile.
func restoredOf(state *ledger.Sale) *Restored {
	if !state.IsRestored() {
		return nil
	}
	since := state.RestoredFrom.UTC().Truncate(time.Second)
	total := state.Total()
	restock := "--add -N"
	if len(state.Items) > 1 {
		restock = "--sku SKU " + restock
	}
	return &Restored{Since: since, Advice: fmt.Sprintf(
		"The sale was restored from a backup, and may lack the payments, entries and changes since %[1]s UTC. "+
			"It counts %[2]d sold and %[3]d held of %[4]d. To reconcile it, compare that with your payments, "+
			"and record those that it lacks (brisk sale record %[5]s FILE) "+
			"or take their units away (brisk sale restock %[5]s %[6]s). "+
			"Then run: brisk sale resume %[5]s --reconciled",
		since.Format(time.DateTime), total.Sold, total.Held, total.Stock, state.ID, restock)}
}

// LogRestored tells the operator once for each restore.
func (s *Service) LogRestored(r *live.Sale) {
	state := r.State()
	if state.IsRestored() && state.RestoredFrom != r.Upkeep.LoggedRestore {
		s.Sales.Logger.Error("a restored sale is paused until it is reconciled",
			"sale", r.ID, "advice", restoredOf(state).Advice)
	}
	r.Upkeep.LoggedRestore = state.RestoredFrom
}
