package events_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/testenv"
)

func trend(s *apitest.Shop, stream string) string {
	s.T.Helper()
	reply := testenv.Decode[types.Trending](s.T, s.OK("GET /v1/trending/"+stream, ""))
	text := string(reply.Total) + ":"
	for _, item := range reply.Items {
		text += fmt.Sprintf(" %s=%s", item.Key, item.Estimate)
	}
	return text
}

func TestTrendingRollsOverItsWindowAndSurvivesRestarts(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.Streams)
	testenv.Same(t, trend(s, "search"), "0:")
	for _, request := range [][3]string{
		{"", "text/plain", "<html>\nmug\r\nmug"}, {"", "application/json", `{"keys": ["cup", "mug"]}`},
		{"?column=q", "application/x-ndjson", `{"q": "cup"}`}, {"?column=Typed", "text/csv", "at,Typed\n1,mug"},
	} {
		s.OK("POST /v1/trending/search"+request[0], request[2], "Content-Type", request[1])
		s.Advance(10 * time.Minute)
	}
	testenv.Same(t, trend(s, "search"), "7: mug=4 cup=2 <html>=1")
	testenv.Same(t, s.Metric(`trending_keys_total{stream="search"}`), 7)
	s.Start(apitest.PlainDay, apitest.Streams)
	s.Advance(19 * time.Minute)
	testenv.Must(t, s.Trending.Tidy(t.Context()))
	testenv.Same(t, trend(s, "search?limit=2"), "7: mug=4 cup=2")
	s.Advance(time.Minute)
	testenv.Same(t, trend(s, "search"), "4: cup=2 mug=2")
	testenv.Same(t, trend(s, "views"), "0:")

	// Sketches of another shape cannot be merged.
	s.Start(apitest.PlainDay, "trending: {streams: {search: {window: 1h, epsilon: 0.001}}}")
	testenv.Same(t, trend(s, "search"), "0:")
}

func TestTrendingCountsEachAcknowledgedKeyOnce(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.Streams)
	var sending sync.WaitGroup
	for range 8 {
		sending.Go(func() {
			for range 100 {
				s.OK("POST /v1/trending/search", "a\nb\na", "Content-Type", "text/plain")
			}
		})
	}
	sending.Wait()
	// This one is stored as a sketch.
	s.OK("POST /v1/trending/search", strings.Repeat(strings.Repeat("c", 999)+"\n", 5000), "Content-Type", "text/plain")
	s.Start(apitest.PlainDay, apitest.Streams)
	testenv.Contains(t, trend(s, "search"), "7400: ccc", "c=5000 a=1600 b=800")
}

func TestTrendingRefusesWhatItMust(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.Streams)
	plain := []string{"Content-Type", "text/plain"}
	s.Call("read", "POST /v1/trending/search", "a", plain...).Refused(t, http.StatusForbidden, "wrong_scope")
	s.Call("ingest", "POST /v1/trending/none", "a", plain...).Refused(t, http.StatusNotFound, "unknown_stream")
	s.Call("ingest", "POST /v1/trending/search", "a", "Content-Type", "application/x-www-form-urlencoded").Refused(t,
		http.StatusUnsupportedMediaType, "unsupported_type")
	testenv.Contains(t, s.Call("ingest", "POST /v1/trending/search", "a\n"+strings.Repeat("b", 1025), plain...).Refused(t,
		http.StatusUnprocessableEntity, "invalid_keys").Detail, "line 2")
	testenv.Same(t, trend(s, "search"), "0:")
	for _, stream := range []string{"search", "none"} {
		s.Call("", "GET /v1/trending/"+stream, "").Refused(t, http.StatusUnauthorized, "missing_token")
		s.Call("ingest", "GET /v1/trending/"+stream, "").Refused(t, http.StatusForbidden, "wrong_scope")
	}
	s.OK("POST /v1/trending/views", "mug", plain...)
	public := s.Call("", "GET /v1/trending/views", "")
	testenv.Contains(t, public.Body+public.Header.Get("Cache-Control"), `"items":[{"rank":1,"key":"mug"}]`, "public, max-age")
	testenv.Same(t, strings.Contains(public.Body, "total"), false)
}
