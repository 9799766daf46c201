package api_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/storage/datadir"
)

// tamper changes sales.db behind the server's back.
func (s *shop) tamper(statements string) {
	s.t.Helper()
	db, err := sql.Open("sqlite", s.data("sales.db")+"?_pragma=busy_timeout(10000)")
	must(s.t, err)
	_, err = db.Exec(statements)
	must(s.t, err)
	must(s.t, db.Close())
}

func TestTheRunningAuditPausesASaleWhoseCountersAreOff(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 2, "")
	d.lineUp("ann bo cy")
	s.tamper("UPDATE holds SET state = 'released' WHERE user_id = 'bo'")
	d.wait(2 * time.Second)
	same(t, d.status().State, sale.Paused)
	same(t, s.metric(`sale_divergence{sale="drop"}`), 1)
	contains(t, s.logs.String(), "the counters differ")
	s.call("admin", "POST "+d.path+"/resume", "").refused(t, 409, "diverged")
	s.ok("POST "+d.path+"/resume", `{"recount": true}`)
	d.expect("cy holding")
	same(t, d.books(), "all_held 0/2/0")
}

func TestASaleWhoseLineCannotBeWrittenShowsPausedAndKeepsItsPlaces(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	d.lineUp("ann bo")
	d.admit("cy", "").want(t)
	s.tamper("CREATE TRIGGER broken BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'the disk has failed'); END")
	refused := d.tryEnter("cy", "")
	contains(t, refused.refused(t, 503, "unavailable").Detail, "places are safe")
	same(t, [2]any{refused.header.Get("Retry-After"), d.status().State}, [2]any{"1", sale.Paused})
	same(t, s.metric(`sale_failing{sale="drop"}`), 1)
	d.expect("ann holding, bo standby")
	d.me("cy").refused(t, 404, "no_entry")
	s.tamper("DROP TRIGGER broken")
	d.wait(3 * time.Second)
	same(t, *d.enter("cy", "").Position, 3)
	same(t, d.status().State, sale.AllHeld)
}

func TestADamagedLineOrALostDatabaseIsNamedAndNeverSoldFrom(t *testing.T) {
	for fault, statement := range map[string]string{
		"is damaged":     "UPDATE journal SET batch = zeroblob(length(batch)) WHERE position = 3",
		"3 is missing":   "DELETE FROM journal WHERE position = 3",
		"is not the one": "DELETE FROM journal",
	} {
		s := saleShop(t)
		d := s.sale("drop", 1, "")
		d.lineUp("ann bo")
		s.stop()
		s.tamper(statement)
		s.start(plainDay, shopSecret)
		same(t, d.status().State, sale.Paused)
		d.me("bo").refused(t, 503, "unavailable")
		contains(t, s.logs.String(), fault)

		s.stop()
		must(t, os.Remove(s.data("sales.db")))
		_, err := datadir.Open(s.data(""), s.now)
		contains(t, fmt.Sprint(err), "sales.db is missing")
	}
}

func TestPersonalDataIsDeletedInTime(t *testing.T) {
	const keep = "sales: {keep: 1h}"
	s := saleShop(t, keep)
	d := s.sale("drop", 1, `"invited": ["private-ann", "private-bo"]`)
	d.lineUp("private-ann private-bo")
	d.pay("private-ann", "p").want(t)
	later := s.sale("later", 1, `"exclude_winners_of": ["drop"]`)
	isOnDisk := func() (found bool) {
		paths, err := filepath.Glob(s.data("*.db*"))
		must(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must(t, err)
			found = found || bytes.Contains(content, []byte("private-"))
		}
		return found
	}
	s.call("admin", "DELETE "+later.path, "").refused(t, 409, "sale_in_use")
	s.advance(59 * time.Minute)
	for _, clearObstacle := range []func(){
		func() { s.advance(2 * time.Hour) }, func() { s.ok("POST "+later.path+"/close", "") }, func() { must(t, s.webhooks.Flush(t.Context())) },
	} {
		d.wait(time.Second)
		d.expect("private-bo sold_out")
		same(t, isOnDisk(), true)
		clearObstacle()
	}
	d.wait(time.Second)
	same(t, isOnDisk(), false)

	s.start(plainDay, shopSecret, keep)
	d.me("private-bo").refused(t, 410, "sale_erased")
	same(t, [3]any{d.books(), d.audit().Entries, *d.hold("").PaymentID}, [3]any{"closed 0/0/1", 2, "p"})
	d.pay("", "p").want(t)
	d.checkout("", "refund", "").want(t)
}

func TestWhileASaleIsFaultyOpenHoldsCanBePaidAndLatePaymentsWait(t *testing.T) {
	for _, fault := range []string{"UPDATE journal SET batch = x'00'", "UPDATE items SET available = 1, held = 0"} {
		s := saleShop(t)
		d := s.sale("drop", 1, "")
		d.lineUp("ann bo")
		d.leave("ann").want(t)
		s.stop()
		s.tamper(fault)
		s.start(plainDay, shopSecret)
		for range 30 {
			d.me("nobody")
			d.wait(time.Second)
		}
		d.pay("ann", "late").refused(t, 503, "unavailable")
		if same(t, d.hold("bo").ExpiresAt.After(s.now()), true); d.audit().Divergence == 0 {
			d.pay("bo", "p").want(t)
		}
	}
}

func TestASaleIsNotDeletedWhileItIsNeeded(t *testing.T) {
	s := saleShop(t)
	d := s.sale("drop", 1, "")
	later := s.sale("later", 1, `"exclude_winners_of": ["drop"]`)
	for _, each := range []*drop{d, later} {
		each.lineUp("of-" + each.id)
		each.pay("of-"+each.id, "p").want(t)
	}
	d.pay("of-drop", "second")
	must(t, s.webhooks.Flush(t.Context()))
	contains(t, s.call("admin", "DELETE "+d.path, "").refused(t, 409, "sale_in_use").Detail, "refused-payments")
	contains(t, s.call("admin", "DELETE "+d.path+"?force=true", "").refused(t, 409, "sale_in_use").Detail, "excludes")
	s.ok("POST "+later.path+"/close", "")
	s.ok("DELETE "+d.path+"?force=true", "")
}
