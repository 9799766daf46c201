package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestAnUnknownParameterIsRefusedOnEveryRoute(t *testing.T) {
	s := newShop(t, plainDay)
	document := decode[struct{ Paths map[string]map[string]any }](t, s.ok("GET /openapi.json", ""))
	othersAddTo := regexp.MustCompile(`^/v1/hooks/|/checkout$|/return$`)
	for path, operations := range document.Paths {
		for method := range operations {
			address := strings.NewReplacer("{", "", "}", "").Replace(path) + "?colour=red"
			reply := s.call("admin", strings.ToUpper(method)+" "+address, "")
			isRefused := reply.status == http.StatusBadRequest && strings.Contains(reply.body, `no parameter \"colour\"`)
			if isRefused == othersAddTo.MatchString(path) {
				t.Errorf("%s %s answers %d: %s", method, address, reply.status, reply.body)
			}
		}
	}
}

func TestAWindowInTheQueryPointsToBoards(t *testing.T) {
	s := newShop(t, plainDay)
	for range 3 {
		problem := s.call("", "GET /v1/rankings/all?window=7d&_=1", "").refused(t, 400, "invalid_parameter")
		contains(t, problem.Detail, `no parameter "window"; there are limit, offset, board, region, run. A board sets`)
	}
	s.call("ingest", "POST /v1/events?ts=2026-10-10", "").refused(t, 400, "invalid_parameter")
}

func TestCacheBustersAndCampaignTagsChangeNothing(t *testing.T) {
	s := newShop(t, plainDay)
	s.ok("POST /v1/events?utm_source=x&_=1", csvHeader+"sale,1,a,1,,,2026-10-10\n", "Content-Type", "text/csv")
	s.sell(0, "b 2")
	s.run()
	want := s.call("", "GET /v1/rankings/all?limit=1", "").body
	for _, extra := range []string{"_=17", "cb=1", "cacheBust=x", "t=1&v=2", "1760097600", "0.25", "UTM_Source=mail"} {
		same(t, s.call("", "GET /v1/rankings/all?limit=1&"+extra, "").body, want)
	}
}

func TestPagesAndPreflightsTakeAnyQuery(t *testing.T) {
	s := newShop(t, plainDay)
	for _, path := range []string{"/bestsellers", "/sales/drop", "/admin", "/widget.js"} {
		same(t, s.call("", "GET "+path+"?fbclid=a&gclid=b&mc_eid=c", "").status, http.StatusOK)
	}
	same(t, s.call("", "OPTIONS /v1/rankings/all?limit=5", "").status, http.StatusNoContent)
	s.call("", "GET /v1/nothing?limit=5", "").refused(t, 404, "unknown_route")
}
