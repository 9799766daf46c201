package ledger_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
)

const (
	saleID    = "drop"
	holdTime  = 10 * time.Second
	claimTime = 4 * time.Second
)

// waiting is the queue of a sale's only item.
type waiting []queue.Record

func (w waiting) Next(_, after int) (queue.Shopper, bool) {
	if after >= len(w) {
		return queue.Shopper{}, false
	}
	return queue.Shopper{Entry: w[after], Position: after + 1}, true
}

func (w waiting) Wanted(_, after, through int) (units int) {
	for _, entry := range w[after:min(through, len(w))] {
		units += int(entry.Quantity)
	}
	return units
}

func (w waiting) HasSmaller(_, after, units int) bool {
	return slices.ContainsFunc(w[after:], func(entry queue.Record) bool { return int(entry.Quantity) <= units })
}

// drop is a sale of one item in a real database, with a clock that only the test moves.
type drop struct {
	ledger.Ledger
	t       *testing.T
	db      *sqlite.Sales
	now     time.Time
	waiting waiting
}

// newDrop returns a sale that has given holds to the first of some users, who each want one unit.
func newDrop(t *testing.T, stock int, users ...string) *drop {
	d := &drop{t: t, now: time.Unix(1_800_000_000, 0)}
	var err error
	d.db, err = sqlite.OpenSales(filepath.Join(t.TempDir(), "sales.db"), func() time.Time { return d.now })
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, d.db.Close()) })
	d.Store = d.db
	testenv.Must(t, d.Create(t.Context(), &ledger.Sale{
		ID:    saleID,
		Seed:  make([]byte, 32),
		Terms: ledger.Terms{HoldMs: holdTime.Milliseconds(), Currency: "EUR", FeedsRankings: true},
		Items: []ledger.Item{{SKU: "shoe", ProductID: "shoe", Price: "19.90", Stock: stock, Available: stock}},
	}, []byte("{}")))
	for _, user := range users {
		d.join(user, 1)
	}
	d.advance()
	return d
}

func (d *drop) join(user string, quantity uint16) {
	d.waiting = append(d.waiting, queue.Record{Account: user, Quantity: quantity})
}

func (d *drop) advance() {
	d.t.Helper()
	_, err := d.Advance(d.t.Context(), saleID, d.waiting, ledger.MaxBatch)
	testenv.Must(d.t, err)
}

// pass lets time go by while the server is up.
func (d *drop) pass(span time.Duration) {
	d.t.Helper()
	for range span / time.Second {
		d.now = d.now.Add(time.Second)
		d.advance()
	}
}

func key(user string) ledger.Key { return ledger.Key{Sale: saleID, User: user} }

// pay confirms a payment, and returns the code of its refusal, if any.
func (d *drop) pay(user, paymentID string) refusal.Code {
	d.t.Helper()
	return d.codeOf(d.Confirm(d.t.Context(), key(user), paymentID, d.waiting))
}

func (d *drop) codeOf(_ *ledger.Reservation, err error) refusal.Code {
	d.t.Helper()
	if refusal.CodeOf(err) == "" {
		testenv.Must(d.t, err)
	}
	return refusal.CodeOf(err)
}

// sale returns the sale, whose counters must agree with its holds.
func (d *drop) sale() *ledger.Sale {
	d.t.Helper()
	sale, divergence, err := d.Audit(d.t.Context(), saleID)
	testenv.Must(d.t, err)
	if divergence != 0 {
		d.t.Fatalf("the counters differ from the holds by %d", divergence)
	}
	return sale
}

type units struct{ available, held, sold int }

func (d *drop) units() units {
	d.t.Helper()
	total := d.sale().Total()
	return units{available: total.Available, held: total.Held, sold: total.Sold}
}

// states returns each hold as its user and its state, oldest first.
func (d *drop) states() (states []string) {
	d.t.Helper()
	holds, err := d.Holds(d.t.Context(), saleID, ledger.HoldFilter{})
	testenv.Must(d.t, err)
	for _, hold := range holds {
		states = append(states, hold.UserID+" "+string(hold.State))
	}
	return states
}
