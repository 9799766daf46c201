package api_test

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
)

// behindCDN returns the shop as it is seen through a cache that keeps public replies by their URL alone, and ignores Vary.
func (s *shop) behindCDN() (_ *shop, hits *atomic.Int64) {
	origin, err := url.Parse(s.web.URL)
	must(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.Transport = rawClient.Transport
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
	s.t.Cleanup(cdn.Close)
	return &shop{t: s.t, web: cdn}, hits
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
			s := saleShop(t, "cors: {origins: "+c.origins+"}", "trending: {streams: {search: {public: true}}}")
			s.sell(0, many("p", 40, 1))
			s.run()
			d := s.sale("drop", 1, `"order": "lottery", "opens_at": "`+s.in(time.Second)+`"`)
			d.lineUp("ann")
			d.wait(time.Second)
			paths := []string{"/v1/rankings/all", "/v1/trending/search", d.path, d.path + "/draw", "/widget.js", "/bestsellers", "/assets/old/widget.js"}
			for _, firstCaller := range [][]string{
				{},
				{"Origin", second},
				{"Origin", "https://other.example"},
				{"Accept-Encoding", "gzip", "Accept", "text/html", "Accept-Language", "de"},
			} {
				cdn, hits := s.behindCDN()
				for _, path := range paths {
					cdn.call("", "GET "+path, "", firstCaller...).want(t)
					copied := cdn.call("", "GET "+path, "", "Origin", site)
					got := fmt.Sprint(path, firstCaller, copied.header["Access-Control-Allow-Origin"], copied.header["Content-Encoding"])
					same(t, got, fmt.Sprint(path, firstCaller, strings.Fields(c.want), []string{}))
					same(t, copied.body, s.call("", "GET "+path, "").body)
				}
				same(t, hits.Load(), int64(len(paths)))
			}

			// A reply for a token is never kept, and a cache-buster takes a token past the public copy.
			cdn, _ := s.behindCDN()
			contains(t, cdn.ok("GET /v1/rankings/all", ""), `"units"`)
			same(t, strings.Contains(cdn.call("", "GET /v1/rankings/all", "").body, `"units"`), false)
			contains(t, cdn.ok("GET /v1/rankings/all?_=k3x9", ""), `"units"`)
		})
	}
}

func TestOnlyTheListedSitesMayReadWhatIsNotPublic(t *testing.T) {
	s := newShop(t, plainDay, "cors: {origins: [https://a.example, https://b.example]}")
	for origin, want := range map[string]string{"https://b.example": "https://b.example", "https://other.example": ""} {
		same(t, s.call("read", "GET /v1/rankings/all", "", "Origin", origin).header.Get("Access-Control-Allow-Origin"), want)
		same(t, s.call("", "OPTIONS /v1/sales/drop/entries", "", "Origin", origin).header.Get("Access-Control-Allow-Origin"), want)
	}
}
