package admin_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAShiftIsHeldUntilItLasts(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, apitest.Many("usual", 30, 100))
	usual := s.Run()
	s.Sell(0, apitest.Many("deal", 10, 500))
	testenv.Same(t, apitest.Outcome(s.Run()), "published")

	s.Sell(0, apitest.Many("rush", 11, 900))
	held := s.Run()
	testenv.Same(t, apitest.Outcome(held), "held shift")
	testenv.Same(t, s.List("rankings/all?limit=1"), "deal1 509")
	testenv.Same(t, s.Metric("run_held"), 1)
	s.Call("", "GET /v1/rankings/all?run="+held.RunID, "").Refused(t, http.StatusNotFound, "unknown_run")
	diff := testenv.Decode[types.Diff](t, s.OK("GET /v1/runs/newest/diff?against="+usual.RunID, ""))
	testenv.Same(t, fmt.Sprint(diff.Items[0].ProductID, diff.Items[0].OldRank, len(diff.Left), *diff.Left[0].OldRank, *diff.Left[0].Rank),
		"rush1<nil> 20 1 22")

	s.Advance(29 * time.Minute)
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	s.Stop()
	s.Advance(time.Hour)
	s.Start(apitest.PlainDay)
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	s.Advance(time.Minute)
	testenv.Same(t, apitest.Outcome(s.Run()), "published")

	s.SendRows("flag,,,,nobody,,2026-10-10T12:00:00Z\n")
	s.Advance(2 * apitest.Day)
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	testenv.Same(t, apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"force": true}`))), "published")
	s.Call("admin", "POST /v1/runs", `{"froce": true}`).Refused(t, http.StatusBadRequest, "invalid_body")
}

func TestSmallVolumesAndNewRulesMayShift(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(5*time.Hour, apitest.Many("a", 20, 1))
	s.Run()
	s.Sell(2*time.Hour, apitest.Many("b", 20, 100))
	testenv.Same(t, apitest.Outcome(s.Run()), "published")
	s.Start("boards: {default: {window: 1h}}")
	testenv.Eventually(t, "the new rules are live", func() bool { return s.List("rankings/all") == "" })
}

func TestACatalogThatEmptiesTheCategoriesIsHeld(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	catalog := func(shelf func(int) int) string {
		rows := "product_id,category\n"
		for i := range 60 {
			rows += fmt.Sprintf("p%d,shelf %d\n", i+1, shelf(i))
		}
		return rows
	}
	s.OK("PUT /v1/catalog/products", catalog(func(i int) int { return i % 3 }))
	s.Sell(0, apitest.Many("p", 60, 100))
	s.Run()
	s.OK("PUT /v1/catalog/products", catalog(func(i int) int { return (i + 1) % 3 }))
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	s.OK("PUT /v1/catalog/products", "product_id\np1\n")
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	s.OK("PUT /v1/catalog/products", catalog(func(i int) int { return 10 + i%3 }))
	testenv.Same(t, apitest.Outcome(s.Run()), "published")
}

func TestTimeNeverReleasesAPartialRun(t *testing.T) {
	s, isStuck := apitest.SlowShop(t, apitest.PlainDay+", lag_deadline: 1s")
	s.Sell(0, apitest.Many("usual", 20, 100))
	testenv.Eventually(t, "a whole run is made", func() bool { return !s.Run().Partial })
	isStuck.Store(true)
	s.Sell(0, "late 1")
	lagging := s.Run()
	testenv.Same(t, fmt.Sprint(apitest.Outcome(lagging), lagging.Partial), "publishedtrue")

	s.Advance(2 * apitest.Day)
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
	s.Advance(time.Hour)
	testenv.Same(t, apitest.Outcome(s.Run()), "held shift")
}

func TestRollbackPinsUntilResume(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, "a 1")
	good := s.Run()
	s.Sell(0, "b 2")
	s.Run()
	testenv.Contains(t, s.OK("POST /v1/runs/"+good.RunID+"/publish", ""), `"live":true,"pinned":true`)
	s.Call("admin", "POST /v1/runs/none/publish", "").Refused(t, http.StatusNotFound, "unknown_run")
	s.Advance(4 * apitest.Day)
	s.Sell(0, "c 3")
	s.Start(apitest.PlainDay)
	for range 12 {
		testenv.Same(t, apitest.Outcome(s.Run()), "held pin")
	}
	testenv.Same(t, s.List("rankings/all"), "a 1")
	testenv.Same(t, apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs/resume", ""))), "published")
	testenv.Same(t, s.List("rankings/all"), "c 3")

	s.OK("POST /v1/runs/"+good.RunID+"/publish", "")
	testenv.Contains(t, s.OK("POST /v1/runs", `{"force":true}`), `"live":true,"pinned":false`)
}

func TestOldRunsAreThinned(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for range 4 * 24 * 2 {
		s.Advance(30 * time.Minute)
		s.Sell(0, "mug 1")
		s.Run()
	}
	runs := testenv.Decode[types.Runs](t, s.OK("GET /v1/runs", "")).Runs
	// Half of the last thirty are not their hour's first, and two days began before the last 72 hours.
	testenv.Same(t, len(runs), 72+15+2)
	testenv.Same(t, runs[len(runs)-1].CreatedAt, "2026-10-10T12:00:00Z")
	// Three more files are kept only for others to be compared with.
	testenv.Same(t, len(s.Files("runs/*")), len(runs)+3)
	s.Start(apitest.PlainDay + ", runs: {max_bytes: 1kB}")
	s.Run()
	testenv.Same(t, len(testenv.Decode[types.Runs](t, s.OK("GET /v1/runs", "")).Runs), 5)
}

func TestCurrenciesAreNeverAddedAsEqual(t *testing.T) {
	const revenue = "boards: {default: {window: 24h, metric: revenue}}"
	s := apitest.NewShop(t, revenue)
	send := func(rows string) {
		s.OK("POST /v1/events", "order_id,product_id,units,amount,currency,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,1,10,USD,2026-10-10\n")
	testenv.Same(t, s.Top(), "a 1")
	send("2,b,1,900,JPY,2026-10-10\n")
	testenv.Same(t, apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"force":true}`))), "held currencies")
	s.Start("boards: {default: {window: 24h}, money: {window: 24h, metric: revenue}}")
	testenv.Same(t, s.Top(), "a 1, b 1")
	testenv.Contains(t, s.Call("", "GET /v1/rankings/all?board=money", "").Refused(t, 503, "board_withheld").Detail, "JPY, USD")
	s.Start(revenue + ", rates: {USD: 1}")
	testenv.Same(t, s.Top(), "a 1, b 1")
	testenv.Same(t, s.Metric(`unrated_currencies{board="default"}`), 1)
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
	s := &apitest.Shop{T: t, Folder: t.TempDir(), Wrap: func(stores *storage.Stores) { stores.Blobs = failingBlobs{stores.Blobs, isFailing} }}
	s.Start(apitest.PlainDay)
	s.Sell(0, "a 1")
	s.Run()
	isFailing.Store(true)
	s.Sell(0, "b 2")
	testenv.Same(t, strings.Contains(s.Call("admin", "POST /v1/runs", "").Refused(t, 500, "internal").Detail, "secret"), false)
	testenv.Same(t, s.List("rankings/all"), "a 1")
	testenv.Same(t, s.Metric(`task_failures_total{task="run"}`), 1)
	isFailing.Store(false)
	s.Sell(0, "a 4")
	testenv.Same(t, s.Top(), "a 5, b 2")
}
