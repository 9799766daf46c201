package memory

import (
	"context"

	"github.com/brisk/brisk/internal/sale"
)

// Journal implements sale.Intake.
func (in *Intake) Journal() sale.Line { return in.journal }

// Reload implements sale.Intake. A commit that is under way goes on, and the next book finds it in the journal.
func (in *Intake) Reload(key int64) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if d := in.desks[key]; d != nil {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.isClosed = true
		delete(in.desks, key)
	}
}

// DropCopies implements sale.Intake. This one keeps entries only in the journal and its books.
func (in *Intake) DropCopies(context.Context, int64, []string) error { return nil }
