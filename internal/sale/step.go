package sale

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	stepEvery = 50 * time.Millisecond
	// expireEvery keeps expiry well within a second of the deadline.
	expireEvery = 250 * time.Millisecond
	auditEvery  = 2 * time.Second
	// A sale that is over is looked at this often.
	restEvery = time.Second
	// burst is how much of the rate may be saved up.
	burst = 250 * time.Millisecond
)

// pace is what one step leaves for the next.
type pace struct {
	// credit is how many entries the rate allowed at creditAt.
	credit               float64
	creditAt, advancedAt time.Time
}

// hasPassed is also true after the clock has jumped back.
func hasPassed(span time.Duration, since, now time.Time) bool { return now.Sub(since).Abs() >= span }

// Run moves every sale along until the context ends. A slow step of one holds up no other.
func (s *Service) Run(ctx context.Context) {
	var steps sync.WaitGroup
	defer steps.Wait()
	if s.hasPeers() {
		steps.Go(func() { supervise.Restart(ctx, s.logger, "peers", s.followPeers) })
	} else {
		steps.Go(func() { supervise.Restart(ctx, s.logger, "payments", s.runPayments) })
	}
	ticker := time.NewTicker(stepEvery)
	defer ticker.Stop()
	for tick, live := 0, []*running(nil); ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if live = live[:0]; tick%int(restEvery/stepEvery) == 0 {
			live = s.all()
			steps.Go(func() { supervise.Once(s.logger, "unreadable sales", func() { s.rereadUnreadable(ctx) }) })
		} else {
			live = s.appendLive(live)
		}
		for _, r := range live {
			if !r.isAtRest() && r.isStepping.CompareAndSwap(false, true) {
				steps.Go(func() {
					defer r.isStepping.Store(false)
					s.failed(r, supervise.Catch(func() error {
						s.tend(ctx, r)
						return nil
					}))
				})
			}
		}
	}
}

func (s *Service) appendLive(live []*running) []*running {
	for _, r := range *s.sales.Load() {
		if state := r.state.Load(); !state.IsErased && !state.IsOver() {
			live = append(live, r)
		}
	}
	return live
}

// isAtRest reports whether the sale is erased, and its streams know.
func (r *running) isAtRest() bool {
	state := r.state.Load()
	return state.QueueKey == 0 && r.published.Load().status.State == Closed
}

// Step does for every sale what is due, as Run does each time.
func (s *Service) Step(ctx context.Context) {
	s.rereadUnreadable(ctx)
	for _, r := range s.all() {
		if !r.isAtRest() {
			s.tend(ctx, r)
		}
	}
}

func (s *Service) tend(ctx context.Context, r *running) {
	s.failed(r, s.audit(ctx, r))
	s.logRestored(r)
	s.step(ctx, r)
	if !r.state.Load().IsOver() {
		s.failed(r, s.closeIfIdle(ctx, r))
	}
	if state := r.state.Load(); state.IsOver() || state.IsErased {
		s.failed(r, s.retire(ctx, r))
	} else if s.hasPeers() && s.IsAllocator() {
		s.failed(r, s.mendSeal(ctx, r))
	}
}

// step draws, closes, expires and allocates, as far as each is due, and tells the streams.
func (s *Service) step(ctx context.Context, r *running) {
	r.editing.RLock()
	defer r.editing.RUnlock()
	r.turn.Lock()
	defer r.turn.Unlock()
	if !r.state.Load().IsErased && s.IsAllocator() {
		s.failed(r, s.advance(ctx, r))
	}
	r.publish(s.now())
}

func (s *Service) advance(ctx context.Context, r *running) error {
	rules := r.rules.Load()
	// Closing cannot be undone, and the operator of a restored sale may want to give it more time.
	isDue := rules.hasClosed(s.now()) && !s.clock.Doubts(*rules.ClosesAt)
	if state := r.state.Load(); isDue && !state.IsClosed && !state.IsRestored() {
		// A server that was down from opening to closing still owes the draw.
		if _, err := s.drawnBook(ctx, r); err != nil {
			return err
		} else if err := s.ledger.Close(ctx, r.id, false); err != nil {
			return err
		}
	}
	if r.state.Load().IsOver() {
		return nil
	}
	book, err := s.drawnBook(ctx, r)
	syncBook := func() error { return s.stores.Intake.Sync(ctx, r.state.Load().QueueKey, "") }
	if err == nil && book.Drawn() != nil {
		err = syncBook()
	}
	// Over a network each hold takes several round trips, while the sale waits.
	batch := ledger.MaxBatch
	if s.hasPeers() {
		batch /= 10
	}
	for isFull := true; isFull && err == nil && !r.state.Load().IsPaused; {
		now, state, p := s.now(), r.state.Load(), &r.pace
		most := max(float64(rules.Rate)*burst.Seconds(), 1)
		p.credit, p.creditAt = min(p.credit+max(now.Sub(p.creditAt).Seconds(), 0)*float64(rules.Rate), most), now
		mayExpire := state.Total().Held > 0 && hasPassed(expireEvery, p.advancedAt, now)
		if !mayExpire && (p.credit < 1 || !canServe(state, book)) {
			break
		}
		var progress ledger.Progress
		lines := &syncedLines{State: book, sync: syncBook}
		progress, err = s.ledger.Advance(ctx, r.id, lines, min(int(p.credit), batch))
		if err == nil && progress.Expired < ledger.MaxBatch {
			p.advancedAt = now
		}
		if err == nil {
			err = lines.err
		}
		p.credit -= float64(progress.Served)
		isFull = progress.Expired == ledger.MaxBatch || progress.Served == batch
	}
	return err
}

func canServe(state *ledger.Sale, book *queue.State) bool {
	for i := range state.Items {
		if item := &state.Items[i]; !state.IsClosed && item.Available > 0 && book.Wanted(i, item.Cursor, math.MaxInt) > 0 {
			return true
		}
	}
	return false
}

// drawnBook returns the book, with its marker if the sale has opened. It needs a share of editing.
func (s *Service) drawnBook(ctx context.Context, r *running) (*queue.State, error) {
	book, err := s.book(ctx, r)
	state, rules := r.state.Load(), r.rules.Load()
	if err != nil || state.ListSHA256 != "" && book.Drawn() != nil {
		return book, err
	}
	if book.Drawn() == nil {
		// A restored lottery lacks entries, and their shoppers can make them again until it is resumed.
		isPutOff := state.IsRestored() && rules.Order == Lottery
		if state.IsClosed || isPutOff || s.now().Before(rules.OpensAt) || s.clock.Doubts(rules.OpensAt) {
			return book, nil
		}
		if _, err := s.stores.Intake.Submit(ctx, state.QueueKey, &queue.Record{Kind: queue.Draw, Seed: state.Seed, SKUs: rules.skus(), IsLottery: rules.Order == Lottery}); err != nil {
			return nil, err
		}
	}
	// One of the many who may have come at this moment tells the ledger.
	r.noting.Lock()
	defer r.noting.Unlock()
	if book, err = s.book(ctx, r); err != nil || r.state.Load().ListSHA256 != "" {
		return book, err
	}
	drawn := book.Drawn()
	if drawn == nil {
		return nil, queue.ErrRulesChanged // another server has deleted the line
	}
	s.logger.Info("sale opened", "sale", r.id, "entries", drawn.List.Len, "list_sha256", drawn.ListSHA256)
	return book, s.ledger.AmendIfQueue(ctx, r.id, state.QueueKey, nil, func(state *ledger.Sale) { state.ListSHA256, state.Drawn = drawn.ListSHA256, drawn.List.Len })
}
