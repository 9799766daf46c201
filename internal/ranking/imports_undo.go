package ranking

import (
	"context"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// Undoing an import puts the catalog back and queues a rewrite, which marks the import and then drops its events. It
// covers all that was accepted before the mark, and the mark refuses what comes later. A request that has passed its
// check just before the mark may fall between the two, so each request checks again once it is stored.

// UndoOptions say what becomes of the catalog.
type UndoOptions struct {
	// KeepsCatalog takes back only the orders.
	KeepsCatalog bool
	// DropsPatches goes back to the earlier catalog even though the import's has been patched since.
	DropsPatches bool
}

// Undone is the result of undoing an import.
type Undone struct {
	Import Import
	// IsRepeat is set if the import had been undone before.
	IsRepeat          bool
	IsCatalogRestored bool
	*Rewritten
}

// UndoImport takes back all that an import has sent, for good, and makes a run. It is safe to repeat.
func (s *Service) UndoImport(ctx context.Context, id string, options UndoOptions) (*Undone, error) {
	list, err := s.readImports(ctx)
	if err != nil {
		return nil, err
	}
	entry := list.find(id)
	if entry == nil {
		return nil, refusal.New(refusal.UnknownImport, "there is no such import; brisk imports list shows the last %d", MaxImports)
	}
	undone := &Undone{Import: *entry, IsRepeat: entry.State == ImportUndone}
	// A caller that leaves must not stop this halfway.
	durable := context.WithoutCancel(ctx)
	if entry.HasCatalog && !options.KeepsCatalog {
		if undone.IsCatalogRestored, err = s.undoCatalog(durable, entry.ID, options.DropsPatches); err != nil {
			return nil, err
		}
	}
	// An import without orders needs the rewrite too. Counting has skipped the names in sales of the products that
	// its catalog named, and the rewrite's rebuild brings those back.
	job, err := s.submitRewrite(durable, rewrite{ImportID: entry.ID})
	if err != nil {
		return nil, err
	}
	if undone.Rewritten, err = s.awaitRewrite(ctx, job); err != nil {
		return nil, err
	}
	undone.Import.State = ImportUndone
	return undone, nil
}

func (s *Service) undoCatalog(ctx context.Context, id string, dropsPatches bool) (isRestored bool, err error) {
	_, err = s.changeProducts(ctx, func(state *catalogState, _ *holds) (err error) {
		isRestored, err = state.undo(id, dropsPatches)
		return err
	})
	return isRestored, err
}

// AcceptImport is Accept for events that belong to an import.
func (s *Service) AcceptImport(ctx context.Context, in *Intake, part ImportPart) (Receipt, error) {
	// The import is listed first, so that no crash leaves events that cannot be undone.
	err := s.changeImports(ctx, func(list *importList) error {
		if err := list.refuseIfUndone(part.ID); err != nil {
			return err
		}
		return list.add(part, s.wallTime())
	})
	if err != nil {
		return Receipt{}, err
	}
	receipt, err := s.Accept(ctx, in)
	if err != nil {
		return Receipt{}, err
	}
	ctx = context.WithoutCancel(ctx)
	err = s.CheckImport(ctx, part.ID)
	if refusal.CodeOf(err) == refusal.UndoneImport {
		if _, err := s.submitRewrite(ctx, rewrite{ImportID: part.ID}); err != nil {
			return Receipt{}, err
		}
	}
	return receipt, err
}

// dropImport removes the events and the descriptions that an import has brought.
func dropImport(id string) batchRule {
	dropIfItsOwn := func(importID string) edit {
		if importID == id {
			return drop
		}
		return keep
	}
	return func(batch *storage.Batch) (int64, error) {
		return editBatch(batch,
			func(event *order.Event) edit { return dropIfItsOwn(event.ImportID) },
			func(said *order.Description) edit { return dropIfItsOwn(said.ImportID) })
	}
}
