package ranking

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/ranking/run"
)

const (
	// hiddenCopyRecord is a cluster server's own copy of the hidden products, for a start with nothing else in reach.
	hiddenCopyRecord = "copy-of-hidden"
	// hidingTimeout bounds how long a change waits to show in the lists. Shopify gives a webhook five seconds.
	hidingTimeout = 3 * time.Second
)

// hiddenProducts are those that a run made now would leave out. Each server works them out from the catalog and the
// listings whenever either changes, and takes them out of every run that it serves, so hiding never waits for a run.
type hiddenProducts struct {
	// products is nil until they are known. Changing it needs runs.changing.
	products     atomic.Pointer[run.Hidden]
	needsRefresh signal
	// refreshed is closed at the end of the next refresh that begins.
	refreshed atomic.Pointer[chan struct{}]

	// mutex lets one refresh run at a time, and guards basis, which is nil before the first.
	mutex sync.Mutex
	basis *hiddenBasis
}

// hiddenBasis tells whether anything has changed that can hide or show a product.
type hiddenBasis struct {
	catalog  catalogState
	listings int64
}

// followHidden refreshes the hidden products when asked to, and at the given interval, until the context ends.
func (s *Service) followHidden(ctx context.Context, every time.Duration) {
	for wait := time.Duration(0); pause(ctx, wait, s.hidden.needsRefresh); {
		refreshed := s.hidden.refreshed.Swap(new(make(chan struct{})))
		err := s.refreshHidden(ctx)
		close(*refreshed)
		wait = every
		if s.failed(HideTask, err) {
			wait = retryPause
		}
	}
}

// awaitHidden returns once the lists show a change of the catalog or of a listing that has been stored. If that takes
// too long it returns earlier, and they show it when the refresh is done.
func (s *Service) awaitHidden() {
	refreshed := s.hidden.refreshed.Load()
	s.hidden.needsRefresh.send()
	s.pause(hidingTimeout, *refreshed)
	s.letOthersFollow()
}

func (s *Service) refreshHidden(ctx context.Context) error {
	h := &s.hidden
	h.mutex.Lock()
	defer h.mutex.Unlock()
	basis, err := s.readHiddenBasis(ctx)
	if err != nil || h.basis != nil && h.basis.listings == basis.listings && h.basis.catalog.equals(&basis.catalog) {
		return err
	}
	if s.member != nil {
		if err := s.reloadListings(ctx, s.files.Records); err != nil {
			return err
		}
	}
	hidden, err := s.findHidden()
	if err != nil {
		return err
	}
	if old := h.products.Load(); old == nil || !old.Equal(hidden) {
		if err := s.hide(hidden); err != nil {
			return err
		}
	}
	if s.member != nil {
		if err := putRecord(ctx, s.member.own, hiddenCopyRecord, hidden); err != nil {
			return err
		}
	}
	h.basis = &basis
	return nil
}

// readHiddenBasis comes before the work that it stands for, so a change in between leads to one more refresh.
func (s *Service) readHiddenBasis(ctx context.Context) (hiddenBasis, error) {
	var counts listingCounts
	if s.member == nil {
		s.listings.mutex.Lock()
		counts = s.listings.listingCounts
		s.listings.mutex.Unlock()
	} else {
		if err := s.loadCatalog(ctx); err != nil {
			return hiddenBasis{}, err
		}
		if err := getRecord(ctx, s.files.Records, listingsRecord, &counts); err != nil {
			return hiddenBasis{}, err
		}
	}
	return hiddenBasis{catalog: s.catalogs.current.Load().catalogState, listings: counts.HidingEdition}, nil
}

func (s *Service) findHidden() (*run.Hidden, error) {
	var held holds
	defer held.release()
	current, damage := s.holdCatalog(&held)
	if damage != nil {
		// What was hidden stays so until the catalog is sent again.
		if old := s.hidden.products.Load(); old != nil {
			return old, nil
		}
		return &run.Hidden{NamesPurgedAt: current.Version.NamesPurgedAt}, nil
	}
	defer runtime.KeepAlive(current)
	listed, err := s.withListings(current)
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(listed)
	return &run.Hidden{IDs: listed.HiddenIDs(), Titles: listed.HiddenTitles(), NamesPurgedAt: current.Version.NamesPurgedAt}, nil
}

// hide takes some products out of all that is served, in place of those before.
func (s *Service) hide(hidden *run.Hidden) error {
	s.runs.changing.Lock()
	defer s.runs.changing.Unlock()
	raise(&s.catalogs.namesPurgedAt, int64(hidden.NamesPurgedAt))
	live := s.Live()
	if live == nil {
		s.hidden.products.Store(hidden)
		return nil
	}
	// The live run is replaced even if it has none of them. Cached replies last as long as it does, and some are of
	// older runs.
	next, err := live.without(hidden)
	if err != nil {
		return err
	}
	s.hidden.products.Store(hidden)
	s.install(s.History(), next)
	return nil
}

// loadHiddenCopy starts a cluster's server with the products that were hidden when it last heard.
func (s *Service) loadHiddenCopy(ctx context.Context) error {
	var hidden *run.Hidden
	if err := getRecord(ctx, s.member.own, hiddenCopyRecord, &hidden); err != nil {
		return err
	}
	if hidden != nil {
		raise(&s.catalogs.namesPurgedAt, int64(hidden.NamesPurgedAt))
	}
	s.hidden.products.Store(hidden)
	return nil
}
