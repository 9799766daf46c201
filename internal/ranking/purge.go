package ranking

import (
	"context"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/run"
)

// A purge is a time in the catalog's record. No name that a sale gave its product up to then is used again:
// each counter drops the names that it has, and takes none from a batch that was stored by then, as a rebuild or a longer
// window would give it. A run notes the purge that it was made after, and one from before is served without such names.

// PurgeNames forgets, durably, the product names that all sales so far have supplied, and makes a run.
// It then waits until the names have left the stored events too.
func (s *Service) PurgeNames(ctx context.Context) (*run.Record, error) {
	var at order.Time
	_, err := s.changeCatalog(ctx, func(state *catalogState, _ *holds) error {
		at = max(s.wallTime(), state.Version.NamesPurgedAt+1)
		state.Version.NamesPurgedAt = at
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.logger.Warn("the product names that sales have supplied are purged")
	id, err := s.submitRewrite(ctx, rewrite{NamesThrough: at})
	if err != nil {
		return nil, err
	}
	// The run also tells a cluster's shards, so that they keep the names that are sent next.
	record, err := s.Run(ctx, false)
	if err != nil {
		return nil, err
	}
	if _, err := s.awaitRewrite(ctx, id); err != nil {
		return nil, err
	}
	return record, nil
}

// namesPurgedAt returns the time of the last purge, or 0.
func (s *Service) namesPurgedAt() order.Time { return s.catalogs.current.Load().Version.NamesPurgedAt }

// learnOfPurge is for a cluster's shard, which has no catalog and hears of a purge from the leader.
func (s *Service) learnOfPurge(at order.Time) {
	if at > s.namesPurgedAt() {
		s.catalogs.current.Store(&currentCatalog{catalogState: catalogState{Version: run.CatalogVersion{NamesPurgedAt: at}}})
	}
}

// purge drops all names, unless they have come after a purge at that time.
func (d *descriptions) purge(at order.Time) {
	if at <= d.purgedAt {
		return
	}
	d.purgedAt = at
	for id, p := range d.products {
		p.name, p.namedAt = "", 0
		if len(p.categories) == 0 {
			delete(d.products, id)
		}
	}
	d.version++
	d.edition++
}

// addStored takes a description from a batch that was stored at the given time.
func (d *descriptions) addStored(said order.Description, stored order.Time) {
	if d.purgedAt > 0 && stored <= d.purgedAt {
		said.Name = ""
	}
	if said.Name != "" || said.Category != "" {
		d.add(&said)
	}
}
