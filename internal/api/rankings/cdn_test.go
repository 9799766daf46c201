package rankings_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// behindCDN returns the shop as it is seen through a cache that keeps public replies by their URL alone, and ignores
// Vary.
func behindCDN(s *apitest.Shop) (_ *apitest.Shop, hits *atomic.Int64) {
	origin, err := url.Parse(s.Web.URL)
	testenv.Must(s.T, err)
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.Transport = apitest.RawClient.Transport
	var copies sync.Map
	hits = new(atomic.Int64)
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		if kept, isKept := copies.Load(r.RequestURI); isKept {
			reply = kept.(*httptest.ResponseRecorder)
			hits.Add(1)
		} else {
			proxy.ServeHTTP(reply, r)
		}
		if strings.HasPrefix(reply.Header().Get("Cache-Control"), "public") {
			copies.Store(r.RequestURI, reply)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	s.T.Cleanup(cdn.Close)
	return &apitest.Shop{T: s.T, Web: cdn}, hits
}

func TestRepliesAreRightBehindACDNThatIgnoresVary(t *testing.T) {
	const site, second = "https://shop.example", "https://drop.example"
	for name, c := range map[string]struct{ origins, want string }{
		"any site":  {`["*"]`, "*"},
		"one site":  {"[" + site + "]", site},
		"two sites": {"[" + second + ", " + site + "]", "*"},
		"no site":   {"[]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := apitest.SaleShop(t, "cors: {origins: "+c.origins+"}", "trending: {streams: {search: {public: true}}}")
			s.Sell(0, apitest.Many("p", 40, 1))
			s.Run()
			d := s.Sale("drop", 1, `"order": "lottery", "opens_at": "`+s.In(time.Second)+`"`)
			d.LineUp("ann")
			d.Wait(time.Second)
			paths := []string{
				"/v1/rankings/all", "/v1/trending/search", d.Path, d.Path + "/draw", "/widget.js", "/bestsellers", "/assets/old/widget.js",
			}
			for _, firstCaller := range [][]string{
				{},
				{"Origin", second},
				{"Origin", "https://other.example"},
				{"Accept-Encoding", "gzip", "Accept", "text/html", "Accept-Language", "de"},
			} {
				cdn, hits := behindCDN(s)
				for _, path := range paths {
					cdn.Call("", "GET "+path, "", firstCaller...).Want(t)
					copied := cdn.Call("", "GET "+path, "", "Origin", site)
					got := fmt.Sprint(path, firstCaller, copied.Header["Access-Control-Allow-Origin"], copied.Header["Content-Encoding"])
					testenv.Same(t, got, fmt.Sprint(path, firstCaller, strings.Fields(c.want), []string{}))
					testenv.Same(t, copied.Body, s.Call("", "GET "+path, "").Body)
				}
				testenv.Same(t, hits.Load(), int64(len(paths)))
			}

			// A reply for a token is never kept, and a cache-buster takes a token past the public copy.
			cdn, _ := behindCDN(s)
			testenv.Contains(t, cdn.OK("GET /v1/rankings/all", ""), `"units"`)
			testenv.Same(t, strings.Contains(cdn.Call("", "GET /v1/rankings/all", "").Body, `"units"`), false)
			testenv.Contains(t, cdn.OK("GET /v1/rankings/all?_=k3x9", ""), `"units"`)
		})
	}
}

func TestOnlyTheListedSitesMayReadWhatIsNotPublic(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, "cors: {origins: [https://a.example, https://b.example]}")
	for origin, want := range map[string]string{"https://b.example": "https://b.example", "https://other.example": ""} {
		testenv.Same(t, s.Call("read", "GET /v1/rankings/all", "", "Origin", origin).Header.Get("Access-Control-Allow-Origin"), want)
		testenv.Same(t, s.Call("", "OPTIONS /v1/sales/drop/entries", "", "Origin", origin).Header.Get("Access-Control-Allow-Origin"), want)
	}
}
