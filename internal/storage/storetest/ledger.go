package storetest

import (
	"errors"
	"testing"

	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/testenv"
)

type ledgerTest struct {
	*testing.T
	store ledger.Store
}

func (t *ledgerTest) update(work func(ledger.Tx) error) error {
	return t.store.Update(t.Context(), "one", work)
}

func read[T any](t *ledgerTest, get func(ledger.Tx) (T, error)) (value T) {
	t.Helper()
	testenv.Must(t, t.store.View(t.Context(), "one", func(tx ledger.Tx) (err error) {
		value, err = get(tx)
		return err
	}))
	return value
}

func (t *ledgerTest) holds(filter ledger.HoldFilter) []ledger.Hold {
	return read(t, func(tx ledger.Tx) ([]ledger.Hold, error) { return tx.Holds(filter) })
}

// Ledger checks a ledger.Store's rows and constraints.
func Ledger(test *testing.T, open Opener[ledger.Store]) {
	t := &ledgerTest{test, open()}
	sale := &ledger.Sale{ID: "one", Version: 3, QueueKey: 1 << 62, Seed: []byte{1}, IsPaused: true, Items: []ledger.Item{
		{SKU: "a", ProductID: "P", Price: "1.50", Stock: 9, Available: 2, Held: 3, Sold: 4, Cursor: 4},
		{SKU: "b'", Stock: 1, Available: 1},
	}}
	holds := []ledger.Hold{
		{ID: "h1", Number: 1, User: "ann", Quantity: 1, State: ledger.Held, ExpiresAt: 900, LapsesAt: 200},
		{ID: "h2", Number: 2, User: "bo", Quantity: 1, State: ledger.Held, ExpiresAt: 100, LapsesAt: 100},
		{ID: "h3", Number: 3, User: "cy", Quantity: 1, State: ledger.Held, ExpiresAt: 100, LapsesAt: 100, PaymentID: "p3"},
		{ID: "h4", Number: 4, User: "di", Quantity: 4, State: ledger.Sold, ExpiresAt: 100, LapsesAt: 100, PaymentID: "p4"},
	}
	testenv.Same(t, read(t, ledger.Tx.Sale), nil)
	testenv.Must(t, t.update(func(tx ledger.Tx) error {
		return errors.Join(tx.PutSale(sale), tx.PutRules([]byte("{}")), tx.PutHold(&holds[0]), tx.PutHold(&holds[1]),
			tx.PutHold(&holds[2]), tx.PutHold(&holds[3]),
			tx.PutPayment(&ledger.Payment{ID: "p4", HoldID: "h4", Outcome: ledger.Captured}), tx.PutPayment(&ledger.Payment{
				ID:      "p5",
				HoldID:  "h4",
				Outcome: "already_paid",
			}))
	}))
	testenv.Must(t, t.store.Update(t.Context(), "two", func(tx ledger.Tx) error {
		return errors.Join(tx.PutSale(sale), tx.PutHold(&ledger.Hold{
			ID:       "other",
			Number:   1,
			User:     "ann",
			Quantity: 1,
			State:    ledger.Held,
			LapsesAt: 1,
		}))
	}))
	t.checkConstraints()
	t.checkSupersededHolds()

	t.store = open()
	testenv.Same(t, read(t, ledger.Tx.Sale), sale)
	testenv.Same(t, string(read(t, ledger.Tx.Rules)), "{}")
	for filter, want := range map[ledger.HoldFilter][]ledger.Hold{
		{}:                                       holds,
		{ID: "h2"}:                               holds[1:2],
		{User: "ann"}:                            holds[:1],
		{ID: "other"}:                            nil,
		{State: ledger.Held, After: 1, Limit: 1}: holds[1:2],
		{LapsedAt: 99}:                           nil,
		{LapsedAt: 100}:                          holds[1:2],
		{LapsedAt: 200}:                          {holds[1], holds[0]},
	} {
		testenv.Same(t, t.holds(filter), want)
	}
	for filter, want := range map[ledger.PaymentFilter]string{
		{}:                       "p4p5",
		{ID: "p5"}:               "p5",
		{HoldID: "h4", Limit: 1}: "p4",
		{IsToRefund: true}:       "p5",
		{HoldID: "h1"}:           "",
	} {
		got := ""
		for _, payment := range read(t, func(tx ledger.Tx) ([]ledger.Payment, error) { return tx.Payments(filter) }) {
			got += payment.ID
		}
		testenv.Same(t, got, want)
	}
	testenv.Same(t, read(t, ledger.Tx.Units), map[ledger.UnitsKey]int{{State: ledger.Held}: 3, {State: ledger.Sold}: 4})
	testenv.Must(t, t.update(func(tx ledger.Tx) error { return tx.Postpone(50) }))
	holds[0].ExpiresAt = 950
	holds[0].LapsesAt = 250
	holds[1].ExpiresAt = 150
	holds[1].LapsesAt = 150
	testenv.Same(t, t.holds(ledger.HoldFilter{}), holds)
	t.checkCheckouts()
	t.checkAddresses()
	t.checkErasure()
}

func (t *ledgerTest) contacts(filter ledger.ContactFilter) []ledger.Contact {
	return read(t, func(tx ledger.Tx) ([]ledger.Contact, error) { return tx.Contacts(filter) })
}

func (t *ledgerTest) signIns(filter ledger.SignInFilter) []ledger.SignIn {
	return read(t, func(tx ledger.Tx) ([]ledger.SignIn, error) { return tx.SignIns(filter) })
}

// checkAddresses leaves bo's for checkErasure.
func (t *ledgerTest) checkAddresses() {
	contacts := []ledger.Contact{
		{ID: "c1", Account: "ann", Address: "Ann@example.com", InvitedUntil: 1 << 42, Told: "lost 1"},
		{ID: "c2", Account: "bo", Address: "bo@example.com"},
	}
	signIns := []ledger.SignIn{
		{ID: "s1", Sale: "two", Account: "ann", Address: "a", CreatedAt: 1},
		{ID: "s2", Sale: "one", Account: "ann", Address: "b", CreatedAt: 2, UsedBy: "phone"},
		{ID: "s3", Sale: "one", Account: "bo", Address: "c", CreatedAt: 3},
	}
	testenv.Must(t, t.update(func(tx ledger.Tx) error {
		return errors.Join(tx.PutContact(&ledger.Contact{ID: "c1", Account: "ann"}), tx.PutContact(&contacts[0]),
			tx.PutContact(&contacts[1]), tx.PutSignIn(&ledger.SignIn{ID: "s2", Account: "ann", Address: "b", CreatedAt: 2}),
			tx.PutSignIn(&signIns[1]), tx.PutSignIn(&signIns[2]))
	}))
	testenv.Must(t, t.store.Update(t.Context(), "two", func(tx ledger.Tx) error {
		return errors.Join(tx.PutContact(&ledger.Contact{ID: "c3", Account: "cy"}), tx.PutSignIn(&signIns[0]))
	}))
	everybody := ledger.ContactFilter{Accounts: []string{"ann", "bo", "cy"}}
	testenv.Same(t, t.contacts(everybody), contacts)
	testenv.Same(t, t.contacts(ledger.ContactFilter{ID: "c2"}), contacts[1:])
	testenv.Same(t, t.contacts(ledger.ContactFilter{ID: "c3"}), nil)
	testenv.Same(t, t.contacts(ledger.ContactFilter{}), nil)
	testenv.Same(t, t.signIns(ledger.SignInFilter{Account: "ann"}), signIns[:2])
	testenv.Must(t, t.store.TrimSignIns(t.Context(), 2))
	testenv.Same(t, t.signIns(ledger.SignInFilter{Account: "ann"}), signIns[1:2])
	testenv.Must(t, t.update(func(tx ledger.Tx) error { return tx.EraseUser("ann") }))
	testenv.Same(t, t.contacts(everybody), contacts[1:])
	testenv.Same(t, t.signIns(ledger.SignInFilter{Account: "ann"}), nil)
	testenv.Same(t, t.signIns(ledger.SignInFilter{ID: "s3"}), signIns[2:])
}

func (t *ledgerTest) checkCheckouts() {
	all := []ledger.Checkout{{
		ID:        "c2",
		HoldID:    "h1",
		CreatedAt: 1,
		ExpiresAt: 9,
		IsSettled: true,
	}, {ID: "c1", HoldID: "h2", URL: "https://pay.example", CreatedAt: 2}}
	testenv.Must(t, t.update(func(tx ledger.Tx) error {
		return errors.Join(tx.PutCheckout(&all[1]), tx.PutCheckout(&ledger.Checkout{
			ID:        "c2",
			HoldID:    "h1",
			URL:       "u",
			CreatedAt: 1,
			ExpiresAt: 9,
		}), tx.PutCheckout(&all[0]))
	}))
	testenv.Must(t, t.store.Update(t.Context(), "two", func(tx ledger.Tx) error {
		return tx.PutCheckout(&ledger.Checkout{ID: "c3", HoldID: "other"})
	}))
	for filter, want := range map[ledger.CheckoutFilter][]ledger.Checkout{
		{}:                       all,
		{IsOpen: true}:           all[1:],
		{HoldID: "h1"}:           all[:1],
		{ID: "c1", HoldID: "h1"}: nil,
		{ID: "c3"}:               nil,
	} {
		testenv.Same(t, read(t, func(tx ledger.Tx) ([]ledger.Checkout, error) { return tx.Checkouts(filter) }), want)
	}
}

// checkConstraints leaves the store as it was, though each transaction first makes a change that is allowed.
func (t *ledgerTest) checkConstraints() {
	withItem := func(item ledger.Item) func(ledger.Tx) error {
		return func(tx ledger.Tx) error { return tx.PutSale(&ledger.Sale{ID: "one", Items: []ledger.Item{item}}) }
	}
	for name, work := range map[string]func(ledger.Tx) error{
		"a failure":           func(ledger.Tx) error { return errors.New("changed my mind") },
		"an oversold item":    withItem(ledger.Item{Stock: 1, Available: -1, Sold: 2}),
		"a unit that is lost": withItem(ledger.Item{Stock: 2, Available: 1}),
		"a user's second hold": func(tx ledger.Tx) error {
			return tx.PutHold(&ledger.Hold{ID: "h5", Number: 5, User: "ann", Quantity: 1, State: ledger.Held})
		},
		"a hold's second payment": func(tx ledger.Tx) error {
			return tx.PutPayment(&ledger.Payment{ID: "p6", HoldID: "h4", Outcome: ledger.Confirmed})
		},
	} {
		if t.update(func(tx ledger.Tx) error { return errors.Join(tx.PutRules([]byte("changed")), work(tx)) }) == nil {
			t.Fatalf("%s is committed", name)
		}
	}
}

// checkSupersededHolds undoes its transaction, so that the other checks need not know of it.
func (t *ledgerTest) checkSupersededHolds() {
	holds := []ledger.Hold{
		{ID: "h7", Number: 7, User: "eve", Quantity: 1, State: ledger.Expired, IsSuperseded: true, IsUnclaimed: true},
		{ID: "h8", Number: 8, User: "eve", Quantity: 1, State: ledger.Expired, IsSuperseded: true},
		{ID: "h9", Number: 9, User: "eve", Quantity: 1, State: ledger.Held, GrantedAt: 5, IsMailed: true},
	}
	errUndo := errors.New("undo")
	var all, current []ledger.Hold
	err := t.update(func(tx ledger.Tx) (err error) {
		testenv.Must(t, errors.Join(tx.PutHold(&holds[0]), tx.PutHold(&holds[1]), tx.PutHold(&holds[2])))
		all, err = tx.Holds(ledger.HoldFilter{After: 6})
		testenv.Must(t, err)
		current, err = tx.Holds(ledger.HoldFilter{User: "eve"})
		testenv.Must(t, err)
		return errUndo
	})
	testenv.Same(t, errors.Is(err, errUndo), true)
	testenv.Same(t, all, holds)
	testenv.Same(t, current, holds[2:])
}

func (t *ledgerTest) checkErasure() {
	erases := func(sale string) (isDone bool) {
		testenv.Must(t, t.store.Update(t.Context(), sale, func(tx ledger.Tx) (err error) {
			isDone, err = tx.EraseUsers(false)
			return err
		}))
		return isDone
	}
	testenv.Must(t, t.store.Update(t.Context(), "two", func(tx ledger.Tx) error {
		return tx.AddMessage(outbox.New(outbox.Webhooks, "x", "two", 1, []byte("{}")))
	}))
	testenv.Same(t, []bool{erases("two"), erases("one")}, []bool{false, true})
	for _, hold := range t.holds(ledger.HoldFilter{}) {
		testenv.Same(t, hold.User, "")
	}
	testenv.Same(t, t.contacts(ledger.ContactFilter{ID: "c2"}), nil)
	testenv.Same(t, t.signIns(ledger.SignInFilter{ID: "s3"}), nil)
	testenv.Must(t, t.update(ledger.Tx.Delete))
	sales, err := t.store.Sales(t.Context())
	testenv.Must(t, err)
	testenv.Same(t, sales, []string{"two"})
	for hold, want := range map[string]string{"h1": "", "other": "two"} {
		sale, err := t.store.SaleOf(t.Context(), hold)
		testenv.Must(t, err)
		testenv.Same(t, sale, want)
	}
}
