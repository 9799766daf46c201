// Package rehearsal drives a practice sale over HTTP, as a crowd and a shop's checkout would.
package rehearsal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

const (
	maxCrowd = 1_000_000
	// retryTimeout is how long a shopper keeps trying while the server sheds load.
	retryTimeout = time.Minute
	pollEvery    = 50 * time.Millisecond
)

// Plan is a rehearsal's sale and crowd.
type Plan struct {
	People, Bots, Stock, Rate int
	// Decliners and Leavers are shares of the people.
	Decliners, Leavers float64
	Order, Challenge   string
	Hold, Timeout      time.Duration
	Connections        int
	// ShoppersURL is where the crowd calls, if that is not where the admin does.
	ShoppersURL string
	// Keep leaves the sale on the server, closed.
	Keep bool
}

// Check refuses a plan that cannot be carried out. The server checks the sale's own rules.
func (p *Plan) Check() error {
	switch {
	case p.People < 0 || p.Bots < 0 || p.People > maxCrowd || p.Bots > maxCrowd-p.People || p.People+p.Bots < 1:
		return fmt.Errorf("people and bots must come to 1 to %d", maxCrowd)
	case !(p.Decliners >= 0 && p.Leavers >= 0 && p.Decliners+p.Leavers <= 1):
		return errors.New("decliners and leavers are shares that come to at most 1, such as 0.1 each")
	case p.Hold < 2*time.Second || p.Timeout <= 0:
		return errors.New("the hold must be at least 2s, and the timeout above zero")
	case p.Connections < 1 || p.Connections > 256:
		return errors.New("connections must be from 1 to 256")
	case p.Challenge != rule.ALTCHA && p.Challenge != rule.NoChallenge:
		return errors.New("the challenge must be altcha or none")
	}
	return nil
}

// stage is one rehearsal.
type stage struct {
	Plan
	admin *client.Client
	path  string
	// crowd has the bots first.
	crowd  []shopper
	report Report
	// opensAt is by the server's clock.
	opensAt time.Time
	late    atomic.Int64
	floor
}

// Run rehearses on the server, with a client that has the admin token.
func Run(ctx context.Context, admin *client.Client, plan Plan) (_ *Report, err error) {
	id := "rehearsal-" + strings.ToLower(rand.Text()[:8])
	s := &stage{Plan: plan, admin: admin, path: "/v1/sales/" + id, crowd: castOf(&plan)}
	s.report = Report{SaleID: id, Order: plan.Order, Stock: plan.Stock, IsKept: plan.Keep}
	// The opening is set once the passes have shown how fast the server is.
	if err := s.put(ctx, time.Now().Add(24*time.Hour), 0); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.clear(context.WithoutCancel(ctx))) }()
	ctx, cancel := context.WithTimeout(ctx, plan.Timeout)
	defer cancel()
	for _, act := range []func(context.Context) error{s.invite, s.admitAndEnter, s.sell, s.count} {
		if err := act(ctx); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, fmt.Errorf("the rehearsal has not ended within %v; give it a longer timeout, or a smaller crowd",
				plan.Timeout)
		} else if ctx.Err() != nil {
			return nil, errors.New("the rehearsal was stopped")
		} else if err != nil {
			return nil, err
		}
	}
	return &s.report, nil
}

func (s *stage) put(ctx context.Context, opens time.Time, wait time.Duration) error {
	call := client.JSON(http.MethodPut, s.path, map[string]any{
		"name":                  "Rehearsal",
		"practice":              true,
		"items":                 []any{map[string]any{"sku": "practice", "stock": s.Stock}},
		"registration_opens_at": time.Unix(0, 0).UTC(),
		"opens_at":              opens,
		"order":                 s.Order,
		"rate":                  s.Rate,
		"hold":                  rule.Span(s.Hold),
		"claim":                 rule.Span((s.Hold / 2).Truncate(time.Millisecond)),
		"challenge":             s.Challenge,
		"ip_limit":              0,
	})
	call.Query = url.Values{"replace": {"true"}}
	call.RetryFor = wait
	return s.admin.Do(ctx, call, &struct{}{})
}

func (s *stage) call(ctx context.Context, token, method, path string, body, reply any) error {
	call := client.JSON(method, path, body)
	call.RetryFor = retryTimeout
	server := s.admin.Server
	if token != s.admin.Token && s.ShoppersURL != "" {
		server = strings.TrimSuffix(s.ShoppersURL, "/")
	}
	return (&client.Client{Server: server, Token: token}).Do(ctx, call, reply)
}

func (s *stage) operate(ctx context.Context, method, rest string, body, reply any) error {
	return s.call(ctx, s.admin.Token, method, s.path+rest, body, reply)
}

func codeOf(err error) string {
	if problem, is := errors.AsType[*types.Problem](err); is {
		return problem.Code
	}
	return ""
}

// each does work for some shoppers in their order, so many at once.
func (s *stage) each(ctx context.Context, shoppers []shopper, work func(context.Context, *shopper) error) error {
	var next atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range s.Connections {
		workers.Go(func() error {
			for at := next.Add(1) - 1; at < int64(len(shoppers)); at = next.Add(1) - 1 {
				if err := work(ctx, &shoppers[at]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func pause(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// clear closes the sale, releases what is still held, and deletes it unless it is to be kept.
func (s *stage) clear(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout/2)
	defer cancel()
	var done struct{}
	err := s.operate(ctx, http.MethodPost, "/close", nil, &done)
	if err == nil {
		err = s.eachHold(ctx, ledger.Held, func(hold *ledger.Reservation) error {
			return s.call(ctx, s.admin.Token, http.MethodPost, "/v1/holds/"+hold.ID+"/release", nil, &done)
		})
	}
	if err == nil && !s.Keep {
		err = s.admin.Do(ctx, client.Call{
			Method:   http.MethodDelete,
			Path:     s.path,
			Query:    url.Values{"force": {"true"}},
			RetryFor: retryTimeout,
		}, &done)
	}
	if err != nil {
		return fmt.Errorf("the practice sale %s is left on the server: %w", s.report.SaleID, err)
	}
	return nil
}
