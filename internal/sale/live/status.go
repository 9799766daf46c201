package live

import (
	"cmp"
	"context"
	"reflect"
	"strconv"
	"sync/atomic"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

// State is a sale's, or an item's.
type State string

// The states.
const (
	Scheduled   State = "scheduled"
	Registering State = "registering"
	Open        State = "open"
	AllHeld     State = "all_held"
	Paused      State = "paused"
	SoldOut     State = "sold_out"
	Closed      State = "closed"
)

// publishEvery spaces the updates of a sale that is selling, since each goes to everybody.
const publishEvery = 500 * time.Millisecond

// Status is the public document, the same for everybody.
type Status struct {
	ID                  string        `json:"id"`
	Name                string        `json:"name"`
	State               State         `json:"state" enum:"scheduled,registering,open,all_held,paused,sold_out,closed"`
	ServerTime          time.Time     `json:"server_time" doc:"In whole seconds."`
	RegistrationOpensAt time.Time     `json:"registration_opens_at"`
	OpensAt             time.Time     `json:"opens_at"`
	ClosesAt            *time.Time    `json:"closes_at"`
	Order               string        `json:"order" enum:"lottery,fifo"`
	PerBuyer            int           `json:"per_buyer"`
	Rate                int           `json:"rate"`
	SpreadSec           int           `json:"spread_sec" doc:"After the draw, a page asks for its position at a random moment within this."`
	PassSeries          string        `json:"pass_series" doc:"It changes when new rules void the passes given so far."`
	Challenge           string        `json:"challenge" enum:"altcha,turnstile,none"`
	Currency            string        `json:"currency"`
	LoginURL            string        `json:"login_url,omitempty"`
	SignIn              string        `json:"sign_in,omitempty" doc:"email, where anybody can sign in by a mailed link."`
	AllOrNothing        bool          `json:"all_or_nothing"`
	WaitingList         bool          `json:"waiting_list"`
	SeedSHA256          string        `json:"seed_sha256"`
	ListSHA256          string        `json:"list_sha256,omitempty" doc:"Once a lottery's list is closed."`
	Beacon              *BeaconStatus `json:"beacon,omitempty" doc:"In a sale that draws by public randomness."`
	Items               []ItemStatus  `json:"items"`
}

// ItemStatus says how far one queue has got.
type ItemStatus struct {
	SKU       string `json:"sku"`
	Name      string `json:"name,omitempty"`
	Price     string `json:"price,omitempty"`
	State     State  `json:"state" enum:"scheduled,registering,open,all_held,paused,sold_out,closed"`
	Serving   int    `json:"serving" doc:"Every position up to this one has had its turn."`
	Available int    `json:"available"`
	Held      int    `json:"held"`
}

// frame is a status, with what it was made from.
type frame struct {
	state  *ledger.Sale
	rules  *rule.Rules
	phase  State
	beacon BeaconState
	status Status
	text   atomic.Pointer[statusText]

	// These are set once it is published. replaced ends when the next one is.
	publishedAt time.Time
	replaced    context.Context
	replace     context.CancelFunc
}

type statusText struct {
	second int64
	json   []byte
}

// phase returns the state, as far as it does not follow from the stock.
func (r *Sale) phase(state *ledger.Sale, rules *rule.Rules, now time.Time) State {
	switch {
	case state.IsRestored() && !state.IsClosed:
		return Paused
	case state.IsClosed || rules.HasClosed(now):
		return Closed
	case state.IsPaused || r.IsFailing(now):
		return Paused
	case state.IsDrawn():
		return Open
	case now.Before(*rules.RegistrationOpensAt):
		return Scheduled
	}
	return Registering
}

func withStock(phase State, item *ledger.Item) State {
	switch {
	case phase != Open || item.Available > 0:
		return phase
	case item.IsSoldOut():
		return SoldOut
	}
	return AllHeld
}

// spreadSec aims at 5,000 requests a second, but leaves the first winners half of their time to come.
func spreadSec(entries int, rules *rule.Rules) int {
	const perSecond, longest = 5000, 30
	timeToClaim := min(cmp.Or(rules.Claim, rules.Hold), rules.Hold)
	return min(entries/perSecond, int(time.Duration(timeToClaim)/2/time.Second), longest)
}

func (r *Sale) frame(now time.Time) *frame {
	state := r.State()
	rules := r.Rules()
	phase := r.phase(state, rules, now)
	beacon := beaconState(state, now)
	if f := r.current.Load(); f != nil && f.state == state && f.rules == rules && f.phase == phase && f.beacon == beacon {
		return f
	}
	f := &frame{state: state, rules: rules, phase: phase, beacon: beacon, status: Status{
		ID:   r.ID,
		Name: rules.Name,
		State: withStock(phase,
			new(state.Total())),
		RegistrationOpensAt: *rules.RegistrationOpensAt,
		OpensAt:             rules.OpensAt,
		ClosesAt:            rules.ClosesAt,
		Order:               rules.Order,
		PerBuyer:            rules.PerBuyer,
		Rate:                rules.Rate,
		SpreadSec:           spreadSec(state.Drawn, rules),
		Challenge:           rules.Challenge,
		Currency:            rules.Currency,
		LoginURL:            rules.LoginURL,
		SignIn:              rules.SignIn,
		AllOrNothing:        rules.AllOrNothing,
		WaitingList:         rules.WaitingList,
		SeedSHA256:          draw.SeedSHA256(state.Seed),
		Beacon:              BeaconStatusOf(state, now),
		PassSeries:          strconv.FormatInt(state.QueueKey, 36),
	}}
	if rules.Order == rule.Lottery {
		f.status.ListSHA256 = state.ListSHA256
	}
	for i, item := range state.Items {
		shown := ItemStatus{
			SKU:       item.SKU,
			Price:     item.Price,
			State:     withStock(phase, &item),
			Serving:   item.Cursor,
			Available: item.Available,
			Held:      item.Held,
		}
		// The rules follow the ledger by a moment when the items change.
		if i < len(rules.Items) {
			shown.Name = rules.Items[i].Name
		}
		f.status.Items = append(f.status.Items, shown)
	}
	r.current.Store(f)
	return f
}

func (f *frame) json(now time.Time) []byte {
	text := f.text.Load()
	if text == nil || text.second != now.Unix() {
		status := f.status
		status.ServerTime, text = now.UTC().Truncate(time.Second), &statusText{second: now.Unix()}
		text.json, _ = json.Marshal(status) // its times are checked to be in range
		f.text.Store(text)
	}
	return text.json
}

// publish tells the streams of a change: at once, unless the sale is only selling on.
func (r *Sale) publish(now time.Time) {
	status := r.frame(now).status
	old := r.published.Load()
	isSelling := func(state State) bool { return state == Open || state == AllHeld }
	if old != nil && (reflect.DeepEqual(old.status, status) ||
		isSelling(old.status.State) && isSelling(status.State) && !HasPassed(publishEvery, old.publishedAt, now)) {
		return
	}
	f := &frame{status: status, publishedAt: now}
	f.replaced, f.replace = context.WithCancel(context.Background())
	old = r.published.Swap(f)
	if old != nil {
		old.replace()
	}
}

// Status returns a sale's Status as JSON. The caller must not change it.
func (s *Sales) Status(id string) ([]byte, error) {
	r, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	now := s.Now()
	return r.frame(now).json(now), nil
}

// Watch is Status for a stream. The context ends when there is a newer one.
func (s *Sales) Watch(id string) ([]byte, context.Context, error) {
	r, err := s.Find(id)
	if err != nil {
		return nil, nil, err
	}
	f := r.published.Load()
	return f.json(s.Now()), f.replaced, nil
}

// PublicState returns the state that the status shows.
func (r *Sale) PublicState(now time.Time) State { return r.frame(now).status.State }
