package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAShiftHoldsOnlyItsOwnBoard(t *testing.T) {
	s, good, first := apitest.ShopWithHeldBoard(t)
	testenv.Same(t, apitest.Outcome(first), "published shift")
	testenv.Same(t, first.HeldBoards, map[string]string{"hour": good.RunID})
	testenv.Same(t, s.PublicTop(""), "week2")
	testenv.Same(t, s.PublicTop("board=hour"), "usual1 held")
	testenv.Same(t, s.PublicTop("board=hour&run="+first.RunID), "usual1 held")
	testenv.Same(t, testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all?board=hour", "")).RunID, good.RunID)
	testenv.Contains(t, s.OK("GET /v1/products/usual1/ranks?board=hour", ""), `"rank":1}`)
	metrics := []float64{s.Metric("run_held"), s.Metric(`board_held{board="hour"}`), s.Metric(`board_held{board="default"}`)}
	testenv.Same(t, metrics, []float64{1, 1, 0})
	testenv.Same(t, s.Metric(`ranked_products{board="hour"}`), 25)

	diff := testenv.Decode[types.Diff](t, s.OK("GET /v1/runs/newest/diff?board=hour", ""))
	testenv.Same(t, fmt.Sprint(diff.Against, " ", diff.Items[0].ProductID, " ", len(diff.Left)), good.RunID+" rush1 15")
	testenv.Same(t, testenv.Decode[types.RunAudit](t, s.OK("POST /v1/runs/live/audit", "")).Differing, 0)

	forced := testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"force": true}`))
	testenv.Same(t, apitest.Outcome(forced), "published")
	testenv.Same(t, s.PublicTop("board=hour"), "rush1")
	testenv.Same(t, s.Metric("run_held"), 0)
}

func TestAHeldBoardOutlastsThinningAndARestartUntilItsShiftHasLasted(t *testing.T) {
	s, good, _ := apitest.ShopWithHeldBoard(t)
	for range 14 {
		s.Advance(2 * time.Minute)
		s.Run()
	}
	s.Start(apitest.HourAndWeek)
	testenv.Same(t, s.PublicTop("board=hour"), "usual1 held")
	testenv.Same(t, s.PublicTop("board=hour&offset=1&run="+good.RunID), "usual2")
	testenv.Same(t, apitest.Outcome(s.Run()), "published shift")
	s.Advance(2 * time.Minute)
	testenv.Same(t, apitest.Outcome(s.Run()), "published")
	testenv.Same(t, s.PublicTop("board=hour"), "rush1")
}

func TestARollbackServesEachBoardAsItWasServed(t *testing.T) {
	s, good, _ := apitest.ShopWithHeldBoard(t)
	var last types.Run
	for range 6 {
		s.Advance(time.Second)
		last = s.Run()
	}
	s.OK("POST /v1/runs", `{"force": true}`)
	s.Call("", "GET /v1/rankings/all?run="+good.RunID, "").Refused(t, http.StatusNotFound, "unknown_run")

	s.OK("POST /v1/runs/"+last.RunID+"/publish", "")
	for range 7 {
		s.Run()
	}
	s.Start(apitest.HourAndWeek)
	testenv.Same(t, s.PublicTop("board=hour"), "usual1 held")
	testenv.Same(t, s.PublicTop("board=hour&run="+good.RunID), "usual1")
}

func TestChangeIsMeasuredAgainstWhatAHeldBoardServed(t *testing.T) {
	const settings = "boards: {default: {window: 7d}, day: {window: 24h}}"
	s := apitest.NewShop(t, settings)
	s.Sell(2*apitest.Day, apitest.Many("week", 25, 5000))
	s.Sell(0, apitest.Many("usual", 25, 100))
	s.Run()
	s.Sell(0, apitest.Many("rush", 15, 900))
	testenv.Same(t, apitest.Outcome(s.Run()), "published shift")
	s.Advance(time.Hour)
	testenv.Same(t, apitest.Outcome(s.Run()), "published")
	items := testenv.Decode[types.Ranking](t, s.OK("GET /v1/rankings/all?board=day", "")).Items
	testenv.Same(t, items[0].Change, nil)
	testenv.Same(t, fmt.Sprint(items[15].ProductID, *items[15].Change), "usual1-15")
}

func TestAForeignCurrencyHoldsOnlyTheBoardOfRevenue(t *testing.T) {
	const boards = "boards: {default: {window: 24h, metric: revenue}, units: {window: 24h}}"
	s := apitest.NewShop(t, boards)
	send := func(rows string) {
		s.OK("POST /v1/events", "order_id,product_id,units,amount,currency,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,1,10,USD,2026-10-10\n")
	s.Run()
	send("2,b,2,900,JPY,2026-10-10\n")
	s.Advance(time.Hour)
	testenv.Same(t, apitest.Outcome(testenv.Decode[types.Run](t, s.OK("POST /v1/runs", `{"force": true}`))), "published currencies")
	testenv.Same(t, s.PublicTop(""), "a held")
	testenv.Same(t, s.PublicTop("board=units"), "b")
	testenv.Same(t, s.Metric(`unrated_currencies{board="default"}`), 2)

	s.Start(boards + ", rates: {USD: 1, JPY: 0.1}")
	s.Run()
	testenv.Same(t, s.PublicTop(""), "b")
}

func TestTheOnlyBoardSaysThatItIsHeld(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.Sell(0, apitest.Many("usual", 25, 100))
	s.Run()
	testenv.Same(t, s.PublicTop(""), "usual1")
	s.Sell(0, apitest.Many("rush", 15, 900))
	held := s.Run()
	testenv.Same(t, apitest.Outcome(held), "held shift")
	testenv.Same(t, s.PublicTop(""), "usual1 held")
	s.Start(apitest.PlainDay)
	testenv.Same(t, s.PublicTop(""), "usual1 held")
	s.OK("POST /v1/runs/"+held.RunID+"/publish", "")
	testenv.Same(t, s.PublicTop(""), "rush1")
}

func TestTheLossOfAHeldBoardsListsLeavesTheOthersServing(t *testing.T) {
	s, good, _ := apitest.ShopWithHeldBoard(t)
	// The first run after a start builds on no other.
	s.Start(apitest.HourAndWeek)
	s.Run()
	s.Stop()
	testenv.Must(t, os.Remove(s.Files("runs/" + good.RunID)[0]))
	s.Start(apitest.HourAndWeek)
	testenv.Same(t, s.PublicTop(""), "week2")
	s.Call("", "GET /v1/rankings/all?board=hour", "").Refused(t, http.StatusServiceUnavailable, "board_withheld")
	s.Run()
	testenv.Same(t, s.PublicTop("board=hour"), "rush1")
}
