package catalogs

import (
	"cmp"
	"context"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage/record"
)

// HidingMark differs whenever the catalog or the listings may hide other products than before.
type HidingMark struct {
	catalog  string
	listings int64
}

// ReadHidingMark returns the mark of what is stored now. It reads no listing.
func (s *Store) ReadHidingMark(ctx context.Context) (HidingMark, error) {
	if err := s.readRecord(ctx, s.options.Records); err != nil {
		return HidingMark{}, err
	}
	var counts listingCounts
	err := record.Get(ctx, s.options.Records, ListingsRecord, &counts)
	return HidingMark{catalog: string(s.current.Load().encoded), listings: counts.HidingEdition}, err
}

// FindHidden returns the products that a run made now would leave out. While the catalog is damaged, those that were
// hidden before stay so. previous may be nil.
func (s *Store) FindHidden(ctx context.Context, previous *run.Hidden) (*run.Hidden, error) {
	if err := s.listings.refresh(ctx, s.options.Records); err != nil {
		return nil, err
	}
	var scope refcount.Scope
	defer scope.Release()
	current := s.Current(&scope)
	hidden := &run.Hidden{NamesPurgedAt: current.Version.NamesPurgedAt}
	if current.catalog == nil {
		return cmp.Or(previous, hidden), nil
	}
	listed, err := s.forRuns(ctx, current)
	if err != nil {
		return nil, err
	}
	hidden.IDs = listed.HiddenIDs()
	hidden.Titles = listed.HiddenTitles()
	return hidden, nil
}
