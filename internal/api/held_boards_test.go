package api_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api"
)

// A rush changes the top of the board "hour", and not that of the default one.
const hourAndWeek = "boards: {default: {window: 7d}, hour: {window: 1h}}"

// publicTop returns a board's number one as a caller without a token sees it, and whether the reply says it is held.
func (s *shop) publicTop(query string) string {
	s.t.Helper()
	list := decode[api.Ranking](s.t, s.call("", "GET /v1/rankings/all?"+query, "").body)
	if len(list.Items) == 0 {
		return "nothing"
	} else if list.Held {
		return list.Items[0].ProductID + " held"
	}
	return list.Items[0].ProductID
}

// shopWithHeldBoard returns the last run in which the board "hour" passed, and the first in which it did not.
func shopWithHeldBoard(t *testing.T) (s *shop, good, first api.Run) {
	s = newShop(t, hourAndWeek)
	s.sell(2*day, many("week", 25, 5000))
	s.sell(0, many("usual", 25, 100))
	good = s.run()
	s.advance(time.Second)
	s.sell(0, many("rush", 15, 900))
	s.sell(2*day, "week2 1000")
	return s, good, s.run()
}

func TestAShiftHoldsOnlyItsOwnBoard(t *testing.T) {
	s, good, first := shopWithHeldBoard(t)
	same(t, outcome(first), "published shift")
	same(t, first.HeldBoards, map[string]string{"hour": good.RunID})
	same(t, s.publicTop(""), "week2")
	same(t, s.publicTop("board=hour"), "usual1 held")
	same(t, s.publicTop("board=hour&run="+first.RunID), "usual1 held")
	same(t, decode[api.Ranking](t, s.ok("GET /v1/rankings/all?board=hour", "")).RunID, good.RunID)
	contains(t, s.ok("GET /v1/products/usual1/ranks?board=hour", ""), `"rank":1}`)
	metrics := []float64{s.metric("run_held"), s.metric(`board_held{board="hour"}`), s.metric(`board_held{board="default"}`)}
	same(t, metrics, []float64{1, 1, 0})
	same(t, s.metric(`ranked_products{board="hour"}`), 25)

	diff := decode[api.Diff](t, s.ok("GET /v1/runs/newest/diff?board=hour", ""))
	same(t, fmt.Sprint(diff.Against, " ", diff.Items[0].ProductID, " ", len(diff.Left)), good.RunID+" rush1 15")
	same(t, decode[api.RunAudit](t, s.ok("POST /v1/runs/live/audit", "")).Differing, 0)

	forced := decode[api.Run](t, s.ok("POST /v1/runs", `{"force": true}`))
	same(t, outcome(forced), "published")
	same(t, s.publicTop("board=hour"), "rush1")
	same(t, s.metric("run_held"), 0)
}

func TestAHeldBoardOutlastsThinningAndARestartUntilItsShiftHasLasted(t *testing.T) {
	s, good, _ := shopWithHeldBoard(t)
	for range 14 {
		s.advance(2 * time.Minute)
		s.run()
	}
	s.start(hourAndWeek)
	same(t, s.publicTop("board=hour"), "usual1 held")
	same(t, s.publicTop("board=hour&offset=1&run="+good.RunID), "usual2")
	same(t, outcome(s.run()), "published shift")
	s.advance(2 * time.Minute)
	same(t, outcome(s.run()), "published")
	same(t, s.publicTop("board=hour"), "rush1")
}

func TestARollbackServesEachBoardAsItWasServed(t *testing.T) {
	s, good, _ := shopWithHeldBoard(t)
	var last api.Run
	for range 6 {
		s.advance(time.Second)
		last = s.run()
	}
	s.ok("POST /v1/runs", `{"force": true}`)
	s.call("", "GET /v1/rankings/all?run="+good.RunID, "").refused(t, http.StatusNotFound, "unknown_run")

	s.ok("POST /v1/runs/"+last.RunID+"/publish", "")
	for range 7 {
		s.run()
	}
	s.start(hourAndWeek)
	same(t, s.publicTop("board=hour"), "usual1 held")
	same(t, s.publicTop("board=hour&run="+good.RunID), "usual1")
}

func TestChangeIsMeasuredAgainstWhatAHeldBoardServed(t *testing.T) {
	const settings = "boards: {default: {window: 7d}, day: {window: 24h}}"
	s := newShop(t, settings)
	s.sell(2*day, many("week", 25, 5000))
	s.sell(0, many("usual", 25, 100))
	s.run()
	s.sell(0, many("rush", 15, 900))
	same(t, outcome(s.run()), "published shift")
	s.advance(time.Hour)
	same(t, outcome(s.run()), "published")
	items := decode[api.Ranking](t, s.ok("GET /v1/rankings/all?board=day", "")).Items
	same(t, items[0].Change, nil)
	same(t, fmt.Sprint(items[15].ProductID, *items[15].Change), "usual1-15")
}

func TestAForeignCurrencyHoldsOnlyTheBoardOfRevenue(t *testing.T) {
	const boards = "boards: {default: {window: 24h, metric: revenue}, units: {window: 24h}}"
	s := newShop(t, boards)
	send := func(rows string) {
		s.ok("POST /v1/events", "order_id,product_id,units,amount,currency,ts\n"+rows, "Content-Type", "text/csv")
	}
	send("1,a,1,10,USD,2026-10-10\n")
	s.run()
	send("2,b,2,900,JPY,2026-10-10\n")
	s.advance(time.Hour)
	same(t, outcome(decode[api.Run](t, s.ok("POST /v1/runs", `{"force": true}`))), "published currencies")
	same(t, s.publicTop(""), "a held")
	same(t, s.publicTop("board=units"), "b")
	same(t, s.metric(`unrated_currencies{board="default"}`), 2)

	s.start(boards + ", rates: {USD: 1, JPY: 0.1}")
	s.run()
	same(t, s.publicTop(""), "b")
}

func TestTheOnlyBoardSaysThatItIsHeld(t *testing.T) {
	s := newShop(t, plainDay)
	s.sell(0, many("usual", 25, 100))
	s.run()
	same(t, s.publicTop(""), "usual1")
	s.sell(0, many("rush", 15, 900))
	held := s.run()
	same(t, outcome(held), "held shift")
	same(t, s.publicTop(""), "usual1 held")
	s.start(plainDay)
	same(t, s.publicTop(""), "usual1 held")
	s.ok("POST /v1/runs/"+held.RunID+"/publish", "")
	same(t, s.publicTop(""), "rush1")
}

func TestTheLossOfAHeldBoardsListsLeavesTheOthersServing(t *testing.T) {
	s, good, _ := shopWithHeldBoard(t)
	s.stop()
	must(t, os.Remove(s.files("runs/" + good.RunID)[0]))
	s.start(hourAndWeek)
	same(t, s.publicTop(""), "week2")
	s.call("", "GET /v1/rankings/all?board=hour", "").refused(t, http.StatusServiceUnavailable, "board_withheld")
	s.run()
	same(t, s.publicTop("board=hour"), "rush1")
}
