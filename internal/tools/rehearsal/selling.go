package rehearsal

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// floor is the sale as the crowd's pages see it: each knows its position, and acts once the status has reached it.
type floor struct {
	work *errgroup.Group
	ctx  context.Context
	// hasAllPlaces is closed once everybody knows their position.
	hasAllPlaces chan struct{}
	// opened is the opening by this machine's clock, set once.
	opened time.Time
	once   sync.Once

	mutex   sync.Mutex
	serving int
	waiting map[int]*shopper
}

func (s *stage) awaitOpening(ctx context.Context) error {
	for {
		var status live.Status
		if err := s.operate(ctx, http.MethodGet, "", nil, &status); err != nil {
			return err
		}
		// A large draw takes a moment, which counts.
		if !status.ServerTime.Before(s.opensAt) {
			s.once.Do(func() { s.opened = time.Now() })
			if status.State != live.Registering {
				return nil
			}
		}
		if err := pause(ctx, pollEvery/5); err != nil {
			return err
		}
	}
}

// watch follows the status in the background, until the sale is sold out or has nobody left.
func (s *stage) watch(ctx context.Context) {
	s.work, s.ctx = errgroup.WithContext(ctx)
	s.hasAllPlaces = make(chan struct{})
	s.waiting = map[int]*shopper{}
	s.work.Go(func() error {
		err := s.awaitOpening(s.ctx)
		for isOver := false; err == nil && !isOver; {
			isOver, err = s.look(s.ctx)
			if err == nil {
				err = pause(s.ctx, pollEvery)
			}
		}
		return err
	})
}

func (s *stage) look(ctx context.Context) (isOver bool, _ error) {
	var status live.Status
	if err := s.operate(ctx, http.MethodGet, "", nil, &status); err != nil || len(status.Items) == 0 {
		return true, err
	}
	elapsed := new(time.Since(s.opened).Seconds())
	item := status.Items[0]
	if item.Available == 0 {
		s.report.AllHeldSec = cmp.Or(s.report.AllHeldSec, elapsed)
	}
	if status.State == live.SoldOut {
		s.report.AllPaidSec = elapsed
	}
	s.mutex.Lock()
	for ; s.serving < item.Serving; s.serving++ {
		if who := s.waiting[s.serving+1]; who != nil {
			delete(s.waiting, s.serving+1)
			s.work.Go(func() error { return s.takeTurn(s.ctx, who) })
		}
	}
	s.mutex.Unlock()
	if status.State == live.SoldOut || status.State == live.Closed {
		return true, nil
	}
	select {
	case <-s.hasAllPlaces:
	default:
		return false, nil
	}
	if status.State == live.AllHeld || item.Serving < len(s.crowd) && status.State != live.Paused {
		return false, nil
	}
	var audit audit.Audit
	err := s.operate(ctx, http.MethodGet, "/audit", nil, &audit)
	return err != nil || audit.Divergence > 0 || item.Serving >= len(s.crowd) && audit.Items[0].Held == 0, err
}

func (s *stage) takePlace(who *shopper, position int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	who.position = position
	if position > s.serving {
		s.waiting[position] = who
	} else {
		s.work.Go(func() error { return s.takeTurn(s.ctx, who) })
	}
}

// sell has everybody who is still there ask for their position, as after a real draw, and waits for the end.
func (s *stage) sell(context.Context) error {
	err := s.awaitOpening(s.ctx)
	if err == nil && s.Order == rule.Lottery {
		// In the order of arrival, the bots would always know first.
		mixed := make([]shopper, len(s.crowd))
		for to, from := range rand.Perm(len(mixed)) {
			mixed[to] = s.crowd[from]
		}
		err = s.each(s.ctx, mixed, s.askPlace)
	}
	close(s.hasAllPlaces)
	if err != nil {
		s.work.Go(func() error { return err })
	}
	return s.work.Wait()
}

func (s *stage) askPlace(ctx context.Context, who *shopper) error {
	if who.position > 0 || who.part == vanishes {
		return nil
	}
	var me entry.Me
	err := s.call(ctx, who.token, http.MethodGet, s.path+"/me", nil, &me)
	if codeOf(err) == string(refusal.NoEntry) {
		return nil
	}
	if err == nil && me.Position != nil {
		s.takePlace(who, *me.Position)
	}
	return err
}

func (s *stage) takeTurn(ctx context.Context, who *shopper) error {
	var me entry.Me
	switch who.part {
	case vanishes:
		return nil
	case saysGoodbye:
		return s.call(ctx, who.token, http.MethodDelete, s.path+"/me", nil, &me)
	}
	if err := s.call(ctx, who.token, http.MethodGet, s.path+"/me", nil, &me); err != nil || me.State != entry.Holding ||
		who.part == isDeclined {
		return err
	}
	if err := pause(ctx, rand.N(s.Hold/3)); err != nil {
		return err
	}
	err := s.call(ctx, s.admin.Token, http.MethodPost, "/v1/holds/"+me.Hold.ID+"/confirm",
		checkout.Confirming{PaymentID: "pay-" + who.id}, &struct{}{})
	if codeOf(err) == string(refusal.HoldExpired) {
		return nil
	}
	return err
}
