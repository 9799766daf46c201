package sales_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/storage/datadir"
	"github.com/brisk/brisk/internal/testenv"
)

// tamper changes sales.db behind the server's back.
func tamper(s *apitest.Shop, statements string) {
	s.T.Helper()
	db, err := sql.Open("sqlite", s.Data("sales.db")+"?_pragma=busy_timeout(10000)")
	testenv.Must(s.T, err)
	_, err = db.Exec(statements)
	testenv.Must(s.T, err)
	testenv.Must(s.T, db.Close())
}

func TestTheRunningAuditPausesASaleWhoseCountersAreOff(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 2, "")
	d.LineUp("ann bo cy")
	tamper(s, "UPDATE holds SET state = 'released' WHERE user_id = 'bo'")
	d.Wait(2 * time.Second)
	testenv.Same(t, d.Status().State, live.Paused)
	testenv.Same(t, s.Metric(`sale_divergence{sale="drop"}`), 1)
	testenv.Contains(t, s.Logs.String(), "the counters differ")
	s.Call("admin", "POST "+d.Path+"/resume", "").Refused(t, 409, "diverged")
	s.OK("POST "+d.Path+"/resume", `{"recount": true}`)
	d.Expect("cy holding")
	testenv.Same(t, d.Stock(), "all_held 0/2/0")
}

func TestASaleWhoseLineCannotBeWrittenShowsPausedAndKeepsItsPlaces(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	d.LineUp("ann bo")
	d.Admit("cy", "").Want(t)
	tamper(s, "CREATE TRIGGER broken BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'the disk has failed'); END")
	refused := d.TryEnter("cy", "")
	testenv.Contains(t, refused.Refused(t, 503, "unavailable").Detail, "places are safe")
	testenv.Same(t, [2]any{refused.Header.Get("Retry-After"), d.Status().State}, [2]any{"1", live.Paused})
	testenv.Same(t, s.Metric(`sale_failing{sale="drop"}`), 1)
	d.Expect("ann holding, bo standby")
	d.Me("cy").Refused(t, 404, "no_entry")
	tamper(s, "DROP TRIGGER broken")
	d.Wait(3 * time.Second)
	testenv.Same(t, *d.Enter("cy", "").Position, 3)
	testenv.Same(t, d.Status().State, live.AllHeld)
}

func TestADamagedLineOrALostDatabaseIsNamedAndNeverSoldFrom(t *testing.T) {
	for fault, statement := range map[string]string{
		"is damaged":     "UPDATE journal SET batch = zeroblob(length(batch)) WHERE position = 3",
		"3 is missing":   "DELETE FROM journal WHERE position = 3",
		"is not the one": "DELETE FROM journal",
	} {
		s := apitest.SaleShop(t)
		d := s.Sale("drop", 1, "")
		d.LineUp("ann bo")
		s.Stop()
		tamper(s, statement)
		s.Start(apitest.PlainDay, apitest.ShopSecret)
		testenv.Same(t, d.Status().State, live.Paused)
		d.Me("bo").Refused(t, 503, "unavailable")
		testenv.Contains(t, s.Logs.String(), fault)

		s.Stop()
		testenv.Must(t, os.Remove(s.Data("sales.db")))
		_, err := datadir.Open(s.Data(""), s.Now)
		testenv.Contains(t, fmt.Sprint(err), "sales.db is missing")
	}
}

func TestPersonalDataIsDeletedInTime(t *testing.T) {
	const keep = "sales: {keep: 1h}"
	s := apitest.SaleShop(t, keep)
	d := s.Sale("drop", 1, `"invited": ["private-ann", "private-bo"]`)
	d.LineUp("private-ann private-bo")
	d.Pay("private-ann", "p").Want(t)
	later := s.Sale("later", 1, `"exclude_winners_of": ["drop"]`)
	isOnDisk := func() (found bool) {
		paths, err := filepath.Glob(s.Data("*.db*"))
		testenv.Must(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			testenv.Must(t, err)
			found = found || bytes.Contains(content, []byte("private-"))
		}
		return found
	}
	s.Call("admin", "DELETE "+later.Path, "").Refused(t, 409, "sale_in_use")
	s.Advance(59 * time.Minute)
	for _, clearObstacle := range []func(){
		func() { s.Advance(2 * time.Hour) }, func() { s.OK("POST "+later.Path+"/close", "") },
		func() { testenv.Must(t, s.Webhooks.Flush(t.Context())) },
	} {
		d.Wait(time.Second)
		d.Expect("private-bo sold_out")
		testenv.Same(t, isOnDisk(), true)
		clearObstacle()
	}
	d.Wait(time.Second)
	testenv.Same(t, isOnDisk(), false)

	s.Start(apitest.PlainDay, apitest.ShopSecret, keep)
	d.Me("private-bo").Refused(t, 410, "sale_erased")
	testenv.Same(t, [3]any{d.Stock(), d.Audit().Entries, *d.Hold("").PaymentID}, [3]any{"closed 0/0/1", 2, "p"})
	d.Pay("", "p").Want(t)
	d.Checkout("", "refund", "").Want(t)
}

func TestWhileASaleIsFaultyOpenHoldsCanBePaidAndLatePaymentsWait(t *testing.T) {
	for _, fault := range []string{"UPDATE journal SET batch = x'00'", "UPDATE items SET available = 1, held = 0"} {
		s := apitest.SaleShop(t)
		d := s.Sale("drop", 1, "")
		d.LineUp("ann bo")
		d.Leave("ann").Want(t)
		s.Stop()
		tamper(s, fault)
		s.Start(apitest.PlainDay, apitest.ShopSecret)
		for range 30 {
			d.Me("nobody")
			d.Wait(time.Second)
		}
		d.Pay("ann", "late").Refused(t, 503, "unavailable")
		testenv.Same(t, d.Hold("bo").ExpiresAt.After(s.Now()), true)
		if d.Audit().Divergence == 0 {
			d.Pay("bo", "p").Want(t)
		}
	}
}

func TestASaleIsNotDeletedWhileItIsNeeded(t *testing.T) {
	s := apitest.SaleShop(t)
	d := s.Sale("drop", 1, "")
	later := s.Sale("later", 1, `"exclude_winners_of": ["drop"]`)
	for _, each := range []*apitest.Drop{d, later} {
		each.LineUp("of-" + each.ID)
		each.Pay("of-"+each.ID, "p").Want(t)
	}
	d.Pay("of-drop", "second")
	testenv.Must(t, s.Webhooks.Flush(t.Context()))
	testenv.Contains(t, s.Call("admin", "DELETE "+d.Path, "").Refused(t, 409, "sale_in_use").Detail, "refused-payments")
	testenv.Contains(t, s.Call("admin", "DELETE "+d.Path+"?force=true", "").Refused(t, 409, "sale_in_use").Detail, "excludes")
	s.OK("POST "+later.Path+"/close", "")
	s.OK("DELETE "+d.Path+"?force=true", "")
}
