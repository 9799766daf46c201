package sale_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/cryptotest"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

const simulated, crowdSize = "drop", 30

var errInjected = errors.New("the disk has failed")

type database = sqlite.Sales

// faultyDisk fails some writes: before they are made, or after, so that the caller cannot tell.
type faultyDisk struct {
	*database
	random *rand.Rand
	isWell bool
}

func (d *faultyDisk) write(work func() error) error {
	switch fault := d.random.IntN(60); {
	case d.isWell || fault > 1:
		return work()
	case fault == 0:
		_ = work()
	}
	return errInjected
}

func (d *faultyDisk) Update(ctx context.Context, id string, work func(ledger.Tx) error) error {
	return d.write(func() error { return d.database.Update(ctx, id, work) })
}

func (d *faultyDisk) AppendBatch(ctx context.Context, key, position int64, batch []byte) error {
	return d.write(func() error { return d.database.AppendBatch(ctx, key, position, batch) })
}

// world is a sale, with what its shoppers and its shop have been told.
type world struct {
	*testing.T
	random  *rand.Rand
	now     time.Time
	disk    *faultyDisk
	relay   *fakedrand.Relay
	service *sale.Service

	// places has the last reply to each shopper who is sure to have an entry.
	places map[string]*entry.Me
	// payments has the first outcome of each that has had an answer.
	payments map[[2]string]refusal.Code
	// listSHA256 is the first that the status has shown.
	listSHA256 string
	seen       map[string]int
}

func TestRandomSalesKeepTheirPromises(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("BRISK_TEST_SEEDS"))
	if seeds == 0 {
		seeds = 16
	}
	if testing.Short() {
		seeds = 3
	}
	seen := map[string]int{}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { simulate(t, seed, seen) })
	}
	for _, outcome := range []string{
		"sold", "expired", "released", "refunded", "hold_expired", "already_paid", "late payment", "standby", "sold_out", "failure",
		"second hold", "mailed turn", "passed_over", "waitlisted", "beacon closed", "beacon late", "beacon drawn",
	} {
		if seen[outcome] == 0 && !testing.Short() {
			t.Errorf("no simulation has come to %s: %v", outcome, seen)
		}
	}
}

func simulate(t *testing.T, seed uint64, seen map[string]int) {
	cryptotest.SetGlobalRandom(t, seed)
	w := &world{
		T: t, random: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1_800_000_000, 0), places: map[string]*entry.Me{},
		payments: map[[2]string]refusal.Code{}, seen: seen,
	}
	db, err := sqlite.OpenSales(filepath.Join(t.TempDir(), "sales.db"), func() time.Time { return w.now })
	testenv.Must(t, err)
	defer func() { testenv.Must(t, db.Close()) }()
	w.disk = &faultyDisk{database: db, random: rand.New(rand.NewPCG(seed, 2)), isWell: true}
	w.relay = fakedrand.New(t, func() time.Time { return w.now })
	w.restart()
	more := fmt.Sprintf(`"all_or_nothing": %t, "waiting_list": %t`, seed%3 == 0, seed%5 < 2)
	if seed%4 == 0 {
		more += `, "beacon": "drand"`
	}
	rules, err := rule.Parse(fmt.Appendf(nil,
		`{"items": [{"sku": "a", "stock": %d}, {"sku": "b", "stock": %d}], "opens_at": %q, "order": %q, "rate": %d,
		"hold": "20s", "claim": "8s", "mail_claim": "15s", "per_buyer": 3, "challenge": "none", "ip_limit": 0, %s}`,
		1+w.random.IntN(6), 1+w.random.IntN(30), w.now.Add(10*time.Second).Format(time.RFC3339), []string{"lottery", "fifo"}[seed%2], 1+
			w.random.IntN(8), more))
	testenv.Must(t, err)
	testenv.Must(t, w.service.Operator.Put(t.Context(), simulated, rules))
	if seed%3 == 1 {
		w.tellByMail("user-1", "user-2", "user-3", "user-4", "user-5", "user-6")
	}
	for step := range 400 {
		w.disk.isWell = false
		w.act()
		w.disk.isWell = true
		if step%40 == 39 {
			w.checkNothingIsStranded()
		}
		w.checkCounters()
		w.checkDraw()
	}
	testenv.Must(t, w.service.Operator.CloseSale(t.Context(), simulated))
	holds := len(w.holds())
	for range 40 {
		w.act()
		w.checkCounters()
	}
	testenv.Same(t, len(w.holds()), holds)
	w.checkPayments()
}

func (w *world) tellByMail(users ...string) {
	var contacts []ledger.Contact
	for _, user := range users {
		contacts = append(contacts, ledger.Contact{Account: user, Address: user + "@example.com"})
	}
	_, err := w.service.Live.Ledger.Invite(w.Context(), simulated, contacts, false)
	testenv.Must(w, err)
}

// sendTurnMail does what the ledger hears of when the queued mails about turns go out.
func (w *world) sendTurnMail() {
	filter := outbox.Filter{Queue: outbox.HoldMail, Type: outbox.HoldCreated, State: outbox.Pending}
	messages, err := w.disk.Messages(w.Context(), filter)
	testenv.Must(w, err)
	for _, message := range messages {
		_, err := w.service.Live.Ledger.StartClaim(w.Context(), ledger.Key{Sale: simulated, Hold: string(message.Body)})
		if w.isAnswer(err) {
			w.seen["mailed turn"]++
			message.State = outbox.Delivered
			testenv.Must(w, w.disk.PutMessages(w.Context(), message))
		}
	}
}

// restart drops all that is in memory, as a crash does.
func (w *world) restart() {
	var err error
	w.service, err = sale.Start(w.Context(), sale.Options{
		Stores:   live.Stores{Intake: memory.NewIntake(w.disk), Ledger: w.disk, Limiter: memory.NewLimiter()},
		Settings: &config.Sales{Keys: []string{"key"}, Keep: 1000 * time.Hour, Drand: w.relay.Settings()},
		Now:      func() time.Time { return w.now },
		Logger:   slog.New(slog.DiscardHandler),
	})
	testenv.Must(w, err)
	w.service.Live.AwaitRelays()
}

// isAnswer reports whether a call has had a verdict.
func (w *world) isAnswer(err error) bool {
	w.Helper()
	if errors.Is(err, errInjected) {
		w.seen["failure"]++
		return false
	}
	w.seen[string(refusal.CodeOf(err))]++
	if refusal.CodeOf(err) == "" {
		testenv.Must(w, err)
	}
	return true
}

func (w *world) pass(user string) (string, error) {
	invited, err := w.service.Operator.Invite(w.Context(), simulated, &operator.Inviting{UserIDs: []string{user}})
	testenv.Must(w, err)
	given, err := w.service.Admission.Admit(w.Context(), simulated, &admission.Caller{Token: invited.Invitations[0].Token},
		&admission.PassRequest{Device: user})
	if err != nil {
		return "", err
	}
	return given.Pass, nil
}

func (w *world) holds() []*ledger.Reservation {
	holds, err := w.service.Holds.List(w.Context(), simulated, ledger.HoldFilter{})
	testenv.Must(w, err)
	return holds
}

func (w *world) act() {
	ctx := w.Context()
	// The relay reads the clock, and its answer must come at the same step in every run.
	defer func() { w.service.Live.AwaitRelays() }()
	switch roll := w.random.IntN(100); {
	case roll < 35:
		w.shop(fmt.Sprint("user-", w.random.IntN(crowdSize)), roll)
	case roll < 60:
		if holds := w.holds(); len(holds) > 0 {
			w.checkout(holds[len(holds)-1-w.random.IntN(min(len(holds), 5))])
		}
	case roll < 62:
		w.sendTurnMail()
	case roll < 65:
		w.relay.Set(fakedrand.Mode(w.random.IntN(3)))
	case roll < 88:
		w.now = w.now.Add(time.Duration(w.random.IntN(2500)) * time.Millisecond)
		w.service.Step(ctx)
	case roll < 91:
		w.now = w.now.Add(time.Duration(w.random.IntN(600)-200) * time.Second)
	case roll < 94:
		w.now = w.now.Add(time.Duration(w.random.IntN(10)) * time.Second)
		w.restart()
	case roll < 95:
		w.isAnswer(w.service.Operator.Pause(ctx, simulated))
	case roll < 99:
		w.isAnswer(w.service.Operator.Resume(ctx, simulated, false))
	default:
		w.isAnswer(w.service.Operator.Restock(ctx, simulated, &operator.Restocking{SKU: "a", Quantity: new(int32(w.random.IntN(5) - 1))}))
	}
}

func (w *world) shop(user string, roll int) {
	pass, err := w.pass(user)
	if !w.isAnswer(err) || err != nil {
		return
	}
	var me *entry.Me
	switch {
	case roll < 20:
		isAgain := roll < 8
		if isAgain {
			delete(w.places, user)
		}
		me, err = w.service.Entries.Enter(w.Context(), simulated, pass, &entry.EntryRequest{
			Device: user, SKU: "ab"[roll%2 : roll%2+1], Quantity: new(1 + w.random.IntN(3)), IsAgain: isAgain,
		})
	case roll < 31:
		me, err = w.service.Entries.Me(w.Context(), simulated, pass)
	default:
		delete(w.places, user)
		_, err = w.service.Entries.Leave(w.Context(), simulated, pass, roll == 31)
	}
	if w.isAnswer(err) && me != nil {
		w.note(user, me)
	}
}

// note holds a reply to the last: an entry stays, and a position never changes.
func (w *world) note(user string, me *entry.Me) {
	w.seen[string(me.State)]++
	if me.State == entry.Holding && w.rules().AllOrNothing && w.places[user] != nil && w.places[user].Hold == nil {
		testenv.Same(w, me.Hold.Quantity, me.Quantity)
	}
	if last := w.places[user]; last != nil {
		testenv.Same(w, me.EntryID, last.EntryID)
		if last.Position != nil {
			testenv.Same(w, [2]any{me.SKU, me.Position}, [2]any{last.SKU, last.Position})
		}
	}
	if me.Position != nil || me.State == entry.Registered {
		w.places[user] = me
	}
}

func (w *world) checkout(hold *ledger.Reservation) {
	ctx, payment := w.Context(), [2]string{hold.ID, fmt.Sprint(hold.ID, w.random.IntN(2))}
	var err error
	switch roll := w.random.IntN(10); {
	case roll < 3:
		// The payment is only authorised. Its capture is settled now, or left for a later call.
		_, err = w.service.Holds.Confirm(ctx, hold.ID, &checkout.Confirming{PaymentID: "authorised" + payment[1], IsAuthorised: true})
		if w.isAnswer(err) && roll > 0 {
			_, err = w.service.Holds.Capture(ctx, hold.ID, &checkout.Capturing{PaymentID: "authorised" + payment[1], HasFailed: roll == 1})
		}
	case roll < 6:
		_, err = w.service.Holds.Confirm(ctx, hold.ID, &checkout.Confirming{PaymentID: payment[1]})
		if !w.isAnswer(err) {
			return
		}
		if first, isRepeat := w.payments[payment]; isRepeat {
			testenv.Same(w, refusal.CodeOf(err), first)
		}
		w.payments[payment] = refusal.CodeOf(err)
		if err == nil && (hold.State == ledger.Expired || hold.State == ledger.Released) {
			w.seen["late payment"]++
		}
	case roll < 8:
		_, err = w.service.Holds.Release(ctx, hold.ID)
	default:
		_, err = w.service.Holds.Refund(ctx, hold.ID, &checkout.Refunding{Restock: true})
	}
	w.isAnswer(err)
}

// checkCounters adds the holds up by itself. Every refund here restocks.
func (w *world) checkCounters() {
	report, err := w.service.Audits.Audit(w.Context(), simulated)
	testenv.Must(w, err)
	units := map[[2]string]int{}
	lastOf := map[string]ledger.State{}
	for _, hold := range w.holds() {
		testenv.Same(w, hold.Quantity < 1 || hold.Quantity > 3, false)
		// Only an account's newest hold can ever have units.
		if earlier, hasOne := lastOf[hold.UserID]; hasOne {
			testenv.Same(w, earlier, ledger.Expired)
			w.seen["second hold"]++
		}
		units[[2]string{hold.SKU, string(hold.State)}] += hold.Quantity
		lastOf[hold.UserID] = hold.State
		w.seen[string(hold.State)]++
	}
	for _, item := range report.Items {
		held, sold := units[[2]string{item.SKU, "held"}], units[[2]string{item.SKU, "sold"}]
		item.Waiting = nil // The holds do not tell who waits.
		testenv.Same(w, item, audit.AuditItem{SKU: item.SKU, Stock: item.Stock, Available: item.Stock - held - sold, Held: held, Sold: sold})
		testenv.Same(w, item.Available >= 0 && report.Divergence == 0, true)
	}
}

func (w *world) rules() *rule.Rules { return w.service.Live.Known(simulated).Rules() }

func (w *world) status() live.Status {
	text, err := w.service.Live.Status(simulated)
	testenv.Must(w, err)
	return testenv.Decode[live.Status](w.T, string(text))
}

// checkDraw holds a draw by a beacon to the list that was published before its round.
func (w *world) checkDraw() {
	status := w.status()
	if status.Beacon == nil {
		return
	}
	w.seen["beacon "+string(status.Beacon.State)]++
	if w.listSHA256 == "" {
		w.listSHA256 = status.ListSHA256
	}
	testenv.Same(w, status.ListSHA256, w.listSHA256)
	if status.Beacon.State != "drawn" {
		testenv.Same(w, len(w.holds()), 0)
		return
	}
	drawn, err := w.service.Live.Draw(w.Context(), simulated)
	testenv.Must(w, err)
	testenv.Same(w, drawn.ListSHA256, w.listSHA256)
	testenv.Same(w, drawn.Drand.Signature, hex.EncodeToString(w.relay.Sign(drawn.Drand.Round)))
	testenv.Same(w, drawn.Drand.PublishedAt.Before(drawn.Drand.DueAt), true)
}

// checkNothingIsStranded gives the rate its time.
// Then nobody may wait for an item that has a free unit, or behind a hold that is due.
func (w *world) checkNothingIsStranded() {
	testenv.Must(w, w.service.Operator.Resume(w.Context(), simulated, false))
	w.relay.Set(fakedrand.Honest)
	for isMoving, rounds := true, 0; isMoving || rounds < 4; rounds++ {
		before := len(w.holds())
		w.now = w.now.Add(time.Second)
		w.service.Step(w.Context())
		w.service.Live.AwaitRelays()
		beacon := w.status().Beacon
		isMoving = len(w.holds()) > before || beacon != nil && beacon.State != "drawn" && rounds < 16
	}
	w.sendTurnMail()
	report, err := w.service.Audits.Audit(w.Context(), simulated)
	testenv.Must(w, err)
	for _, hold := range w.holds() {
		if hold.State == ledger.Held && hold.PaymentID == nil && (!hold.ExpiresAt.After(w.now) ||
			hold.ExpiresAt.After(w.now.Add(2*time.Minute))) {
			w.Fatalf("at %v a hold is open until %v", w.now, hold.ExpiresAt)
		}
	}
	for i := range crowdSize {
		user := fmt.Sprint("user-", i)
		if w.places[user] == nil {
			continue
		}
		pass, err := w.pass(user)
		testenv.Must(w, err)
		me, err := w.service.Entries.Me(w.Context(), simulated, pass)
		testenv.Must(w, err)
		w.note(user, me)
		item := report.Items[me.SKU[0]-'a']
		// A party at the front may wait for open holds or for returns, and those behind it wait too.
		isExcused := w.rules().AllOrNothing && (item.Held > 0 || w.rules().WaitingList) && item.Available < 3
		if (me.State == entry.Waiting || me.State == entry.Waitlisted) && item.Available > 0 && !isExcused {
			w.Fatalf("%s waits while a unit is free: %+v, %+v", user, me, report.Items)
		}
	}
}

// checkPayments finds for each payment either a unit or a refund, once, and never both.
func (w *world) checkPayments() {
	messages, err := w.disk.Messages(w.Context(), outbox.Filter{Queue: outbox.Webhooks})
	testenv.Must(w, err)
	events, paidBy := map[string][]string{}, map[string]string{}
	for _, message := range messages {
		var event struct {
			Data struct {
				PaymentID string `json:"payment_id"`
			}
		}
		testenv.Must(w, json.Unmarshal(message.Body, &event))
		events[event.Data.PaymentID] = append(events[event.Data.PaymentID], message.Type)
	}
	for _, hold := range w.holds() {
		if hold.PaymentID != nil {
			paidBy[hold.ID] = *hold.PaymentID
		}
	}
	for payment, types := range events {
		if payment != "" && len(types) > 1 {
			w.Fatalf("payment %s has had %v", payment, types)
		}
	}
	for payment, outcome := range w.payments {
		want := outbox.RefundRequired
		if outcome == "" {
			want = outbox.OrderConfirmed
		}
		testenv.Same(w, events[payment[1]], []string{want})
		testenv.Same(w, paidBy[payment[0]] == payment[1], outcome == "")
	}
}
