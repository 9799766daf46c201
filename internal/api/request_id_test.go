package api_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func TestARequestIDIsEchoedOrMade(t *testing.T) {
	s := apitest.SaleShop(t)
	for _, id := range []string{"3f2b8c1e-9d4a-4e7b-8a55-0c1d2e3f4a5b", "Root=1-67891233-abcdef", strings.Repeat("a", 128)} {
		for _, request := range []string{"GET /v1/runs", "GET /metrics", "GET /healthz", "GET /v1/export", "GET /v1/rankings/all"} {
			answer := s.Call("admin", request, "", types.RequestIDHeader, id)
			testenv.Same(t, answer.Header.Get(types.RequestIDHeader), id)
			testenv.Contains(t, strings.Join(answer.Header.Values("Access-Control-Expose-Headers"), ","), types.RequestIDHeader)
		}
	}
	made := map[string]bool{}
	for _, id := range []string{"", "two words", `"quoted"`, "ann@buyer.example", "é", strings.Repeat("a", 129)} {
		answer := s.Call("", "GET /v1/sales/none", "", types.RequestIDHeader, id)
		own := answer.Header.Get(types.RequestIDHeader)
		testenv.Same(t, regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(own) && !made[own], true)
		made[own] = true
		testenv.Same(t, answer.Refused(t, 404, "unknown_sale").RequestID, own)
		testenv.Same(t, answer.Header.Values("Access-Control-Expose-Headers"), []string{"Retry-After", types.RequestIDHeader})
		testenv.Contains(t, s.Logs.String(), "code=unknown_sale request_id="+own)
	}
}

func TestAReplyThatACDNMayKeepHasNoRequestID(t *testing.T) {
	s := apitest.AudioShop(t, apitest.PlainDay)
	s.Sale("drop", 1, "")
	// Repeats reach the cache of replies, and then the fast loop.
	for range 40 {
		for _, path := range []string{"/v1/rankings/all", "/v1/products/amp/rank", "/v1/sales/drop"} {
			answer := s.Call("", "GET "+path, "", types.RequestIDHeader, "mine")
			testenv.Contains(t, answer.Header.Get("Cache-Control"), "public")
			testenv.Same(t, answer.Header.Values(types.RequestIDHeader), nil)
		}
	}
}

func TestAHotRouteEchoesAnIDButMakesNoneForASuccess(t *testing.T) {
	d := apitest.SaleShop(t).Sale("drop", 1, "")
	d.Enter("bo", "")
	for range 40 {
		for _, id := range []string{"mine", ""} {
			var headers []string
			if id != "" {
				headers = []string{types.RequestIDHeader, id}
			}
			answer := d.Call(d.Passes["bo"], "GET "+d.Path+"/me", "", headers...)
			answer.Want(t)
			testenv.Same(t, answer.Header.Get(types.RequestIDHeader), id)
		}
	}
}
