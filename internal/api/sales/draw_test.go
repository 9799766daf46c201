package sales_test

import (
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

// beaconDrop is a lottery that opens in a minute, and whose round is due 10 seconds later.
type beaconDrop struct {
	*apitest.Drop
	relay  *fakedrand.Relay
	config string
}

func newBeaconDrop(t *testing.T, entrants ...string) *beaconDrop {
	var s *apitest.Shop
	relay := fakedrand.New(t, func() time.Time { return s.Now() })
	config := fmt.Sprintf("drand: {chain: %q, relays: [%q]}", relay.ChainFile, relay.URL)
	s = apitest.SaleShop(t, config)
	d := s.Sale("drop", 2,
		fmt.Sprintf(`"order": "lottery", "beacon": "drand", "hold": "1h", "opens_at": %q`, s.In(time.Minute)))
	for _, user := range entrants {
		d.Enter(user, "")
	}
	return &beaconDrop{Drop: d, relay: relay, config: config}
}

// wait lets the relay answer within each second.
func (d *beaconDrop) wait(seconds int) {
	for range seconds {
		d.Wait(time.Second)
		d.Sales.Live.AwaitRelays()
	}
}

func (d *beaconDrop) restartAfter(downtime time.Duration) {
	d.Stop()
	d.Advance(downtime)
	d.Start(apitest.PlainDay, d.config, apitest.ShopSecret)
	d.Sales.Live.AwaitRelays()
}

func (d *beaconDrop) expectBeacon(state live.BeaconState) live.BeaconStatus {
	d.T.Helper()
	status := d.Status()
	testenv.Same(d.T, status.Beacon.State, state)
	testenv.Same(d.T, status.ListSHA256 == "", state == live.BeaconScheduled)
	testenv.Same(d.T, d.Audit().Beacon, status.Beacon)
	return *status.Beacon
}

// record returns the draw's, once it has verified and agrees with the status.
func (d *beaconDrop) record() (draw.Record, draw.List) {
	d.T.Helper()
	named := d.expectBeacon(live.BeaconDrawn)
	record := testenv.Decode[draw.Record](d.T, d.OK("GET "+d.Path+"/draw", ""))
	order, err := record.Verify()
	testenv.Must(d.T, err)
	testenv.Same(d.T, record.ListSHA256, d.Status().ListSHA256)
	testenv.Same(d.T, []uint64{record.Drand.AnnouncedRound, record.Drand.Round},
		[]uint64{named.AnnouncedRound, named.Round})
	testenv.Same(d.T, record.Drand.Signature, hex.EncodeToString(d.relay.Sign(named.Round)))
	return record, order
}

func TestTheListsHashIsPublicBeforeTheRoundThatOrdersIt(t *testing.T) {
	d := newBeaconDrop(t, "ann", "bo", "cy", "di")
	announced := d.expectBeacon(live.BeaconScheduled)
	testenv.Same(t, announced.DueAt, d.Now().Add(70*time.Second))
	d.wait(60)
	d.expectBeacon(live.BeaconClosed)
	hash := d.Status().ListSHA256
	d.Call("", "GET "+d.Path+"/draw", "").Refused(t, 404, "no_draw")
	testenv.Same(t, d.Enter("late", "").Position, nil)
	d.Leave("di").Want(t)
	d.wait(9)
	d.Expect("ann registered, late registered, di released")
	testenv.Same(t, []any{d.relay.Requests.Load(), d.Stock()}, []any{int64(0), "registering 2/0/0"})

	d.wait(2)
	record, order := d.record()
	testenv.Same(t, []any{record.ListSHA256, record.Drand.Round, order.Len}, []any{hash, announced.Round, 4})
	for _, user := range []string{"ann", "bo", "cy"} {
		me := d.Place(user)
		testenv.Same(t, order.At(*me.Position-1).ID, me.EntryID)
	}
	testenv.Same(t, *d.Place("late").Position, 5)
	testenv.Same(t, d.Stock(), "all_held 0/2/0")
	d.restartAfter(0)
	again, _ := d.record()
	testenv.Same(t, again, record)
}

func TestWithoutAnHonestRelayTheDrawWaitsForTheSameRoundAndSaysSo(t *testing.T) {
	d := newBeaconDrop(t, "ann")
	announced := d.Status().Beacon.Round
	d.relay.Set(fakedrand.Lying)
	d.wait(80)
	d.expectBeacon(live.BeaconLate)
	testenv.Contains(t, d.Logs.String(), "the draw waits", "not the chain's")
	d.relay.Set(fakedrand.Down)
	d.restartAfter(time.Hour)
	d.wait(2)
	d.expectBeacon(live.BeaconLate)
	d.Expect("ann registered")

	d.relay.Set(fakedrand.Honest)
	d.wait(7)
	record, _ := d.record()
	testenv.Same(t, record.Drand.Round, announced)
	d.Expect("ann holding")
}

func TestARelayThatHangsHoldsUpNoShopper(t *testing.T) {
	d := newBeaconDrop(t, "ann")
	d.relay.Set(fakedrand.Silent)
	d.Wait(70 * time.Second)
	testenv.Eventually(t, "the relay is asked", func() bool { return d.relay.Requests.Load() > 0 })
	d.Wait(6 * time.Second)
	testenv.Same(t, d.Enter("bo", "").State, entry.Registered)
	d.Leave("ann").Want(t)
	d.expectBeacon(live.BeaconLate)
}

func TestARoundThatWasDueBeforeTheHashWasPublicIsNotUsed(t *testing.T) {
	for name, secondsUp := range map[string]int{"down from before the opening": 59, "down from the closing": 60} {
		t.Run(name, func(t *testing.T) {
			d := newBeaconDrop(t, "ann", "bo")
			announced := d.Status().Beacon.Round
			d.wait(secondsUp)
			d.restartAfter(time.Minute)
			next := d.expectBeacon(live.BeaconClosed)
			testenv.Same(t, []any{next.AnnouncedRound, next.DueAt}, []any{announced, d.Now().Add(10 * time.Second)})
			testenv.Contains(t, d.Logs.String(), "takes a later round")
			d.wait(11)
			record, order := d.record()
			testenv.Same(t, []any{record.Drand.Round, order.Len}, []any{next.Round, 2})
		})
	}
}

func TestTheRoundMovesOnlyWithTheOpeningAndOnlyUntilSomeoneHasEntered(t *testing.T) {
	d := newBeaconDrop(t)
	first := *d.Status().Beacon
	d.wait(5)
	d.Put(`"rate": 7, "per_buyer": 2, "min_account_age": "1d"`).Want(t)
	testenv.Same(t, *d.Status().Beacon, first)
	d.Put(`"beacon": ""`).Want(t)
	testenv.Same(t, d.Status().Beacon, nil)
	d.Put(fmt.Sprintf(`"closes_at": %q`, d.In(time.Minute))).Refused(t, 422, "invalid_rules")

	// An opening that has passed still gets a round that is to come.
	d.Put(fmt.Sprintf(`"opens_at": %q`, d.In(-time.Hour))).Want(t)
	past := d.expectBeacon(live.BeaconClosed)
	testenv.Same(t, []any{past.DueAt, past.AnnouncedRound}, []any{d.Now().Add(10 * time.Second), past.Round})
	d.wait(11)
	d.record()

	d.Rules = d.With(fmt.Sprintf(`"opens_at": %q`, d.In(time.Minute)))
	d.Put("").Want(t)
	moved := d.expectBeacon(live.BeaconScheduled)
	testenv.Same(t, moved.DueAt, d.Now().Add(70*time.Second))
	d.Enter("ann", "")
	d.Put(fmt.Sprintf(`"opens_at": %q`, d.In(time.Hour))).Refused(t, 409, "rules_frozen")
	d.Put(`"beacon": ""`).Refused(t, 409, "rules_frozen")
	d.wait(71)
	record, _ := d.record()
	testenv.Same(t, record.Drand.Round, moved.Round)
}

func TestASaleThatIsClosedWhileItWaitsIsStillDrawnAndGivesNoHold(t *testing.T) {
	for name, end := range map[string]func(*beaconDrop){
		"by hand": func(d *beaconDrop) { d.OK("POST "+d.Path+"/close", "") },
		"by time": func(d *beaconDrop) { d.Put(fmt.Sprintf(`"closes_at": %q`, d.In(time.Second))).Want(d.T) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newBeaconDrop(t, "ann")
			d.wait(60)
			end(d)
			d.wait(11)
			d.record()
			testenv.Same(t, d.Stock(), "closed 2/0/0")
		})
	}
}

func TestARestoreRepeatsTheDrawOfAClosedListAndTakesALaterRoundForAnOpenOne(t *testing.T) {
	for secondsToBackup, isSame := range map[int]bool{65: true, 30: false} {
		d := newBeaconDrop(t, "ann", "bo", "cy")
		d.wait(secondsToBackup)
		serveBackup := d.BackUp(d.config)
		d.wait(71 - secondsToBackup)
		lost, _ := d.record()
		serveBackup()
		d.Sales.Live.AwaitRelays()
		d.wait(2)
		reconcile(d.Drop)
		d.wait(11)
		record, _ := d.record()
		testenv.Same(t, record.Drand.AnnouncedRound, lost.Drand.Round)
		testenv.Same(t, record.Drand.Round == lost.Drand.Round, isSame)
		if isSame {
			testenv.Same(t, record, lost)
		}
	}
}
