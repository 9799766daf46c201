package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestAnUnknownParameterIsRefusedOnEveryRoute(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	document := testenv.Decode[struct{ Paths map[string]map[string]any }](t, s.OK("GET /openapi.json", ""))
	othersAddTo := regexp.MustCompile(`^/v1/hooks/|/checkout$|/return$`)
	for path, operations := range document.Paths {
		for method := range operations {
			address := strings.NewReplacer("{", "", "}", "").Replace(path) + "?colour=red"
			reply := s.Call("admin", strings.ToUpper(method)+" "+address, "")
			isRefused := reply.Status == http.StatusBadRequest && strings.Contains(reply.Body, `no parameter \"colour\"`)
			if isRefused == othersAddTo.MatchString(path) {
				t.Errorf("%s %s answers %d: %s", method, address, reply.Status, reply.Body)
			}
		}
	}
}

func TestAWindowInTheQueryPointsToBoards(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for range 3 {
		problem := s.Call("", "GET /v1/rankings/all?window=7d&_=1", "").Refused(t, 400, "invalid_parameter")
		testenv.Contains(t, problem.Detail, `no parameter "window"; there are limit, offset, board, region, run. A board sets`)
	}
	s.Call("ingest", "POST /v1/events?ts=2026-10-10", "").Refused(t, 400, "invalid_parameter")
}

func TestCacheBustersAndCampaignTagsChangeNothing(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	s.OK("POST /v1/events?utm_source=x&_=1", apitest.CSVHeader+"sale,1,a,1,,,2026-10-10\n", "Content-Type", "text/csv")
	s.Sell(0, "b 2")
	s.Run()
	want := s.Call("", "GET /v1/rankings/all?limit=1", "").Body
	for _, extra := range []string{"_=17", "cb=1", "cacheBust=x", "t=1&v=2", "1760097600", "0.25", "UTM_Source=mail"} {
		testenv.Same(t, s.Call("", "GET /v1/rankings/all?limit=1&"+extra, "").Body, want)
	}
}

func TestPagesAndPreflightsTakeAnyQuery(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay)
	for _, path := range []string{"/bestsellers", "/sales/drop", "/admin", "/widget.js"} {
		testenv.Same(t, s.Call("", "GET "+path+"?fbclid=a&gclid=b&mc_eid=c", "").Status, http.StatusOK)
	}
	testenv.Same(t, s.Call("", "OPTIONS /v1/rankings/all?limit=5", "").Status, http.StatusNoContent)
	s.Call("", "GET /v1/nothing?limit=5", "").Refused(t, 404, "unknown_route")
}
