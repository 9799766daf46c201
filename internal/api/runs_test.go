package api_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/run"
	"github.com/brisk/brisk/internal/storage"
)

func outcome(r api.Run) string {
	text := string(r.State)
	for _, check := range run.Failed(r.Checks) {
		text += " " + check.Name
	}
	return text
}

func TestAShiftIsHeldUntilItLasts(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, many("usual", 30, 100))
	usual := s.run()
	s.sell(0, many("deal", 10, 500))
	same(t, outcome(s.run()), "published")

	s.sell(0, many("rush", 11, 900))
	held := s.run()
	same(t, outcome(held), "held shift")
	same(t, s.list("rankings/all?limit=1"), "deal1 509")
	same(t, s.metric("run_held"), 1)
	s.call("", "GET /v1/rankings/all?run="+held.RunID, "").refused(t, http.StatusNotFound, "unknown_run")
	diff := decode[api.Diff](t, s.ok("GET /v1/runs/newest/diff?against="+usual.RunID, ""))
	same(t, fmt.Sprint(diff.Items[0].ProductID, diff.Items[0].OldRank, len(diff.Left), *diff.Left[0].OldRank, *diff.Left[0].Rank), "rush1<nil> 20 1 22")

	s.advance(29 * time.Minute)
	same(t, outcome(s.run()), "held shift")
	s.stop()
	s.advance(time.Hour)
	s.start(plainDay)
	same(t, outcome(s.run()), "held shift")
	s.advance(time.Minute)
	same(t, outcome(s.run()), "published")

	s.sendRows("flag,,,,nobody,,2026-10-10T12:00:00Z\n")
	s.advance(2 * day)
	same(t, outcome(s.run()), "held shift")
	same(t, outcome(decode[api.Run](t, s.ok("POST /v1/runs", `{"force": true}`))), "published")
	s.call("admin", "POST /v1/runs", `{"froce": true}`).refused(t, http.StatusBadRequest, "invalid_body")
}

func TestSmallVolumesAndNewRulesMayShift(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(5*time.Hour, many("a", 20, 1))
	s.run()
	s.sell(2*time.Hour, many("b", 20, 100))
	same(t, outcome(s.run()), "published")
	s.start("boards: {default: {window: 1h}}")
	eventually(t, "the new rules are live", func() bool { return s.list("rankings/all") == "" })
}

func TestACatalogThatEmptiesTheCategoriesIsHeld(t *testing.T) {
	s := newShop(t, plainDay)
	catalog := func(shelf func(int) int) string {
		rows := "product_id,category\n"
		for i := range 60 {
			rows += fmt.Sprintf("p%d,shelf %d\n", i+1, shelf(i))
		}
		return rows
	}
	s.ok("PUT /v1/catalog/products", catalog(func(i int) int { return i % 3 }))
	s.sell(0, many("p", 60, 100))
	s.run()
	s.ok("PUT /v1/catalog/products", catalog(func(i int) int { return (i + 1) % 3 }))
	same(t, outcome(s.run()), "held shift")
	s.ok("PUT /v1/catalog/products", "product_id\np1\n")
	same(t, outcome(s.run()), "held shift")
	s.ok("PUT /v1/catalog/products", catalog(func(i int) int { return 10 + i%3 }))
	same(t, outcome(s.run()), "published")
}

func TestTimeNeverReleasesAPartialRun(t *testing.T) {
	s, isStuck := slowShop(t, plainDay+", lag_deadline: 1s")
	s.sell(0, many("usual", 20, 100))
	eventually(t, "a whole run is made", func() bool { return !s.run().Partial })
	isStuck.Store(true)
	s.sell(0, "late 1")
	lagging := s.run()
	same(t, fmt.Sprint(outcome(lagging), lagging.Partial), "publishedtrue")

	s.advance(2 * day)
	same(t, outcome(s.run()), "held shift")
	s.advance(time.Hour)
	same(t, outcome(s.run()), "held shift")
}

func TestRollbackPinsUntilResume(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, "a 1")
	good := s.run()
	s.sell(0, "b 2")
	s.run()
	contains(t, s.ok("POST /v1/runs/"+good.RunID+"/publish", ""), `"live":true,"pinned":true`)
	s.call("admin", "POST /v1/runs/none/publish", "").refused(t, http.StatusNotFound, "unknown_run")
	s.advance(4 * day)
	s.sell(0, "c 3")
	s.start(plainDay)
	for range 12 {
		same(t, outcome(s.run()), "held pin")
	}
	same(t, s.list("rankings/all"), "a 1")
	same(t, outcome(decode[api.Run](t, s.ok("POST /v1/runs/resume", ""))), "published")
	same(t, s.list("rankings/all"), "c 3")

	s.ok("POST /v1/runs/"+good.RunID+"/publish", "")
	contains(t, s.ok("POST /v1/runs", `{"force":true}`), `"live":true,"pinned":false`)
}

func TestOldRunsAreThinned(t *testing.T) {
	s := newShop(t, plainDay)
	for range 4 * 24 * 2 {
		s.advance(30 * time.Minute)
		s.run()
	}
	runs := decode[api.Runs](t, s.ok("GET /v1/runs", "")).Runs
	// Six of the last twelve are not their hour's first, and two days began before the last 72 hours.
	same(t, len(runs), 72+6+2)
	same(t, runs[len(runs)-1].CreatedAt, "2026-10-10T12:00:00Z")
	// Three more files are kept only for others to be compared with.
	same(t, len(s.files("runs/*")), len(runs)+3)
	s.start(plainDay + ", runs: {max_bytes: 1kB}")
	s.run()
	same(t, len(decode[api.Runs](t, s.ok("GET /v1/runs", "")).Runs), 5)
}

func TestCurrenciesAreNeverAddedAsEqual(t *testing.T) {
	const revenue = "boards: {default: {window: 24h, metric: revenue}}"
	s := newShop(t, revenue)
	send := func(rows string) {
		s.ok("POST /v1/events", "order_id,product_id,units,amount,currency,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,1,10,USD,2026-10-10\n")
	same(t, s.top(), "a 1")
	send("2,b,1,900,JPY,2026-10-10\n")
	same(t, outcome(decode[api.Run](t, s.ok("POST /v1/runs", `{"force":true}`))), "held currencies")
	s.start("boards: {default: {window: 24h}, money: {window: 24h, metric: revenue}}")
	same(t, s.top(), "a 1, b 1")
	contains(t, s.call("", "GET /v1/rankings/all?board=money", "").refused(t, 503, "board_withheld").Detail, "JPY, USD")
	s.start(revenue + ", rates: {USD: 1}")
	same(t, s.top(), "a 1, b 1")
	same(t, s.metric(`unrated_currencies{board="default"}`), 1)
}

type failingBlobs struct {
	storage.Blobs
	isFailing *atomic.Bool
}

func (b failingBlobs) Put(name string, write func(io.Writer) error) error {
	return b.Blobs.Put(name, func(out io.Writer) error {
		if err := write(out); err != nil || !b.isFailing.Load() {
			return err
		}
		return errors.New("the disk has a fault at /secret/place")
	})
}

func TestAFailedRunLeavesTheLastOneServing(t *testing.T) {
	isFailing := &atomic.Bool{}
	s := &shop{t: t, folder: t.TempDir(), wrap: func(stores *ranking.Stores) { stores.Blobs = failingBlobs{stores.Blobs, isFailing} }}
	s.start(plainDay)
	s.sell(0, "a 1")
	s.run()
	isFailing.Store(true)
	s.sell(0, "b 2")
	same(t, strings.Contains(s.call("admin", "POST /v1/runs", "").refused(t, 500, "internal").Detail, "secret"), false)
	same(t, s.list("rankings/all"), "a 1")
	same(t, s.metric(`task_failures_total{task="run"}`), 1)
	isFailing.Store(false)
	s.sell(0, "a 4")
	same(t, s.top(), "a 5, b 2")
}
