package rehearsal

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

// Report is how a rehearsal went.
type Report struct {
	SaleID string `json:"sale_id"`
	IsKept bool   `json:"kept"`
	Order  string `json:"order"`
	Stock  int    `json:"stock"`

	PassesPerSec  int `json:"passes_per_sec"`
	EntriesPerSec int `json:"entries_per_sec"`
	// These count from the opening, and are nil for never.
	AllHeldSec *float64 `json:"all_held_sec"`
	AllPaidSec *float64 `json:"all_paid_sec"`

	// Those of the crowd who have no entry came after the sell-out.
	Crowd   int     `json:"crowd"`
	Bots    int     `json:"bots"`
	Entries int     `json:"entries"`
	HoldSec float64 `json:"hold_sec"`
	// Late counts a lottery's entries that missed the draw.
	Late     int `json:"late"`
	Holds    int `json:"holds"`
	BotHolds int `json:"bot_holds"`
	Sold     int `json:"sold"`
	Expired  int `json:"expired"`
	Released int `json:"released"`
	// SpeedHasWon is set if the bots got more holds than chance explains.
	SpeedHasWon bool `json:"speed_has_won"`
	Divergence  int  `json:"divergence"`
}

// Fault returns what must never happen, if it has.
func (r *Report) Fault() error {
	if r.Sold > r.Stock || r.Divergence > 0 {
		return fmt.Errorf("%s sold %d of %d units, and its counters differ from its holds by %d", r.Order, r.Sold, r.Stock,
			r.Divergence)
	}
	return nil
}

func (s *stage) eachHold(ctx context.Context, state ledger.State, visit func(*ledger.Reservation) error) error {
	for page := (types.Holds{Next: new("0")}); page.Next != nil; {
		call := client.Call{
			Method:   http.MethodGet,
			Path:     s.path + "/holds",
			Query:    url.Values{"state": {string(state)}, "after": {*page.Next}},
			RetryFor: retryTimeout,
		}
		page = types.Holds{}
		if err := s.admin.Do(ctx, call, &page); err != nil {
			return err
		}
		for _, hold := range page.Holds {
			if err := visit(hold); err != nil {
				return err
			}
		}
	}
	return nil
}

// count takes its figures from the ledger's holds, and not from what the crowd believes.
func (s *stage) count(ctx context.Context) error {
	var audit audit.Audit
	if err := s.operate(ctx, http.MethodGet, "/audit", nil, &audit); err != nil {
		return err
	}
	r := &s.report
	units := map[ledger.State]int{}
	err := s.eachHold(ctx, "", func(hold *ledger.Reservation) error {
		units[hold.State] += hold.Quantity
		r.Holds++
		if strings.HasPrefix(hold.UserID, botPrefix) {
			r.BotHolds++
		}
		return nil
	})
	r.Crowd, r.Bots, r.Entries, r.HoldSec, r.Divergence = len(
		s.crowd), s.Bots, audit.Entries, s.Hold.Seconds(), audit.Divergence
	r.Sold = units[ledger.Sold]
	r.Expired = units[ledger.Expired]
	r.Released = units[ledger.Released]
	if s.Order == rule.Lottery {
		r.Late = int(s.late.Load())
	}
	// A fair draw is four standard deviations above its mean about once in 30,000.
	share := float64(r.Bots) / float64(r.Crowd)
	holds := float64(r.Holds)
	r.SpeedHasWon = float64(r.BotHolds) > holds*share+4*math.Sqrt(holds*share*(1-share))+0.5
	return err
}
